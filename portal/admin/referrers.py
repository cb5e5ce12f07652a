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
from portal.admin.wording import counted

SHOWN = 10
NAMED = 3
COUNTED = 1000
COLUMNS = 4


def referrers(visit: Visit, target: Entity, key: str) -> list[dict[str, Any]]:
    """A card for each reference to the target's entity. `key` is a record's, or a golden id."""
    return [_card(visit, entity, field, key) for entity, field in _references_to(visit, target)]


def delete_question(cards: list[dict[str, Any]]) -> str:
    """Names what depends on the record of these cards."""
    named = [
        f"{card['count']} ({', '.join(key for key, _ in card['rows'][:NAMED])}{', …' * (len(card['rows']) > NAMED)})"
        for card in cards
        if card["rows"]
    ]
    depending = f" These refer to it, and lose that or keep it from being deleted: {'; '.join(named)}." * bool(named)
    return f"Delete this record?{depending} This is a batch, which can be undone."


def are_referred_to(visit: Visit, target: Entity, keys: list[str]) -> bool:
    return any(
        entity.is_certified
        or matching(visit.location, entity, filters={field.name: [_cell(field, key) for key in keys]}).exists()
        for entity, field in _references_to(visit, target)
    )


def _references_to(visit: Visit, target: Entity) -> list[tuple[Entity, Field]]:
    entities = visit.entities.values()
    return [(entity, field) for entity in entities for field in entity.fields if field.target == target.name]


def _cell(field: Field, key: str) -> str:
    named = f"{HUB}:{key}" if field.to_domain else key
    return as_cell([named]) if field.many else named


def _card(visit: Visit, entity: Entity, field: Field, key: str) -> dict[str, Any]:
    cell = _cell(field, key)
    columns, rows, count = (_golden_records if entity.is_certified else _records)(visit, entity, field, cell)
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
        "rows": rows,
        "count": f"over {counted(COUNTED, entity)}" if count > COUNTED else counted(count, entity),
        "all": count > SHOWN and visit.url(page, entity.name, field=field.name, value=cell),
        "subtree": is_parent and rows and visit.url(page, entity.name, **{f"is.{UNDER}": key}),
        "add": not (entity.is_certified or field.many) and visit.url("add_record", entity.name, **{field.name: cell}),
    }


def _records(visit: Visit, entity: Entity, field: Field, cell: str) -> tuple[list[str], list[Row], int]:
    # Sorted here: with ORDER BY and LIMIT the planner would walk every key of the location.
    found = sorted(matching(visit.location, entity, filters={field.name: [cell]}).only("key")[: COUNTED + 1], key=str)
    columns = [column for column in entity.listed if column != stored_name(field)]
    return columns, record_rows(visit, entity, found[:SHOWN], columns) if found else [], len(found)


def _golden_records(visit: Visit, entity: Entity, field: Field, cell: str) -> tuple[list[str], list[Row], int]:
    referring = find_golden(visit.location, entity.name, values={field.name: cell}).order_by()[: COUNTED + 1]
    found = sorted(referring, key=lambda golden: golden.pk)[:SHOWN]
    shown = shown_values(Scope.of(visit.location, entity.name), [golden.values for golden in found])
    fields = [each for each in entity.declared if each is not field][:COLUMNS]
    rows: list[Row] = [
        (str(golden.pk), [(values.get(each.name), each) for each in fields])
        for golden, values in zip(found, shown, strict=True)
    ]
    visit.names.load(cell for _, cells in rows for cell in cells)
    return [each.name for each in fields], rows, len(referring)
