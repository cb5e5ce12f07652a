"""SQL for a field's value in each of the forms that mastering translates between.

A contribution holds a cell: canonical text, in which a reference is a key and a list is `a;b`. A golden record holds
the same with ids for keys. An input table joins the list of a typed field by `ITEM_SEPARATOR`.
"""

from collections.abc import Iterable

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration
from hub.db.statements import commas
from hub.golden.shown_ids import key_of_golden
from hub.models import Location
from hub.records.read import owned
from hub.records.references import each_item, keys_of, with_keys
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, ITEM_SEPARATOR, Field

_MOST_PAIRS = 50
"""The most pairs that one call of jsonb_build_object takes."""


def json_object(members: Iterable[tuple[str, Composable]]) -> Composable:
    pairs = [SQL("{}, {}").format(Literal(name), value) for name, value in members]
    calls = (commas(pairs[start : start + _MOST_PAIRS]) for start in range(0, len(pairs) or 1, _MOST_PAIRS))
    return SQL("({})").format(SQL(" || ").join(SQL("jsonb_build_object({})").format(call) for call in calls))


def member(values: Composable, field: Field) -> Composable:
    return SQL("({} ->> {})").format(values, Literal(field.name))


def golden_of_key(location: Location, domain: str, key: Composable) -> Composable:
    return SQL(
        "(SELECT golden_id FROM hub_masteredkey AS held"
        " WHERE held.location_id = {} AND held.domain = {} AND held.key = {} AND is_held)"
    ).format(location.pk, domain, key)


def record_of_key(location: Location, entity: Entity, key: Composable) -> Composable:
    return SQL("(SELECT id FROM {} AS keyed WHERE {} AND keyed.key = {})").format(
        Identifier(entity.table), owned(location, entity, "keyed"), key
    )


def golden_cell(configuration: Configuration, field: Field, values: Composable) -> Composable:
    """A golden record's value as a cell, which names records by their own keys."""
    if not field.target:
        return member(values, field)
    target = configuration.all_entities[field.target]

    def key_of(id: Composable) -> Composable:
        if target.is_mastered:
            return key_of_golden(id)
        if target.is_certified:
            return SQL("('hub:' || {})").format(id)
        return id  # A golden record holds a plain record's key.

    return each_item(field, member(values, field), key_of)


def record_cells(entity: Entity, alias: str, as_of: int | None = None) -> Composable:
    """A row of the entity's table as the attributes of a contribution."""
    attributes = Identifier(alias, "attributes")
    members = [(field.name, _typed_cell(field, alias, as_of)) for field in entity.columns[1:]]
    # A typed field and an attribute may have one name.
    members += [(ATTRIBUTE + field.name, member(attributes, field)) for field in entity.columns[1:]]
    times = (field for field in entity.declared if field.kind == "datetime")
    members += [(field.name, _in_utc(member(attributes, field))) for field in times]
    declared = with_keys(attributes, entity.declared_references, as_of)
    return SQL("jsonb_strip_nulls({} || {})").format(declared, json_object(members))


def _typed_cell(field: Field, alias: str, as_of: int | None) -> Composable:
    value: Composable = Identifier(alias, str(field.column))
    if field.target:
        value = keys_of(field, value, as_of)
    if field.many:
        return SQL("hub_cell({})").format(value)
    if field.kind == "datetime":
        return _in_utc(SQL("to_json({}) #>> '{{}}'").format(value))
    # A float's own text has all its digits, but may have an exponent.
    return SQL("{}::text::numeric::text").format(value) if field.kind == "decimal" else value


def _in_utc(instant: Composable) -> Composable:
    return SQL("replace({}, '+00:00', 'Z')").format(instant)


def as_input(field: Field, cell: Composable) -> Composable:
    """A cell as an input table holds it."""
    if field.many and field.column:
        return SQL("array_to_string(hub_items({}), {})").format(cell, Literal(ITEM_SEPARATOR))
    return cell


def sent_cell(field: Field, alias: str) -> Composable:
    """What a row of an input table holds for the field."""
    return Identifier(alias, field.name) if field.column else member(Identifier(alias, "attributes"), field)


def sent_items(field: Field, sent: Composable) -> Composable:
    """An array of the items in what `sent_cell` gives."""
    if not field.many:
        return SQL("ARRAY[{}]").format(sent)
    if field.column:
        return SQL("string_to_array({}, {})").format(sent, Literal(ITEM_SEPARATOR))
    return SQL("hub_items({})").format(sent)


def joined_items(field: Field, items: Composable) -> Composable:
    """The reverse of `sent_items`."""
    if field.many and not field.column:
        return SQL("hub_cell({})").format(items)
    return SQL("array_to_string({}, {})").format(items, Literal(ITEM_SEPARATOR))
