"""A steward's decisions. Each is checked here, for a quick refusal, and then runs as a batch."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from hub.errors import NotFound, Refused, WrongState, unknown
from hub.golden.reading.find import GoldenId, get_golden, get_living
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_id
from hub.golden.stewardship.quarantine import get_cases
from hub.golden.tasks import submit_decision
from hub.models import Batch, GoldenRecord, Link, Location
from hub.records.search import as_stored


def link(
    location: Location, domain: str, case_id: int, golden_id: GoldenId, *, actor: str, preview: bool = False
) -> Batch:
    scope = Scope.of(location, domain)
    (case,) = get_cases(scope, [case_id])
    golden = get_linkable(scope, case, golden_id)
    check_room(scope, golden, [case])
    description = f"Link to golden record {shown_id(golden.pk)}"
    return submit_decision(scope, "link", description, actor, preview, case_id=case_id, golden_id=golden.pk)


def link_to_best(
    location: Location, domain: str, case_ids: Sequence[int], *, actor: str, preview: bool = False
) -> Batch:
    """Link each case to its best candidate.

    If it has none, or `multiple_links` forbids that, it stays with a warning.
    """
    return _decide_cases(Scope.of(location, domain), "link_to_best", "Link", case_ids, actor, preview)


def create(location: Location, domain: str, case_ids: Sequence[int], *, actor: str, preview: bool = False) -> Batch:
    """Give each case a golden record of its own. For one that is already linked, this accepts its change."""
    scope = Scope.of(location, domain)
    check_published(get_cases(scope, case_ids))
    return _decide_cases(scope, "create", "Accept", case_ids, actor, preview)


def reject(
    location: Location, domain: str, case_ids: Sequence[int], reason: str, *, actor: str, preview: bool = False
) -> Batch:
    if not (reason := as_stored(reason)):
        raise Refused("missing_reason", "Give a reason: the publisher is told why its record was rejected.")
    return _decide_cases(Scope.of(location, domain), "reject", "Reject", case_ids, actor, preview, reason=reason)


def _decide_cases(
    scope: Scope, action: str, verb: str, case_ids: Sequence[int], actor: str, preview: bool, **arguments: str
) -> Batch:
    if not (ids := [case.pk for case in get_cases(scope, case_ids)]):
        raise Refused("nothing_chosen", "Choose at least one contribution in quarantine.")
    description = f"{verb} {len(ids):,} in quarantine"
    return submit_decision(scope, action, description, actor, preview, case_ids=ids, **arguments)


def merge(
    location: Location, domain: str, golden_ids: Sequence[GoldenId], *, actor: str, preview: bool = False
) -> Batch:
    """Merge the records into the first, whose id stays. The others' ids then lead to it."""
    scope = Scope.of(location, domain)
    goldens = list({golden.pk: golden for golden in (get_living(scope, id) for id in golden_ids)}.values())
    if len(goldens) < 2:
        raise Refused("nothing_to_merge", "A merge needs two different golden records. Check their ids.")
    check_room(scope, goldens[0], list(Link.unscoped.filter(golden__in=goldens[1:], state=Link.State.LIVE)))
    description = f"Merge into golden record {shown_id(goldens[0].pk)}"
    return submit_decision(scope, "merge", description, actor, preview, golden_ids=[golden.pk for golden in goldens])


def split(
    location: Location,
    domain: str,
    golden_id: GoldenId,
    links: Sequence[tuple[str, str]],
    *,
    actor: str,
    preview: bool = False,
) -> Batch:
    """Move the links, each given as a publisher and its key, to one new golden record."""
    scope = Scope.of(location, domain)
    golden = get_living(scope, golden_id)
    leaving = [[each.publisher, each.key] for each in links_to_split(golden, links)]
    description = f"Split of golden record {shown_id(golden.pk)}"
    return submit_decision(scope, "split", description, actor, preview, golden_id=golden.pk, links=leaving)


def override(
    location: Location,
    domain: str,
    golden_id: GoldenId,
    values: Mapping[str, object],
    *,
    actor: str,
    preview: bool = False,
) -> Batch:
    """None or "" empties a field, and a reference is a golden id."""
    scope = Scope.of(location, domain)
    golden = get_living(scope, golden_id)
    _check_fields(scope, values)
    texts = {name: "" if value is None else as_stored(str(value)) for name, value in values.items()}
    description = f"Override on golden record {shown_id(golden.pk)}"
    return submit_decision(scope, "override", description, actor, preview, golden_id=golden.pk, values=texts)


def lift(
    location: Location, domain: str, golden_id: GoldenId, fields: Sequence[str], *, actor: str, preview: bool = False
) -> Batch:
    scope = Scope.of(location, domain)
    golden = get_living(scope, golden_id)
    _check_fields(scope, fields)
    description = f"Lift of an override on golden record {shown_id(golden.pk)}"
    return submit_decision(scope, "lift", description, actor, preview, golden_id=golden.pk, fields=list(fields))


def end(location: Location, domain: str, *golden_ids: GoldenId, actor: str, preview: bool = False) -> Batch:
    """Every publisher that has the record is asked to delete it."""
    scope = Scope.of(location, domain)
    ids = [get_living(scope, id).pk for id in golden_ids]
    description = f"End of golden record {shown_id(ids[0])}" if len(ids) == 1 else f"End of {len(ids):,} golden records"
    return submit_decision(scope, "end", description, actor, preview, golden_ids=ids)


def get_linkable(scope: Scope, case: Link, golden_id: GoldenId) -> GoldenRecord:
    """The golden record to link a case to. It must be living, unless it is a candidate of the case.

    A changed key arrives as a delete and a new row. The delete ends the golden record, and linking the new row brings
    it back.
    """
    golden = get_golden(scope.location, scope.name, golden_id)
    if golden.pk in (case.candidate_ids or ()) and not (golden.deleted or golden.undone):
        return golden
    return get_living(scope, golden.pk)


def _check_fields(scope: Scope, names: Iterable[str]) -> None:
    if not names:
        raise Refused("nothing_chosen", "Name at least one field.")
    for name in names:
        if name not in scope.domain.fields:
            raise unknown("field", name, scope.domain.fields)


def check_room(scope: Scope, golden: GoldenRecord, joining: Sequence[Link]) -> None:
    """Refuse to give a golden record a second link of a publisher that may have only one."""
    present = golden.links.filter(state=Link.State.LIVE).exclude(pk__in=[each.pk for each in joining])
    counts = Counter(each.publisher for each in (*present, *joining))
    for code in {each.publisher for each in joining} & scope.domain.single_link:
        if counts[code] > 1:
            raise WrongState(
                "multiple_links",
                f"Golden record {shown_id(golden.pk)} would have two records of {code}, "
                f"whose multiple_links is false. Have {code} delete one of them first, or keep the two apart.",
            )


def check_published(cases: Sequence[Link]) -> None:
    for case in cases:
        if case.contribution_id is None:
            raise WrongState(
                "not_published",
                f"{case.publisher} has acked '{case.key}' but not published it, so it has no values to start a golden "
                "record with. Wait for it, or reject it.",
            )


def links_to_split(golden: GoldenRecord, chosen: Sequence[tuple[str, str]]) -> list[Link]:
    links = {(each.publisher, each.key): each for each in golden.links.filter(state=Link.State.LIVE)}
    wanted = dict.fromkeys((publisher, key) for publisher, key in chosen)
    for publisher, key in wanted:
        if (publisher, key) not in links:
            raise NotFound(
                "unknown_link", f"Golden record {shown_id(golden.pk)} has no link to '{key}' of {publisher}."
            )
    if not 0 < len(wanted) < len(links):
        raise Refused("nothing_to_split", "A split takes some of a golden record's links, and leaves at least one.")
    return [links[pair] for pair in wanted]
