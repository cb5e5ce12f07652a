"""Finds golden records, and shows them as an export has them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from hub.errors import NotFound, WrongState
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_id, shown_ids, shown_values
from hub.models import GoldenRecord, Link, Location, MasteredKey, Superseded
from hub.records.changed_since import tombstones
from hub.records.read import typed_value
from hub.records.search import as_stored

GoldenId = int | str
"""An int is the stored id. A str is the id that users see, which for a mastered record is its key."""


def get_golden(location: Location, domain: str, golden_id: GoldenId) -> GoldenRecord:
    """The record that this id stands for now, which after a merge is another. It may have ended."""
    if golden := _resolve(Scope.of(location, domain), golden_id):
        return golden
    raise NotFound("unknown_golden_id", f"There is no golden record '{golden_id}' among the domain {domain}.")


def get_living(scope: Scope, golden_id: GoldenId) -> GoldenRecord:
    golden = get_golden(scope.location, scope.name, golden_id)
    if golden.ended:
        raise WrongState("golden_ended", f"Golden record {shown_id(golden.pk)} has ended. Its history says how.")
    return golden


def _resolve(scope: Scope, golden_id: GoldenId) -> GoldenRecord | None:
    if isinstance(golden_id, str) and scope.entity.is_mastered:
        # A key that is free again still finds the history of the last record that had it.
        keys = scope.rows(MasteredKey).filter(key=as_stored(golden_id))
        named = keys.filter(is_held=True).first() or keys.order_by("pk").last()
        return _resolve(scope, named.pk) if named else None
    if not re.fullmatch("[0-9]{1,18}", str(golden_id)):
        return None
    golden: GoldenRecord | None = scope.rows(GoldenRecord).filter(pk=golden_id).first()
    return _resolve(scope, golden.merged_into) if golden and golden.merged_into else golden


def find_golden(
    location: Location,
    domain: str,
    *,
    golden_id: GoldenId | None = None,
    publisher: str | None = None,
    key: str | Sequence[str] | None = None,
    changed_since: int | None = None,
) -> QuerySet[GoldenRecord]:
    """The living records for which all of this holds, in the order of their ids."""
    scope = Scope.of(location, domain)
    found: QuerySet[GoldenRecord] = scope.rows(GoldenRecord).filter(ended=False).order_by("pk")
    links = scope.rows(Link).filter(state=Link.State.LIVE)
    if golden_id is not None:
        golden = _resolve(scope, golden_id)
        found = found.filter(pk=golden.pk) if golden else found.none()
    linked = Q(publisher=as_stored(publisher)) if publisher else Q()
    if key is not None:
        linked &= Q(key__in=[as_stored(each) for each in ([key] if isinstance(key, str) else key)])
    if linked:
        found = found.filter(pk__in=links.filter(linked).values("golden"))
    if changed_since is not None:
        past = Superseded.objects.of(location).filter(until__gt=changed_since)
        moved = links.filter(Q(first_batch__gt=changed_since) | Q(pk__in=past.filter(kind="link").values("record_id")))
        found = found.filter(
            Q(pk__in=past.filter(kind="golden").values("record_id"))
            | Q(pk__in=past.filter(kind="link").values("golden_id"))
            | Q(pk__in=moved.values("golden"))
        )
    return found


def ended_since(location: Location, domain: str, batch_id: int) -> list[dict[str, str | None]]:
    past = Superseded.objects.of(location).filter(kind="golden", until__gt=batch_id, row__ended=False)
    erased = tombstones(location, domain, batch_id).exclude(golden_id=None).values_list("golden_id", flat=True)
    ended = (
        Scope.of(location, domain).rows(GoldenRecord).filter(ended=True, pk__in=past.values("record_id").union(erased))
    )
    return [
        {"golden_id": str(id), "merged_into": merged_into and str(merged_into)}
        for id, merged_into in ended.order_by("pk").values_list("pk", "merged_into")
    ]


def golden_json(location: Location, domain: str, records: Iterable[GoldenRecord]) -> list[dict[str, Any]]:
    scope, records = Scope.of(location, domain), list(records)
    links, shown = defaultdict(list), shown_ids(golden.pk for golden in records)
    live = Link.unscoped.filter(golden__in=records, state=Link.State.LIVE).order_by("publisher", "key")
    for golden_id, publisher, key in live.values_list("golden", "publisher", "key"):
        links[golden_id].append({"publisher": publisher, "key": key})
    return [
        {"golden_id": shown[golden.pk], **every_field(scope, values), "links": links[golden.pk]}
        for golden, values in zip(records, shown_values(scope, [golden.values for golden in records]), strict=True)
    ]


def every_field(scope: Scope, values: Mapping[str, str | None]) -> dict[str, Any]:
    return {field.name: typed_value(field, values.get(field.name)) for field in scope.entity.declared}


def these_fields(scope: Scope, values: Mapping[str, str | None]) -> dict[str, Any]:
    return {name: value for name, value in every_field(scope, values).items() if name in values}
