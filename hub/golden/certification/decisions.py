"""Carries out stewards' decisions and other tasks.

Each checks its input again, as the data may have changed meanwhile.
"""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl
from django.db.models import Func, QuerySet, Value
from django.db.models.functions import Now
from psycopg.sql import SQL

from hub.config.domains import HUB
from hub.db.statements import execute
from hub.errors import Refused, WrongState
from hub.golden.certification.answers import alike, links_of, unlike
from hub.golden.certification.domain_pass import Certification
from hub.golden.certification.hierarchy import CIRCLE
from hub.golden.certification.overrides import checked
from hub.golden.certification.quality import SentValues
from hub.golden.certification.splits import MergedRecords
from hub.golden.channels.requests import derive_rejects, listed, open_channels
from hub.golden.matching import store
from hub.golden.reading import history
from hub.golden.reading.find import get_golden, get_living
from hub.golden.shown_ids import shown_id
from hub.golden.stewardship.quarantine import as_sent, get_cases
from hub.golden.stewardship.steward import check_published, check_room, get_linkable, links_to_split
from hub.models import Batch, GoldenRecord, InitialLoad, Link, Request

NEXT_GOLDEN_ID = Func(Value("hub_goldenrecord_id_seq"), function="nextval", output_field=GoldenRecord._meta.pk)


def link(work: Certification, case_id: int, golden_id: int) -> None:
    (case,) = get_cases(work.scope, [case_id])
    golden = get_linkable(work.scope, case, golden_id)
    check_room(work.scope, golden, [case])
    _withhold_invalid(work, case)
    work.hierarchy.is_stewards_change = True
    if case.cause == CIRCLE:
        work.hierarchy.allowed.add(case.pk)
    compared = [id for golden_id, id in _compared(case) if golden_id == golden.pk]
    work.said += alike([case.pk], compared or links_of([golden.pk])[golden.pk])
    settle(work, [case.pk], golden=golden, reason=by_steward(work, "link"))


def _compared(case: Link) -> list[tuple[int, int]]:
    """Each candidate's golden record, with the link of it that the case was compared with."""
    candidates = zip(case.candidate_ids or (), case.candidates or (), strict=False)
    return [(golden_id, reason["with"]) for golden_id, reason in candidates if "with" in reason]


def _withhold_invalid(work: Certification, case: Link) -> None:
    """Leave the case's invalid values out. Linking says which thing it describes, and does not make them valid."""
    sent = as_sent([case])[case.pk]
    cells = {name: pl.Series([sent.get(name)], dtype=pl.String) for name in work.scope.domain.fields}
    chunk = SentValues(work.scope, cells, pl.Series([case.publisher]))
    chunk.take_steps(pl.DataFrame({"publisher": [case.publisher], "key": [case.key]}))
    chunk.take_checks()
    if not (invalid := chunk.invalid_fields(0)):
        return
    last_good = case.values if case.golden_id else {}
    work.withheld[case.pk] = {name: last_good.get(name) for name in invalid}
    if not case.golden_id:
        values, claims = (
            {name: each[name] for name in each.keys() - invalid} for each in (case.values, case.claims or {})
        )
        _links([case.pk]).update(values=values, **({"claims": claims} if case.claims else {}))
    message = f"'{case.key}' is linked without what failed validation: {', '.join(sorted(invalid))}."
    work.run.note("info", "invalid_left_out", message, entity=work.scope.name, key=case.key)


def link_to_best(work: Certification, case_ids: list[int]) -> None:
    for case in get_cases(work.scope, case_ids):
        try:
            if not case.candidate_ids:
                raise WrongState("no_candidate", "It has no candidate.")
            link(work, case.pk, case.candidate_ids[0])
        except WrongState as refusal:
            message = f"Case {case.pk} stays in quarantine. {refusal.message}"
            work.run.note("warning", refusal.code, message, entity=work.scope.name)


def create(work: Certification, case_ids: list[int]) -> None:
    cases = get_cases(work.scope, case_ids)
    check_published(cases)
    work.hierarchy.allowed.update(case.pk for case in cases if case.cause in (CIRCLE, "unknown_reference"))
    unlinked = [case.pk for case in cases if case.golden_id is None]
    doubted = [case for case in cases if case.cause in ("uncertain_match", "several_matches")]
    work.said += [(case.pk, id, False) for case in doubted for _, id in _compared(case)]
    settle(work, unlinked, golden=NEXT_GOLDEN_ID, reason=by_steward(work, "create"))
    # A record that was made on request has only echoed its values. With a golden record of its own, they must count as
    # its claims.
    work.split_off += _links(unlinked).filter(requested=True).values_list("golden", flat=True)
    settle(work, [case.pk for case in cases if case.golden_id is not None])


def settle(work: Certification, ids: list[int], **values: Any) -> None:
    _links(ids).update(candidates=None, candidate_ids=None, **values)
    _release_unpublished(ids)
    work.accepted += ids
    work.hierarchy.decided.update(ids)
    work.needs_required_fields = True
    work.mark_due(listed(ids))


def _release_unpublished(ids: list[int]) -> None:
    """Take the links without a contribution out of quarantine.

    Certification does that for all others, but skips these.
    """
    _links(ids).filter(contribution=None).update(cause=None, message=None)


def reject(work: Certification, case_ids: list[int], reason: str) -> None:
    ids = [case.pk for case in get_cases(work.scope, case_ids)]
    _links(ids).update(cause=Link.REJECTED, message=reason, candidates=None, candidate_ids=None)
    work.mark_due(listed(ids))


def merge(work: Certification, golden_ids: list[int]) -> None:
    winner, *losers = {golden.pk: golden for golden in (get_living(work.scope, id) for id in golden_ids)}.values()
    check_room(work.scope, winner, list(Link.unscoped.filter(golden__in=losers, state=Link.State.LIVE)))
    work.hierarchy.is_stewards_change = True
    links = links_of(each.pk for each in (winner, *losers))
    work.said += [said for loser in losers for said in alike(links[winner.pk], links[loser.pk])]
    merge_groups(work, [[winner, *losers]], by_steward(work, "merge"))


def merge_groups(work: Certification, groups: Sequence[Sequence[GoldenRecord]], reason: dict[str, Any] | None) -> None:
    """Merge each group into its first record. The links that move get this reason, or with None keep their own."""
    if not (into := {loser.pk: group[0].pk for group in groups for loser in group[1:]}):
        return
    for group in (group for group in groups if len(group) > 1):
        overrides = {name: value for each in group[::-1] for name, value in (each.overrides or {}).items()}
        _set_overrides(work, group[0], overrides)
    work.sql("merge_goldens", {"losers": list(into), "winners": list(into.values())})
    work.mark_dirty(listed(into), regrouped=True)
    work.sql("follow_merges", {"reason": reason and json.dumps(reason)})


def split(work: Certification, golden_id: int, links: list[list[str]]) -> None:
    golden = get_living(work.scope, golden_id)
    leaving = links_to_split(golden, [(publisher, key) for publisher, key in links])
    if work.scope.entity.is_mastered and (HUB, shown_id(golden.pk)) in {(each.publisher, each.key) for each in leaving}:
        # A record stays with its own key, so it is the others that leave.
        leaving = list(golden.links.filter(state=Link.State.LIVE).exclude(pk__in=[each.pk for each in leaving]))
    link_ids = [each.pk for each in leaving]
    work.said += unlike(link_ids, [id for id in links_of([golden.pk])[golden.pk] if id not in link_ids])
    split_off(work, golden, link_ids, by_steward(work, "split"), either_side=True)


def split_off(
    work: Certification, golden: GoldenRecord, link_ids: list[int], reason: dict[str, Any], either_side: bool
) -> int:
    """Gives the golden record that these links leave for. See `MergedRecords.reversal` for `either_side`."""
    golden.links.filter(state=Link.State.LIVE).update(pinned=True)
    work.needs_required_fields = True
    if reversal := MergedRecords(golden).reversal(set(link_ids), either_side):
        link_ids, (new_id, *others) = reversal.links, reversal.returning
        GoldenRecord.unscoped.filter(pk=new_id).update(merged_into=None)
        GoldenRecord.unscoped.filter(pk__in=others).update(merged_into=new_id)
        _set_overrides(work, GoldenRecord.unscoped.get(pk=new_id), reversal.overrides)
        _set_overrides(work, golden, reversal.overrides_left)
        message = f"This reverses a merge. Golden record {shown_id(new_id)} is back, with its own links and overrides."
        work.run.note("info", "merge_reversed", message, entity=work.scope.name)
    else:
        new_id = draw_golden_id()
        if golden.overrides:
            message = (
                f"The overrides of {', '.join(sorted(golden.overrides))} stay on golden record {shown_id(golden.pk)}. "
                "The record that is split off has none."
            )
            work.run.note("info", "overrides_stay", message, entity=work.scope.name)
    _links(link_ids).update(golden=new_id, reason=reason)
    work.split_off.append(new_id)
    return new_id


def draw_golden_id() -> int:
    return int(execute("SELECT nextval('hub_goldenrecord_id_seq')").fetchone()[0])


def override(work: Certification, golden_id: int, values: dict[str, str]) -> None:
    golden = get_living(work.scope, golden_id)
    fields = work.scope.domain.fields
    stored, edits = (
        pl.DataFrame([{name: each.get(name) for name in fields}], dict.fromkeys(fields, pl.String))
        for each in (golden.values, values)
    )
    cleaned, faults = checked(work.scope, pl.Series([golden.pk]), stored, edits)
    if faults.height:
        raise Refused(faults["code"][0], faults["message"][0])
    overrides = {name: cleaned[name].item() or None for name in values}
    work.hierarchy.is_stewards_change = True
    _set_overrides(work, golden, (golden.overrides or {}) | overrides)


def end(work: Certification, golden_ids: list[int]) -> None:
    ids = [get_living(work.scope, id).pk for id in golden_ids]
    GoldenRecord.unscoped.filter(pk__in=ids).update(deleted=True)
    work.mark_dirty(listed(ids), regrouped=True, shrunk=True)


def lift(work: Certification, golden_id: int, fields: list[str]) -> None:
    work.needs_required_fields = True
    golden = get_living(work.scope, golden_id)
    _set_overrides(work, golden, {name: text for name, text in (golden.overrides or {}).items() if name not in fields})


def _set_overrides(work: Certification, golden: GoldenRecord, overrides: dict[str, str | None]) -> None:
    if (overrides or None) != golden.overrides:
        GoldenRecord.unscoped.filter(pk=golden.pk).update(overrides=overrides or None)
        work.mark_dirty(listed([golden.pk]))


def take_keys(work: Certification, keys: list[tuple[int, str]]) -> None:
    """Link the records that acks named, where that takes more than a new link. Such acks are rare."""
    for request_id, key in keys:
        if not (request := work.scope.rows(Request).filter(pk=request_id).first()):
            continue
        named = work.scope.rows(Link).filter(publisher=request.publisher, key=key)
        if own := named.filter(state=Link.State.LIVE).first():
            _take_known_key(work, request, own)
            continue
        is_deleted = any(_came_since(request, each) for each in named)
        work.link_created([request.pk], [None], [key])
        if is_deleted:
            named.filter(state=Link.State.LIVE).update(state=Link.State.DELETED)


def _came_since(request: Request, own: Link) -> bool:
    return Batch.unscoped.filter(pk=own.first_batch, finished_at__gte=request.read_at).exists()


def _take_known_key(work: Certification, request: Request, own: Link) -> None:
    golden = get_golden(work.scope.location, work.scope.name, request.golden_id or 0)
    other = own.golden if own.golden_id != golden.pk else None
    came_since = _came_since(request, own)
    guessed = own.requests.filter(operation="create", acked_at=None)
    if other and (own.pinned or not came_since or (own.requested and not guessed.exists())):
        error = (
            f"Its ack names '{own.key}', which is linked to golden record {shown_id(other.pk)}. "
            "If the two are one thing, merge them and drop this request; if not, retry it."
        )
        Request.unscoped.filter(pk=request.pk).update(state=Request.State.PARKED, error=error)
        return
    reason = {"request": request.pk}
    if other and other.first_batch >= own.first_batch and not own.requested:
        merge_groups(work, [[golden, other]], reason)
    elif own.golden_id != golden.pk:
        _links([own.pk]).update(golden=golden, reason=reason, candidates=None, candidate_ids=None)
        _release_unpublished([own.pk])
    # The ack overrules any guess from recognised values. A create that was tied to this record by guess waits for its
    # key again, and a record that was taken for this create's no longer counts as made on request.
    guessed.update(link=None, told={})
    if request.link_id not in (None, own.pk):
        Link.unscoped.filter(requests=request).update(requested=False)
    own.requests.filter(operation="delete").delete()
    if came_since:
        work.attach_created([(request.pk, own.pk)])
    else:
        Request.unscoped.filter(pk=request.pk).update(link=own)
    work.mark_due(listed([own.pk]))
    work.mark_dirty(listed([golden.pk]))


def finish_initial_load(work: Certification, publisher: str) -> None:
    work.scope.rows(InitialLoad).filter(publisher=publisher, finished_at=None).update(finished_at=Now())
    if publisher in open_channels(work.scope):
        _derive_all(work)


def recertify(work: Certification) -> None:
    scope = work.scope
    if scope.domain.match == "key":
        store.drop(scope.location, scope.name)
    unread = scope.rows(Request).filter(state__in=(Request.State.UNREAD, Request.State.WAITING))
    unread.exclude(publisher__in=open_channels(scope)).delete()
    work.mark_due(SQL("{} AND state = 'live'").format(history.states(scope.location, scope.name, "link")))
    _derive_all(work)


def refresh(work: Certification, link_ids: list[int], golden_ids: list[int]) -> None:
    work.mark_due(listed(link_ids))
    work.mark_dirty(listed(golden_ids))


def _derive_all(work: Certification) -> None:
    links, goldens = (history.states(work.scope.location, work.scope.name, kind) for kind in ("link", "golden"))
    work.mark_dirty(SQL("{} AND (NOT ended OR deleted OR undone)").format(goldens))
    derive_rejects(work.scope, SQL("{} AND state = 'live' AND cause = 'rejected'").format(links))


def _links(ids: list[int]) -> QuerySet[Link]:
    return Link.unscoped.filter(pk__in=ids)


def by_steward(work: Certification, action: str) -> dict[str, Any]:
    return {"steward": action, "batch": work.run.batch.pk}
