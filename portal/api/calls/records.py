"""Reading master data: lists, history, exports and the template."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import Q
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DateTimeField, IntegerField, ListField

from hub.db.seeking import first_matching
from hub.errors import Refused
from hub.golden.reading.find import ended_since, find_golden, golden_json
from hub.lists.filters import filtered
from hub.lists.listing import Listing
from hub.lists.words import searched
from hub.mastering import reading as mastered
from hub.records.changed_since import changed_since, last_applied, require_not_expired, require_reached
from hub.records.read import record_json
from hub.schema.entities import Entity
from hub.upkeep.record_history import record_history
from portal.api.call import Call
from portal.api.inputs import MAX_ID, Id, Input, Text
from portal.api.operation import Waiting, operation, wait_field
from portal.api.paging import Paged, history_of, page, page_of_history, position, total_field
from portal.api.record_schemas import STORED_RECORD
from portal.api.shapes import Change, Shape, optional_text
from portal.api.waiting import first_news
from portal.downloads import MEDIA_TYPES, WORKBOOK, download, download_written
from portal.models import Role

Found = list[tuple[Any, Any]]
"""In order: each position, with its record's id or the like."""
Source = tuple[Callable[[Any, int], Found], Callable[[Found], list[dict[str, Any]]], Callable[[], int]]
"""How to find a number of records after a position, how to show them, and how to count them all."""


@extend_schema_field(STORED_RECORD)
class Record(serializers.Field[Any, Any, Any, Any]):
    pass


class RecordPage(Shape):
    results = ListField(child=Record())
    next = optional_text(help_text="A URL.")
    total = total_field()
    up_to = IntegerField(required=False, help_text="With changed_since: its value for your next round.")


class RecordQuery(Paged, Waiting):
    """Any other parameter filters on the field of that name."""

    key = ListField(child=Text(allow_blank=True), required=False, help_text="Repeat it for several records.")
    search = Text(
        default="", allow_blank=True, help_text="Words that are all in the record, whatever their accents and case."
    )
    changed_since = Id(required=False, help_text="A batch's id, or 0: only what later batches changed or deleted.")
    wait = wait_field("something has changed since `changed_since`")
    publisher = Text(required=False, help_text="For a domain or mastered entity: whose link, or whose key.")
    golden_id = Text(required=False, help_text="For a domain. The id of a merged record still resolves.")

    def to_internal_value(self, data: Any) -> Any:
        known = data.copy()
        # A field may be called `total` too.
        own = self.fields.keys() - ({"total"} if data.get("total", "").lower() not in ("true", "false") else set())
        filters = {name: known.pop(name) for name in data if name not in own}
        return super().to_internal_value(known) | {"filters": filters}


class HistoryQuery(Paged):
    key = Text()
    publisher = Text(required=False, help_text="For a domain: whose key it is.")


class RecordChange(Change):
    batch = IntegerField()
    time = DateTimeField()
    actor = CharField(help_text="For an approved batch, who approved it.")
    submitted_by = CharField()


class ExportQuery(Input):
    format = ChoiceField(list(MEDIA_TYPES), default="csv")
    as_of = Id(required=False, help_text="A batch's id: the entity as it stood after that batch.")
    under = Text(required=False, help_text="A key or golden id: only the records below it in its hierarchy.")
    failing = Text(required=False, help_text="A check's name: only the records that fail it.")
    links = BooleanField(default=False, help_text="For a domain or mastered entity: golden_id, publisher and key.")


@operation(Role.VIEWER, RecordPage, query=RecordQuery)
def list_records(call: Call, entity: str) -> dict[str, Any]:
    """Records as in the JSON Lines export, in key order; for a domain, its golden records.

    Any other parameter filters on a field: `country=BE`, `attributes.floor=2`, `start.min=2026-01-01`,
    `name.contains=school`, `country.not=BE`.
    Repeat it for any of several values. An empty value finds the records that have none.
    `failing=CHECK` finds those that fail a check.
    `under=KEY` finds the records below that one in its hierarchy, at any depth.
    """
    # A later page may be empty, and then ends its round.
    seconds = call.query["wait"] if "changed_since" in call.query and "cursor" not in call.query else 0
    return first_news(call.location, seconds, partial(_page_of_records, call, call.entity(entity)))


def _page_of_records(call: Call, described: Entity) -> dict[str, Any]:
    after, up_to = position(call) or (None, None)
    if "changed_since" in call.query and up_to is None:
        require_reached(call.location, call.query["changed_since"])
        # Read before the records and kept for all pages, so what commits meanwhile is in the next round.
        up_to = last_applied(call.location, described)
    listing = Listing(
        call.location, call.configuration, described, call.rights.readable(call.configuration.all_entities)
    )
    wanted = filtered(listing, call.query["filters"]) & searched(listing, call.query["search"])
    find, show, count = (_golden_records if listing.is_golden else _records)(call, listing, wanted)
    found = find(after, (limit := call.query["limit"]) + 1)
    answer = page(call, show(found[:limit]), (found[limit - 1][0], up_to) if len(found) > limit else None, count)
    # After the records are read, because history is marked as expired before any of it goes.
    require_not_expired(call.location, described, call.query.get("changed_since", 0))
    return answer if up_to is None else answer | {"up_to": up_to}


def _records(call: Call, listing: Listing, wanted: Q) -> Source:
    query, location, entity = call.query, call.location, listing.entity
    if not entity.is_mastered and ("publisher" in query or "golden_id" in query):
        raise Refused("unknown_filter", f"Only a domain has a publisher or golden_id to filter on, not {entity.name}.")
    keys = filtered(listing, {"key": query.get("key", [])})
    wanted &= _mastered_keys(call, entity) if entity.is_mastered else keys

    def find(after: str | None, limit: int) -> Found:
        if "changed_since" in query:
            return changed_since(location, entity, query["changed_since"], wanted, keys, after or "", limit)
        rest = listing.rows.filter(key__gt=after or "").values_list("key", "pk")
        return first_matching(rest, "key", wanted, limit)

    def show(found: Found) -> list[dict[str, Any]]:
        shown = record_json(location, entity, [id for _, id in found if id])
        if entity.is_mastered:
            links = mastered.links_by_key(location, entity, [record["key"] for record in shown])
            shown = [record | {"links": links.get(record["key"], [])} for record in shown]
        deleted = [{"key": key, "operation": "delete"} for key, id in found if not id]
        return sorted(deleted + shown, key=lambda record: record["key"])

    def count() -> int:
        return len(find(None, MAX_ID)) if "changed_since" in query else listing.rows.filter(wanted).count()

    return find, show, count


def _mastered_keys(call: Call, entity: Entity) -> Q:
    """`key` is the publisher's if one is named, and else the record's own, as `golden_id` always is."""
    query, wanted = call.query, Q()
    if "key" in query or "publisher" in query:
        sender = query.get("publisher") or call.rights.acting_as(None)
        wanted &= mastered.named(call.location, entity, query.get("key"), sender, only_senders="publisher" in query)
    return wanted & mastered.named(call.location, entity, [query["golden_id"]]) if "golden_id" in query else wanted


def _golden_records(call: Call, listing: Listing, wanted: Q) -> Source:
    query, location, domain = call.query, call.location, listing.entity.name
    records = find_golden(
        location,
        domain,
        golden_id=query.get("golden_id"),
        publisher=query.get("publisher") or ("key" in query and call.rights.publisher) or None,
        key=query.get("key"),
        changed_since=query.get("changed_since"),
    )
    ended = ended_since(location, domain, query["changed_since"]) if "changed_since" in query else []
    deletes = {int(str(each["golden_id"])): each | {"operation": "delete"} for each in ended}

    def find(after: int | None, limit: int) -> Found:
        living = first_matching(records.filter(pk__gt=after or 0), "id", wanted, limit)
        found = {golden.pk: golden for golden in living} | {id: None for id in deletes if id > (after or 0)}
        return sorted(found.items())[:limit]

    def show(found: Found) -> list[dict[str, Any]]:
        living = iter(golden_json(location, domain, [golden for _, golden in found if golden]))
        return [next(living) if golden else deletes[id] for id, golden in found]

    return find, show, lambda: records.filter(wanted).count() + len(deletes)


@operation(Role.VIEWER, history_of(RecordChange), query=HistoryQuery)
def list_history(call: Call, entity: str) -> dict[str, Any]:
    """Every change of a record, deleted or not, oldest first. For a domain, of what a publisher sent."""
    described = call.entity(entity)
    publisher = call.rights.acting_as(call.query.get("publisher")) if described.keyed_by_publisher else None
    if described.is_mastered and "publisher" in call.query:
        publisher = call.rights.acting_as(call.query["publisher"])
    changes = record_history(call.location, described.name, call.query["key"], publisher)
    return page_of_history(call, described.name, changes)


@operation(Role.VIEWER, list(MEDIA_TYPES.values()), query=ExportQuery)
def export_records(call: Call, entity: str) -> HttpResponseBase:
    """The whole entity as a file, as `assay export` writes it."""
    from uploads.writers.export import export

    described, query = call.entity(entity), call.query
    chosen: dict[str, Any] = {name: query.get(name) for name in ("as_of", "links", "under", "failing")}
    chunks = export(call.location, described.name, query["format"], **chosen)
    return download(chunks, f"{described.plural}{'-links' if query['links'] else ''}.{query['format']}")


@operation(Role.VIEWER, [WORKBOOK], limits_itself=True)
def download_template(call: Call) -> HttpResponseBase:
    """The location's empty workbook."""
    from uploads.writers.template import write_template

    return download_written(
        partial(write_template, call.location, only=call.rights.require_readable(call.configuration.all_entities)),
        "template.xlsx",
    )
