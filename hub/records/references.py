"""How references are stored, and how they are read as keys again.

A built-in reference has a column of ids. A declared one is an attribute such as `{"site": [12]}`: the target's name,
and sorted ids. That tells it from text, also after its declaration has changed. A reference to a domain holds the ids
of links, so it follows the merges and splits of golden records without being rewritten.
"""

from collections.abc import Callable, Iterable, Sequence

from django.contrib.postgres.fields.array import ArrayField, ArrayOverlap  # type: ignore[attr-defined]
from django.db.models import BigIntegerField, F, Func, Q, Value
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import get_configuration
from hub.db.statements import Statements
from hub.models import ConfigurationVersion, Link, Location, OwnRecord
from hub.schema.entities import BUILT_IN, Entity
from hub.schema.fields import Field

statements = Statements(__file__)

AsOf = int | Composable | None
"""The id of a batch, SQL that gives one, or None for today."""

_TABLES = {entity.name: entity.table for entity in BUILT_IN}


def target_table(field: Field) -> Identifier:
    """The table whose ids a reference holds."""
    return Identifier(_TABLES.get(str(field.target)) or (Link if field.to_domain else OwnRecord)._meta.db_table)


def ids_of(field: Field, alias: str) -> Composable:
    """The ids in a row's reference, as an array. NULL if it has none."""
    if not field.column:
        return ids_in(field, SQL("{} -> {}").format(Identifier(alias, "attributes"), field.name))
    column = Identifier(alias, field.column)
    return column if field.many else SQL("NULLIF(ARRAY[{}], '{{NULL}}')").format(column)


def ids_in(field: Field, attribute: Composable) -> Composable:
    """The ids in the value of a declared reference."""
    return SQL("translate({} ->> {}, '[]', '{{}}')::bigint[]").format(attribute, field.target)


def as_attribute(field: Field, ids: Composable) -> Composable:
    """The value of a declared reference to these ids. NULL if there are none."""
    return SQL("NULLIF(jsonb_build_object({0}, {1}), jsonb_build_object({0}, NULL))").format(field.target, ids)


def with_ids(field: Field, attributes: Composable, ids: Composable) -> Composable:
    """Attributes in which a declared reference has these ids."""
    return SQL("jsonb_strip_nulls({} || jsonb_build_object({}, {}))").format(
        attributes, field.name, as_attribute(field, ids)
    )


def refers_to(field: Field, ids: Sequence[int]) -> Q:
    """The records whose reference has one of these ids."""
    if field.column:
        return Q(**{f"{field.column}__{'overlap' if field.many else 'in'}": ids})
    if len(ids) == 1:
        return Q(attributes__contains={field.name: {field.target: list(ids)}})
    stored = Func(
        F("attributes"),
        Value(field.name),
        Value(field.target),
        template="translate(jsonb_extract_path_text(%(expressions)s), '[]', '{}')::bigint[]",
        output_field=ArrayField(BigIntegerField()),
    )
    return Q(ArrayOverlap(stored, list(ids)))


def key_of(field: Field, id: Composable, as_of: AsOf = None, by_link: bool = False) -> Composable:
    """The key that an id stands for. For a golden record that is `hub:ID`, or `by_link` it is `PUBLISHER:KEY`."""
    batch = as_of if isinstance(as_of, Composable) else Literal(as_of)
    if field.to_domain and by_link:
        return SQL("(SELECT publisher || ':' || key FROM hub_link AS target WHERE target.id = {})").format(id)
    if field.to_domain:
        return statements.compose("golden_of_link", id=id, batch=batch)
    key = SQL("(SELECT key FROM {} AS target WHERE target.id = {})").format(target_table(field), id)
    if as_of is None:
        return key
    return statements.compose("key_as_of", id=id, entity=Literal(field.target), batch=batch, key=key)


def keys_of(field: Field, ids: Composable, as_of: AsOf = None) -> Composable:
    """The key, or sorted keys, that the column of a built-in reference stands for."""
    if not field.many:
        return key_of(field, ids, as_of)
    return SQL(
        "(SELECT array_agg(key ORDER BY key) FROM (SELECT {} AS key FROM unnest({}) AS listed (id) OFFSET 0) AS named)"
    ).format(key_of(field, SQL("listed.id"), as_of), ids)


def with_keys(
    values: Composable,
    fields: Iterable[Field],
    as_of: AsOf = None,
    *,
    prefix: str = "",
    by_link: bool = False,
    in_batch: bool = False,
) -> Composable:
    """A JSON object in which these declared references have keys in place of ids, as a cell would hold them.

    `prefix` stands before each name in the object. `in_batch` also finds the records that are about to be written.
    """

    def key(field: Field, id: Composable) -> Composable:
        stored = key_of(field, id, as_of, by_link)
        if in_batch and field.is_ahead:
            return SQL("coalesce({}, (SELECT key FROM {} AS drawn WHERE drawn.id = {}))").format(
                stored, drawn_table(str(field.target)), id
            )
        return stored

    layers = [values]
    for field in fields:
        name = Literal(prefix + field.name)
        attribute = SQL("{} -> {}").format(values, name)
        if field.many:
            listed = key(field, SQL("listed.id"))
            cell = statements.compose("cell_of_keys", key=listed, ids=ids_in(field, attribute))
        else:
            cell = key(field, SQL("({} -> {} ->> 0)::bigint").format(attribute, field.target))
        layers.append(
            SQL("CASE WHEN {} -> {} IS NULL THEN '{{}}' ELSE jsonb_build_object({}, {}) END").format(
                attribute, field.target, name, cell
            )
        )
    return SQL("({})").format(SQL(" || ").join(layers)) if layers[1:] else values


def each_item(field: Field, cell: Composable, convert: Callable[[Composable], Composable]) -> Composable:
    """The cell with each of its items converted. An item that converts to NULL is left out."""
    if not field.many:
        return convert(cell)
    return SQL(
        'hub_cell(ARRAY(SELECT DISTINCT item FROM (SELECT ({})::text COLLATE "C" AS item'
        " FROM unnest(hub_items({})) AS listed OFFSET 0) AS items WHERE item IS NOT NULL ORDER BY item))"
    ).format(convert(SQL("listed")), cell)


def golden_referrers(location: Location, target: Entity, entities: Iterable[Entity]) -> list[tuple[Entity, Composable]]:
    """For each reference of a domain to a plain entity, a SELECT of the referrer's `key` and of `target_key`.

    A mastered entity counts for its lists only. Its single references are guarded in its own table.
    """
    found = []
    for entity in entities:
        for field in entity.input.declared if entity.input.is_certified else ():
            if field.target == target.name and not field.to_domain and (entity.is_certified or field.many):
                cell = SQL('"values" ->> {}').format(field.name)
                keys = SQL("unnest(hub_items({}))").format(cell) if field.many else cell
                names = {"location": Literal(location.pk), "domain": Literal(entity.name)}
                found.append((entity, statements.compose("golden_referrers", keys=keys, **names)))
    return found


def drawn_table(entity: str) -> Identifier:
    """A batch's temporary table of the keys and ids of records that are referred to before they are written."""
    return Identifier(f"batch_drawn_{entity}")


def references_ever(location: Location, entity: Entity) -> list[Field]:
    """Each reference that any version of the configuration has declared. History and undo can hold its ids."""
    if entity.is_certified:
        return []
    versions = ConfigurationVersion.objects.of(location).filter(text__contains="reference").order_by("version")
    found: dict[tuple[str, str | None], Field] = {}
    for version in versions.values_list("version", flat=True):
        earlier = get_configuration(location, version).all_entities.get(entity.name)
        for field in earlier.declared_references if earlier else ():
            known = found.get((field.name, field.target))
            found[field.name, field.target] = known if known and known.many else field
    return list(found.values())
