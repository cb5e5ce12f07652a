"""What refers to a record, for that record's page."""

from typing import Any

from hub.config.domains import HUB
from hub.golden.reading.find import find_golden
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_values
from hub.records.search import UNDER, matching
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.values.lists import as_cell
from portal.admin.record_values import Row, record_rows, stored_name
from portal.admin.site import Visit
from portal.admin.tags import label

SHOWN = 10
COLUMNS = 4


def referrers(visit: Visit, target: Entity, key: str) -> list[dict[str, Any]]:
    """A card for each reference to the target's entity. `key` is a record's, or a golden id."""
    return [
        _card(visit, entity, field, key)
        for entity in visit.entities.values()
        for field in entity.fields
        if field.target == target.name
    ]


def _card(visit: Visit, entity: Entity, field: Field, key: str) -> dict[str, Any]:
    named = f"{HUB}:{key}" if field.to_domain else key
    cell = as_cell([named]) if field.many else named
    columns, rows = (_golden_records if entity.is_certified else _records)(visit, entity, field, cell)
    page = "golden_records" if entity.is_certified else "records"
    is_parent = entity.hierarchies[:1] == (field,)
    title = label(entity.plural)
    if is_parent:
        title += " under it"
    elif field.name not in visit.configuration.all_entities[str(field.target)].spellings:
        title += f" by {label(field.name).lower()}"
    return {
        "title": title,
        "entity": entity,
        "columns": columns,
        "rows": rows[:SHOWN],
        "all": len(rows) > SHOWN and visit.url(page, entity.name, field=field.name, value=cell),
        "subtree": is_parent and rows and visit.url(page, entity.name, **{f"is.{UNDER}": key}),
        "add": not (entity.is_certified or field.many) and visit.url("add_record", entity.name, **{field.name: cell}),
    }


def _records(visit: Visit, entity: Entity, field: Field, cell: str) -> tuple[list[str], list[Row]]:
    # Sorted here: with ORDER BY and LIMIT the planner would walk every key of the location.
    found = sorted(matching(visit.location, entity, filters={field.name: [cell]}).only("key")[: SHOWN + 1], key=str)
    columns = [column for column in entity.listed if column != stored_name(field)]
    return columns, record_rows(visit, entity, found, columns) if found else []


def _golden_records(visit: Visit, entity: Entity, field: Field, cell: str) -> tuple[list[str], list[Row]]:
    found = list(find_golden(visit.location, entity.name, values={field.name: cell}).order_by()[: SHOWN + 1])
    shown = shown_values(Scope.of(visit.location, entity.name), [golden.values for golden in found])
    fields = [each for each in entity.declared if each is not field][:COLUMNS]
    rows: list[Row] = [
        (str(golden.pk), [(values.get(each.name), each) for each in fields])
        for golden, values in zip(found, shown, strict=True)
    ]
    visit.names.load(cell for _, cells in rows for cell in cells)
    return [each.name for each in fields], rows
