"""A change as users see it: the record's key, the operation, and its fields before and after."""

import json
from collections.abc import Sequence
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, commas
from hub.models import Batch
from hub.records.read import ANY_ID, among, document, states, typed_value
from hub.records.references import AsOf, keys_of, references_ever, with_keys
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field, shown_name

statements = Statements(__file__)

BOOKKEEPING = ("created_batch_id", "publisher")


def recorded_changes(batch: Batch, entity: Entity) -> Composable:
    """A SELECT of the changes that have a row of history, for a batch that is still in its transaction."""
    references = references_ever(batch.location, entity)
    restored = _restored(batch, entity, references, None, ANY_ID)
    return SQL(" UNION ALL ").join([restored, _changed(batch, entity, references, ANY_ID)])


def changes_of(batch: Batch, entity: Entity, ids: Sequence[int]) -> Composable:
    """A SELECT of what an applied batch did to these records, in the order of their ids."""
    chosen, references = among(ids), references_ever(batch.location, entity)
    created = _appeared(
        batch, entity, references, batch.pk, chosen, SQL("created_batch_id = {}").format(Literal(batch.pk))
    )
    queries = [
        created,
        _restored(batch, entity, references, batch.pk, chosen),
        _changed(batch, entity, references, chosen),
    ]
    return SQL("{} ORDER BY id").format(SQL(" UNION ALL ").join(queries))


def _restored(batch: Batch, entity: Entity, references: list[Field], as_of: int | None, ids: Composable) -> Composable:
    restored = SQL(
        "= ANY (ARRAY(SELECT record_id FROM hub_change"
        " WHERE batch_id = {} AND entity = {} AND operation = 'restore' AND record_id {}))"
    ).format(Literal(batch.pk), Literal(entity.history_name), ids)
    return _appeared(batch, entity, references, as_of, restored, SQL("true"))


def _appeared(
    batch: Batch, entity: Entity, references: list[Field], as_of: int | None, ids: Composable, condition: Composable
) -> Composable:
    return statements.compose(
        "created_records",
        entity=Literal(entity.history_name),
        document=document(entity, "record", as_of, references=references, by_link=True),
        states=states(batch.location, entity, as_of, ids),
        condition=condition,
    )


def _changed(batch: Batch, entity: Entity, references: list[Field], ids: Composable) -> Composable:
    types = {"created_batch_id": "bigint"} | {
        field.column: "float8" for field in entity.columns if field.kind == "decimal"
    }
    number = SQL("{0}, (change.before ->> {0})::{1}")
    return statements.compose(
        "changed_records",
        batch=Literal(batch.pk),
        entity=Literal(entity.history_name),
        among=ids,
        numbers=commas(number.format(column, SQL(type)) for column, type in types.items()),
        before=with_named_targets(entity, references, Identifier("change", "before"), batch.pk - 1),
        after=with_named_targets(entity, references, Identifier("change", "after"), batch.pk),
    )


def with_named_targets(entity: Entity, references: list[Field], values: Composable, as_of: AsOf) -> Composable:
    """One side of a change, with the keys that its references had after that batch in place of ids."""
    layers = [with_keys(values, references, as_of, prefix=ATTRIBUTE, by_link=True)]
    for field in (field for field in entity.references if field.column):
        column = Literal(field.column)
        template = "translate({} ->> {}, '[]', '{{}}')::bigint[]" if field.many else "({} ->> {})::bigint"
        keys = keys_of(field, SQL(template).format(values, column), as_of)
        layers.append(
            SQL("CASE WHEN {0} ? {1} THEN jsonb_build_object({1}, {2}) ELSE '{{}}' END").format(values, column, keys)
        )
    return SQL(" || ").join(layers)


def shown_change(
    entity: Entity, key: str, operation: str, publisher: str | None, before: str | None, after: str | None
) -> dict[str, Any]:
    """An update shows the fields that changed; a create or delete shows those with a value."""
    is_whole = operation in ("create", "delete")
    return {
        "entity": entity.name,
        "key": key,
        "operation": operation,
        "publisher": publisher,
        "before": None if before is None else _shown_values(entity, json.loads(before), is_whole),
        "after": None if after is None else _shown_values(entity, json.loads(after), is_whole),
    }


def _shown_values(entity: Entity, values: dict[str, Any], is_whole: bool) -> dict[str, Any]:
    values |= {ATTRIBUTE + name: value for name, value in values.pop("attributes", {}).items()}
    named = {
        shown_name(entity.named(name), entity.field): value
        for name, value in values.items()
        if name not in BOOKKEEPING and not (is_whole and value is None)
    }
    ordered = [*(name for name in entity.field if name in named), *sorted(named.keys() - entity.field.keys())]
    return {name: typed_value(entity.field.get(name), named[name]) for name in ordered}
