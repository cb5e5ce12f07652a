"""Reads records as users see them, now or as they stood after a batch."""

import json
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

from django.db import connection
from psycopg.sql import SQL, Composable, Identifier, Literal, Placeholder

from hub.db.statements import Statements, commas, execute, rendered
from hub.models import Location
from hub.records.references import keys_of, references_ever, with_keys
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.values.lists import items_of

statements = Statements(__file__)

BOUND_LOCATION = Placeholder("location")
"""Stands for the location in a statement that serves all of them."""
ANY_ID = SQL("IS NOT NULL")


def owned(location: Location | Placeholder, entity: Entity, alias: str) -> Composable:
    """The condition that a row of the entity's table is this location's."""
    scope = {"location_id": location.pk if isinstance(location, Location) else location, **entity.scope}
    return SQL(" AND ").join(SQL("{} = {}").format(Identifier(alias, column), value) for column, value in scope.items())


def has_records(location: Location, entity: Entity) -> bool:
    return bool(execute(_first_record(entity), {"location": location.pk}, prepare=True).rowcount)


@lru_cache(256)
def _first_record(entity: Entity) -> Composable:
    # Ordering by key makes PostgreSQL use the index. Otherwise it may scan other locations' records.
    query = SQL("SELECT FROM {} AS stored WHERE {} ORDER BY {} LIMIT 1").format(
        Identifier(entity.table), owned(BOUND_LOCATION, entity, "stored"), commas(map(Identifier, entity.identity))
    )
    return rendered(query)


def in_scope(entity: Entity) -> Composable:
    """The condition that a row of a shared table is this entity's. Their ids are drawn from one sequence."""
    return SQL("{} = {}").format(Identifier(entity.scope_column), entity.name) if entity.scope_column else SQL("true")


def column_type(entity: Entity, field: Field) -> Composable:
    stored: Any = entity.model._meta.get_field(str(field.column))
    return SQL(stored.db_type(connection))


def among(ids: Sequence[int] | None) -> Composable:
    """What follows `id` in a condition, to choose these ids or, with None, any."""
    return ANY_ID if ids is None else SQL("= ANY ({}::bigint[])").format(Literal(list(ids)))


def states(location: Location, entity: Entity, as_of: int | None = None, ids: Composable = ANY_ID) -> Composable:
    """A SELECT of the entity's rows, in the columns of its table."""
    parts = {"table": Identifier(entity.table), "owned": owned(location, entity, "stored"), "among": ids}
    parts["batch_id"] = SQL("batch_id")
    if ids is not ANY_ID:
        # `IS TRUE` and `+ 0` keep the planner from using the indexes on these columns. With stale statistics it would
        # prefer them to the index on the id.
        parts |= {"owned": SQL("({}) IS TRUE").format(parts["owned"]), "batch_id": SQL("batch_id + 0")}
    if as_of is None:
        return SQL("SELECT * FROM {table} AS stored WHERE {owned} AND id {among}").format(**parts)
    return statements.compose(
        "states", location=Literal(location.pk), entity=Literal(entity.history_name), batch=Literal(as_of), **parts
    )


def document(entity: Entity, alias: str, as_of: int | None = None, **options: Any) -> Composable:
    """The select list of a row's typed fields, by name, and its attributes. References are given as keys.

    The options are those of `with_keys`, and `references` where these are others than the entity declares today.
    """
    values = []
    for field in entity.columns:
        column = Identifier(alias, str(field.column))
        values.append(
            SQL("{} AS {}").format(keys_of(field, column, as_of) if field.target else column, Identifier(field.name))
        )
    attributes: Composable = Identifier(alias, "attributes")
    if references := options.pop("references", entity.declared_references):
        attributes = SQL("jsonb_strip_nulls({}) AS attributes").format(
            with_keys(attributes, references, as_of, **options)
        )
    return commas([*values, attributes])


def documents(
    location: Location, entity: Entity, ids: Sequence[int] | None = None, as_of: int | None = None
) -> Composable:
    """A SELECT of `id`, each typed field and `attributes`, in no order."""
    references = entity.declared_references if as_of is None else references_ever(location, entity)
    # OFFSET 0 has the keys looked up once, not for each column that is taken from `attributes`.
    return SQL("SELECT record.id, {} FROM ({}) AS record {}").format(
        document(entity, "record", as_of, references=references),
        states(location, entity, as_of, among(ids)),
        SQL("OFFSET 0" if references else ""),
    )


def declared_column(field: Field) -> Composable:
    """A declared field of a document as a column: text, or an array of text if it holds many."""
    text = SQL("(attributes ->> {})").format(field.name)
    return SQL("hub_items({})").format(text) if field.many else text


def record_json(location: Location, entity: Entity, ids: Sequence[int]) -> list[dict[str, Any]]:
    """The records as an export has them, in the order of `ids`."""
    query = SQL("SELECT row_to_json(document)::text FROM ({}) AS document").format(documents(location, entity, ids))
    found = {record.pop("id"): record for (text,) in execute(query) for record in [json.loads(text)]}
    return [shown_record(entity, found[id]) for id in ids if id in found]


def shown_record(entity: Entity, stored: dict[str, Any]) -> dict[str, Any]:
    attributes = {name: typed_value(entity.field.get(name), text) for name, text in stored["attributes"].items()}
    record = {}
    for field in entity.main_fields:
        value = stored[field.name] if field.column else attributes.pop(field.name, None)
        record[field.name] = value or [] if field.many else value
    return {**record, "attributes": attributes}


def typed_value(field: Field | None, text: Any) -> Any:
    """A declared field's stored text as JSON has it. Text that a number would not carry exactly stays text."""
    if field is None or field.column or text is None:
        return text
    if field.many and isinstance(text, str):
        return [_typed_item(field, item) for item in items_of(text)]
    return _typed_item(field, text) if isinstance(text, str) else text


def is_typed(field: Field) -> bool:
    """Whether `typed_value` can give anything but the text itself."""
    return field.many or field.kind in ("boolean", "integer", "decimal")


def _typed_item(field: Field, text: str) -> Any:
    if field.kind == "boolean":
        return {"true": True, "false": False}.get(text, text)
    if field.kind in ("integer", "decimal"):
        try:
            number = json.loads(text)
            if type(number) in (int, float) and Decimal(text).is_finite() and Decimal(repr(number)) == Decimal(text):
                return number
        except (ValueError, InvalidOperation):
            pass
    return text
