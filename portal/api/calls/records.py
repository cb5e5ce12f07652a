"""Reading master data: lists, history, exports and the template."""

from functools import partial
from typing import Any

from django.db.models import Q
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DateTimeField, IntegerField, ListField

from hub.errors import Refused
from hub.golden.reading.find import ended_since, find_golden, golden_json
from hub.mastering import reading as mastered
from hub.records import search
from hub.records.changed_since import changed_since, last_applied, require_not_expired, require_reached
from hub.records.horizon import last_expired
from hub.records.read import record_json
from hub.schema.entities import Entity
from hub.upkeep.record_history import record_history
from portal.api.call import Call
from portal.api.inputs import Id, Input, Text
from portal.api.operation import Waiting, operation, wait_field
from portal.api.paging import Paged, page, page_of, page_of_list, position
from portal.api.record_schemas import STORED_RECORD
from portal.api.shapes import Change, Shape, optional_text
from portal.api.waiting import first_news
from portal.downloads import MEDIA_TYPES, WORKBOOK, download, download_written
from portal.models import Role

Found = list[tuple[Any, Any]]
"""In order: each position, with its record's id or the like."""


@extend_schema_field(STORED_RECORD)
class Record(serializers.Field[Any, Any, Any, Any]):
    pass


class RecordPage(Shape):
    results = ListField(child=Record())
    next = optional_text(help_text="A URL.")
    up_to = IntegerField(required=False, help_text="With changed_since: its value for your next round.")


class RecordQuery(Paged, Waiting):
    """Any other parameter filters on the field of that name."""

    key = ListField(child=Text(allow_blank=True), required=False, help_text="Repeat it for several records.")
    search = Text(default="", allow_blank=True, help_text="Words that are all in the record, in any letter case.")
    changed_since = Id(required=False, help_text="A batch's id, or 0: only what later batches changed or deleted.")
    wait = wait_field("something has changed since `changed_since`")
    publisher = Text(required=False, help_text="For a domain or mastered entity: whose link, or whose key.")
    golden_id = Text(required=False, help_text="For a domain. The id of a merged record still resolves.")

    def to_internal_value(self, data: Any) -> Any:
        known = data.copy()
        filters = {name: known.pop(name) for name in data if name not in self.fields}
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

    Any other parameter filters on a field: `country=BE`, `attributes.floor=2`, `start.min=2026-01-01`.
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
    results, last = (_golden_records if described.is_certified else _records)(call, described, after)
    # After the records are read, because history is marked as expired before any of it goes.
    require_not_expired(call.location, described, call.query.get("changed_since", 0))
    answer = page(call, results, None if last is None else (last, up_to))
    return answer if up_to is None else answer | {"up_to": up_to}


def _records(call: Call, entity: Entity, after: str | None) -> tuple[list[dict[str, Any]], str | None]:
    query, location, limit = call.query, call.location, call.query["limit"]
    if not entity.is_mastered and ("publisher" in query or "golden_id" in query):
        raise Refused("unknown_filter", f"Only a domain has a publisher or golden_id to filter on, not {entity.name}.")
    keys = search.condition(location, entity, filters={"key": query["key"]}) if "key" in query else Q()
    wanted = _mastered_keys(call, entity) if entity.is_mastered else keys
    wanted &= search.condition(location, entity, query["search"], query["filters"])
    if "changed_since" in query:
        found = changed_since(location, entity, query["changed_since"], wanted, keys, after or "", limit + 1)
    else:
        records = entity.records(location).filter(wanted, key__gt=after or "")
        found = list(records.order_by("key").values_list("key", "pk")[: limit + 1])
    shown = record_json(location, entity, [id for _, id in found[:limit] if id])
    if entity.is_mastered:
        links = mastered.links_by_key(location, entity, [record["key"] for record in shown])
        shown = [record | {"links": links.get(record["key"], [])} for record in shown]
    deleted = [{"key": key, "operation": "delete"} for key, id in found[:limit] if not id]
    return sorted(deleted + shown, key=lambda record: record["key"]), _last(found, limit)


def _mastered_keys(call: Call, entity: Entity) -> Q:
    """`key` is the publisher's if one is named, and else the record's own, as `golden_id` always is."""
    query, wanted = call.query, Q()
    if "key" in query or "publisher" in query:
        sender = query.get("publisher") or call.rights.acting_as(None)
        wanted &= mastered.named(call.location, entity, query.get("key"), sender, only_senders="publisher" in query)
    return wanted & mastered.named(call.location, entity, [query["golden_id"]]) if "golden_id" in query else wanted


def _golden_records(call: Call, entity: Entity, after: int | None) -> tuple[list[dict[str, Any]], int | None]:
    query, location, limit = call.query, call.location, call.query["limit"]
    key = _single("key", query["key"]) if "key" in query else None
    if key == "":
        return [], None
    records = find_golden(
        location,
        entity.name,
        golden_id=query.get("golden_id"),
        publisher=query.get("publisher") or (key is not None and call.rights.publisher) or None,
        key=key,
        values={name: _single(name, values) for name, values in query["filters"].items()},
        search=query["search"],
        changed_since=query.get("changed_since"),
    )
    shown = golden_json(location, entity.name, records.filter(pk__gt=after or 0)[: limit + 1])
    if "changed_since" in query:
        shown += [
            ended | {"operation": "delete"} for ended in ended_since(location, entity.name, query["changed_since"])
        ]
    by_id = {int(record["golden_id"]): record for record in shown}
    found = [(id, by_id[id]) for id in sorted(by_id) if id > (after or 0)]
    return [record for _, record in found[:limit]], _last(found, limit)


def _last(found: Found, limit: int) -> Any:
    return found[limit - 1][0] if len(found) > limit else None


def _single(name: str, values: list[str]) -> str:
    if len(values) > 1:
        raise Refused("repeated_filter", f"For a domain, give the filter '{name}' once.")
    return search.as_stored(values[0])


class HistoryPage(page_of(RecordChange)):  # type: ignore[misc]
    expired_up_to = IntegerField(required=False, help_text="The changes of batches up to this one have expired.")


@operation(Role.VIEWER, HistoryPage, query=HistoryQuery)
def list_history(call: Call, entity: str) -> dict[str, Any]:
    """Every change of a record, deleted or not, oldest first. For a domain, of what a publisher sent."""
    described = call.entity(entity)
    publisher = call.rights.acting_as(call.query.get("publisher")) if described.keyed_by_publisher else None
    if described.is_mastered and "publisher" in call.query:
        publisher = call.rights.acting_as(call.query["publisher"])
    answer = page_of_list(call, record_history(call.location, described.name, call.query["key"], publisher))
    expired = last_expired(call.location, [described.name])
    return answer | {"expired_up_to": expired} if expired else answer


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
    from uploads.writers.workbooks import write_template

    return download_written(
        partial(write_template, call.location, only=call.rights.readable(call.configuration.all_entities)),
        "template.xlsx",
    )
