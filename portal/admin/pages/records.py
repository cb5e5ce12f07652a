"""The records of an entity that is no domain: lists, export, and one record with its history."""

from typing import Any

from django.contrib.messages import ERROR, INFO, WARNING
from django.db.models import Func, Q, QuerySet, TextField
from django.http import HttpResponse, HttpResponseBase

from hub.errors import NotFound, Refused
from hub.golden.reading.find import find_golden
from hub.models import Record
from hub.records.failing import failed_checks
from hub.records.search import as_stored, condition, ordering, stored_text
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.schema.values.lists import items_of
from hub.upkeep.record_history import record_history
from portal.admin import paging
from portal.admin.origins import origins
from portal.admin.record_values import record_rows, record_values, stored_name
from portal.admin.referrers import delete_question, referrers
from portal.admin.site import Visit, page
from portal.admin.tags import label
from portal.downloads import download
from portal.models import Role
from uploads.writers.export import export

ATTRIBUTES_SHOWN = 3
SAMPLE = 1000
"""Attribute names and suggested filter values come from this many records."""


@page("records/<slug:name>/", get=Role.VIEWER)
def records(visit: Visit, name: str) -> HttpResponse:
    entity = visit.entity(name, domain=False)
    stored, filters = entity.records(visit.location), visit.filters
    search, status = visit.query("q"), 200
    try:
        narrowed = condition(visit.location, entity, "", filters)
    except (Refused, NotFound) as refused:
        # Shown above the filters, where it can be corrected.
        visit.say(refused.message, ERROR)
        narrowed, stored, status = Q(), stored.none(), 400
    matching = narrowed & condition(visit.location, entity, search)
    # A site's own sources and events have an index, so they need no search.
    if (site := entity.belongs_to) in filters and narrowed:
        stored = stored.filter(condition(visit.location, entity, "", {site: filters[site]}))
    stored, is_short = stored.only("key"), paging.is_short(stored, "key")
    sort = visit.query("sort") or "key"
    if not is_short and sort.removeprefix("-") != "key":
        visit.say(
            f"More than {paging.STRETCH:,} {entity.plural} can be sorted by key only. An export has them all.", WARNING
        )
        sort = "key"
    exact = []
    if sort.removeprefix("-") == "key":
        # The record with exactly that key comes first, wherever in the order the search would reach it.
        exact = list(stored.filter(narrowed, key=as_stored(search))) if search else []
        listed = paging.page_of(visit.request, stored, sort, matching & ~Q(pk=exact[0].pk) if exact else matching)
    else:
        order = ordering(entity, sort.removeprefix("-"), descending=sort.startswith("-"))
        listed = paging.page_of_short(visit.request, stored.filter(matching).order_by(*order))
    first = [] if visit.query("after") else exact

    sample = entity.records(visit.location).order_by("key")[:SAMPLE]
    attributes = _attribute_names(entity, sample)
    offered = [*(field.name for field in entity.main_fields[1:]), *attributes]
    columns = [column for column in offered if column in visit.request.GET.getlist("column")]
    columns = columns or [*entity.listed, *attributes[:ATTRIBUTES_SHOWN]]
    return visit.render(
        "records/list",
        label(entity.plural),
        status=status,
        entity=entity,
        page=listed,
        exact=exact,
        rows=record_rows(visit, entity, [*first, *listed.rows], columns),
        columns=columns,
        sort=sort,
        sortable=["key", *(column for column in columns if is_short and not _is_list(entity, column))],
        offered=offered,
        filters=_suggestions(visit, entity, sample),
        narrowed=bool(search or filters),
    )


@page("records/<slug:name>/export/<slug:format>", get=Role.VIEWER)
def export_records(visit: Visit, name: str, format: str) -> HttpResponseBase:
    entity = visit.entity(name)
    search, publisher, filters = visit.query("q"), visit.query("publisher"), visit.filters
    found: QuerySet[Any] | None = None
    if entity.is_certified and (search or publisher or filters):
        values = {field: value for field, (value,) in filters.items()}
        found = find_golden(visit.location, name, search=search, publisher=publisher, values=values)
    elif not entity.is_certified and (search or filters):
        found = entity.records(visit.location).filter(condition(visit.location, entity, search, filters))
    ids = None if found is None else list(found.values_list("pk", flat=True))
    return download(export(visit.location, name, format, ids=ids), f"{entity.plural}.{format}")


@page("records/<slug:name>/record/", get=Role.VIEWER)
def record(visit: Visit, name: str) -> HttpResponse:
    entity, key = visit.entity(name, domain=False), visit.query("key")
    stored = entity.records(visit.location).filter(key=key).first()
    golden = find_golden(visit.location, name, golden_id=key).first() if entity.is_mastered else None
    if golden and stored is None:
        visit.say(f"The {name} '{key}' has been merged into this one.", INFO)
        return visit.redirect("golden_record", name, golden.pk)
    history = record_history(visit.location, name, key)
    if stored is None and not history:
        raise NotFound("unknown_record", f"There is no {name} '{key}', and none in the history.")
    found = record_values(visit.location, entity, [stored.pk] if stored else [])
    values = found[0].stored if found else {}
    related = referrers(visit, entity, key) if stored else []
    return visit.render(
        "records/record",
        found[0].title if found else key,
        entity=entity,
        key=key,
        exists=stored is not None,
        record=golden and origins(visit, name, golden.pk),
        failing=failed_checks(visit.location, entity, stored.pk) if stored else [],
        values=[(name, *found[0].cell(name)) for name in values],
        history=history[::-1],
        related=related,
        question=delete_question(related),
    )


def _is_list(entity: Entity, column: str) -> bool:
    return any(field.many for field in entity.fields if stored_name(field) == column)


def _attribute_names(entity: Entity, sample: QuerySet[Record]) -> list[str]:
    names = entity.model.unscoped.filter(pk__in=sample.values("pk")).values_list(
        Func("attributes", function="jsonb_object_keys", output_field=TextField()), flat=True
    )
    declared = {field.name: field for field in entity.declared}
    return [
        *(ATTRIBUTE + name for name, field in declared.items() if field.is_attribute),
        *(ATTRIBUTE + name for name in sorted(names.distinct()) if name not in declared),
    ]


def _suggestions(visit: Visit, entity: Entity, sample: QuerySet[Record]) -> list[tuple[Field, str, list[str]]]:
    """Each filter, with its value and what to offer. Only a list of codes is complete."""
    fields = [entity.field[name] for name in entity.filtered]

    def seen(field: Field) -> list[str]:
        if field.target or field.codes:
            return []
        texts = sample.values_list(stored_text(field), flat=True)
        return sorted({item for text in texts if text for item in (items_of(text) if field.many else [text])})[:100]

    return [(field, visit.query(f"is.{field.name}"), seen(field)) for field in fields]
