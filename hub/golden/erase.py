"""Erases a golden record with its links, their past and their requests. `hub.upkeep.erase` takes the contributions."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now
from psycopg.sql import SQL

from hub.errors import Refused
from hub.golden.channels.requests import derive_requests, listed
from hub.golden.reading.find import find_golden
from hub.golden.scope import Scope, shared_statements
from hub.golden.shown_ids import shown_ids
from hub.golden.survivorship import winners
from hub.golden.tasks import KIND, Task, submit_upkeep
from hub.models import (
    Answer,
    Batch,
    GoldenRecord,
    Link,
    Load,
    Location,
    PreviewedChange,
    Reference,
    Request,
    Superseded,
)
from hub.records.search import as_stored
from hub.schema.entities import Entity

ERASED_VALUE = "(erased)"
"""Stands for an erased value that a publisher was told, so that it is still sent a correction."""

Values = set[tuple[str, str]]
"""Pairs of a field and a value."""


def erase_golden(location: Location, entity: Entity, key: str, publisher: str | None) -> tuple[list[Link], set[int]]:
    """`key` is a publisher's key or a golden id.

    Gives every link that described that person, deleted ones too, and the ids of the golden records that are gone.
    """
    scope = Scope.of(location, entity.name)
    with scope.locked():
        goldens, links = _of_person(scope, as_stored(key), publisher)
    return links, _erase(scope, goldens, links) if links else set()


def still_linked(location: Location, contribution_ids: Iterable[int]) -> set[int]:
    """The contributions that `erase_golden` left. They are someone else's, who had the same key earlier or later."""
    links = Link.objects.of(location).filter(contribution__in=contribution_ids)
    return set(links.values_list("contribution_id", flat=True))


def _erase(scope: Scope, goldens: set[int], links: list[Link]) -> set[int]:
    from hub.golden.matching.store import forget

    location, entity = scope.location, scope.entity
    link_ids = [link.pk for link in links]
    past = Superseded.objects.of(location)
    past_links = past.filter(kind="link", record_id__in=link_ids)
    versions = [*Link.unscoped.filter(pk__in=link_ids).values(), *past_links.values_list("row", flat=True)]
    # Every golden record that the person was ever linked to has had their values.
    former = goldens | {version["golden_id"] for version in versions if version["golden_id"]}
    merged = GoldenRecord.unscoped.filter(merged_into__in=goldens).values_list("pk", flat=True)
    own = goldens.union(merged, former - _ever_linked(location, former, link_ids))
    others = former - own
    overrides = [
        *GoldenRecord.unscoped.filter(pk__in=own).values_list("overrides", flat=True),
        *past.filter(kind="golden", record_id__in=own).values_list("row__overrides", flat=True),
    ]
    overridden = _pairs(scope, overrides)
    values = overridden | _pairs(scope, [version["values"] for version in versions])

    _refresh_dependants(scope, own)
    _ask_to_delete(scope, own, links)
    past_links.delete()
    Request.unscoped.filter(Q(golden__in=own, link=None) | Q(link__in=link_ids)).delete()
    scope.rows(Answer).filter(Q(one__in=link_ids) | Q(other__in=link_ids)).delete()
    Reference.unscoped.filter(link__in=link_ids).delete()
    Link.unscoped.filter(pk__in=link_ids).delete()
    scope.sql(shared_statements, "add_versions", {"goldens": list(own | others)})
    # The ids stay, because other records may still refer to them.
    GoldenRecord.unscoped.filter(pk__in=own).update(values={}, overrides=None, ended=True)
    for version in past.filter(kind="golden", record_id__in=own | others):
        _rewrite_past(scope, version, values, overridden)
    _rewrite_requests(scope, own | others, values)
    _erase_previews(scope, own, others, values)
    for load in Load.objects.of(location).filter(kind=KIND, details__arguments__golden_id__in=list(own)):
        arguments = Task.of(load).arguments
        Task.change(load, arguments=arguments | {name: {} for name in ("values", "links") if name in arguments})
    forget(location, entity.name, link_ids)
    return own


def _ask_to_delete(scope: Scope, goldens: set[int], links: list[Link]) -> None:
    """Give each publisher that has the record a delete request.

    Its content is stored at once, because the link from which it would be rendered is about to be erased.
    """
    holders: list[tuple[str, str | None, Any]]
    holders = [(link.publisher, link.key, link.golden_id) for link in links if link.state == Link.State.LIVE]
    # A publisher that has read a create may have made the record, without having told its key.
    creates = Request.unscoped.filter(golden__in=goldens, operation="create", link=None, read_at__isnull=False)
    holders += [(code, None, id) for code, id in creates.values_list("publisher", "golden")]
    shown, channels = shown_ids([id for _, _, id in holders]), scope.domain.channels
    for code, key, id in holders:
        if code in channels and "delete" in channels[code].requests:
            fixed = {"state": Request.State.READ, "read_at": Now(), "sent": {"golden_id": shown.get(id), "key": key}}
            Request.unscoped.create(
                location=scope.location, domain=scope.name, publisher=code, operation="delete", **fixed
            )


def _ever_linked(location: Location, goldens: set[int], except_links: list[int]) -> set[int]:
    """Those of the golden records that have, or once had, another link."""
    present = Link.unscoped.filter(golden__in=goldens).exclude(pk__in=except_links)
    past = Superseded.objects.of(location).filter(kind="link", golden_id__in=goldens)
    earlier = past.exclude(record_id__in=except_links).values_list("golden_id", flat=True)
    return set(filter(None, [*present.values_list("golden_id", flat=True), *earlier]))


def _pairs(scope: Scope, objects: Iterable[dict[str, Any] | None]) -> Values:
    """References are left out: a golden id says nothing about a person."""
    pairs = (pair for values in objects for pair in (values or {}).items())
    return {(name, value) for name, value in pairs if isinstance(value, str) and name not in scope.domain.references}


def _is_among(values: Values, name: str, value: Any) -> bool:
    return isinstance(value, str) and (name, value) in values


def _rewrite_past(scope: Scope, version: Superseded, values: Values, overridden: Values) -> None:
    """Give an earlier version of a golden record the values that it would have had without the erased links."""
    place = {"golden": version.record_id, "until": version.until}
    query = winners(scope.domain, SQL("%(golden)s"))
    links, chosen = scope.sql(shared_statements, "past_winners", place, winners=query).fetchone()
    row = version.row
    if links:
        overrides = {
            name: text for name, text in (row["overrides"] or {}).items() if not _is_among(overridden, name, text)
        }
        instead = json.loads(chosen or "{}") | overrides
        kept = {
            name: instead.get(name) if _is_among(values, name, text) else text for name, text in row["values"].items()
        }
        row |= {
            "values": {name: text for name, text in kept.items() if text is not None},
            "overrides": overrides or None,
        }
    else:
        row |= {"values": {}, "overrides": None, "ended": True}
    version.save(update_fields=["row"])


def _rewrite_requests(scope: Scope, goldens: set[int], values: Values) -> None:
    """Requests about someone else may carry the person's values. Put that record's present values in their place."""
    changed = set()
    for request in Request.unscoped.filter(golden__in=goldens).exclude(sent=None, told=None):
        golden_id = request.link.golden_id if request.link else request.golden_id
        present = GoldenRecord.unscoped.filter(pk=golden_id or 0).values_list("values", flat=True).first() or {}
        if request.sent:
            request.sent["fields"] = (request.told or {}) | request.sent.get("fields", {})
        for carried, instead in ((request.told or {}, None), (request.sent["fields"] if request.sent else {}, present)):
            for name, text in carried.items():
                if _is_among(values, name, text) and present.get(name) != text:
                    carried[name] = ERASED_VALUE if instead is None else instead.get(name)
                    changed.add(golden_id)
        request.save(update_fields=["told", "sent"])
    with scope.locked():
        derive_requests(scope, listed(filter(None, changed)))


def _erase_previews(scope: Scope, own: set[int], others: set[int], values: Values) -> None:
    """The previews of the person's golden records, and those of other people's that show the person's values."""
    previewed = PreviewedChange.objects.of(scope.location).filter(entity=scope.name)
    shared = own | others
    earlier = Superseded.objects.of(scope.location).filter(kind="link", golden_id__in=shared).values("record_id")
    keys = Link.unscoped.filter(Q(golden__in=shared) | Q(pk__in=earlier)).values_list("key", flat=True)
    about = Q(operation="golden", key__in=[*map(str, shared), "new"]) | Q(operation="request", key__in=list(keys))
    texts = {json.dumps(text, ensure_ascii=False) for _, text in values}
    for change in previewed.filter(about):
        is_own = change.operation == "golden" and change.key in map(str, own)
        if is_own or any(text in f"{change.before} {change.after}" for text in texts):
            Batch.unscoped.filter(pk=change.batch_id).update(digest="erased")
            change.delete()


def _of_person(scope: Scope, key: str, publisher: str | None) -> tuple[set[int], list[Link]]:
    named = list(scope.rows(Link).filter(key=key, **({"publisher": publisher} if publisher else {})))
    # A golden record that still lives is the person's only by a live link, or by a deleted one whose key is not in use
    # again. An undone link may have been a wrong match, and a key that is used again may have been someone else's.
    in_use = {link.publisher for link in named if link.state == Link.State.LIVE}
    goldens = {
        link.golden.pk
        for link in named
        if link.golden
        and (link.golden.ended or link.state == (Link.State.LIVE if link.publisher in in_use else Link.State.DELETED))
    }
    if not publisher:
        goldens |= set(find_golden(scope.location, scope.name, golden_id=key).values_list("pk", flat=True))
        theirs = {link.golden_id for link in named}
        is_shared = len({link.publisher for link in named}) > 1 and (len(theirs) > 1 or None in theirs)
        if is_shared or (named and goldens - theirs):
            message = f"'{key}' names more than one {scope.name}. Give a key together with its publisher."
            raise Refused("ambiguous_key", message)
    return goldens, list({link.pk: link for link in (*named, *Link.unscoped.filter(golden__in=goldens))}.values())


def _refresh_dependants(scope: Scope, golden_ids: set[int]) -> None:
    """Records that refer to these, or that wait in quarantine because of them, are certified again."""
    dependants = defaultdict(list)
    for domain, link_id, golden_id in scope.sql(shared_statements, "referrers", goldens=listed(golden_ids)):
        dependants[domain].append((link_id, golden_id))
    for link_id in Link.unscoped.filter(candidate_ids__overlap=list(golden_ids)).values_list("pk", flat=True):
        dependants[scope.name].append((link_id, None))
    for mate in scope.queue_mates:
        if mate.name in dependants:
            links, goldens = ([id for id in ids if id] for ids in zip(*dependants[mate.name], strict=True))
            submit_upkeep(mate, "refresh", "Certification after an erase", "erase", link_ids=links, golden_ids=goldens)
