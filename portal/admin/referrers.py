"""What refers to a record, for that record's page."""

from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from hub.config.domains import HUB
from hub.lists.filters import UNDER, filtered
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.values.lists import as_cell
from portal.admin.record_values import record_rows, stored_name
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
        entity.is_certified or _referring(visit, entity, field, [_cell(field, key) for key in keys]).exists()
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
    # Sorted here: with ORDER BY and LIMIT the planner would walk every key of the location.
    found = sorted(
        _referring(visit, entity, field, [cell])[: COUNTED + 1], key=attrgetter(visit.listing(entity.name).order)
    )
    listed = map(stored_name, entity.declared[: COLUMNS + 1]) if entity.is_certified else entity.listed
    columns = [column for column in listed if column != stored_name(field)]
    rows, count = record_rows(visit, entity, found[:SHOWN], columns) if found else [], len(found)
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


def _referring(visit: Visit, entity: Entity, field: Field, cells: list[str]) -> QuerySet[Any]:
    listing = visit.listing(entity.name)
    return listing.rows.filter(filtered(listing, {field.name: cells})).only(listing.order)
