"""What users call a golden record: its id or, if it is a mastered record, its key. SQL has `hub_shown_id`."""

from collections.abc import Iterable, Mapping, Sequence

from psycopg.sql import SQL, Composable

from hub.golden.scope import Scope
from hub.models import MasteredKey
from hub.records.references import each_item
from hub.schema.entities import Entity
from hub.schema.values.lists import as_cell, items_of


def shown_ids(golden_ids: Iterable[int | None]) -> dict[int, str]:
    ids = [id for id in golden_ids if id]
    return {id: str(id) for id in ids} | dict(MasteredKey.unscoped.filter(pk__in=ids).values_list("pk", "key"))


def shown_id(golden_id: int) -> str:
    return shown_ids([golden_id])[golden_id]


def shown_values(scope: Scope, stored: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """The values of golden records or links, in which each reference to a mastered record has that record's key."""
    shown = [dict(values) for values in stored]
    for field in (field for field in scope.entity.declared if field.to_mastered):
        referring = [values for values in shown if values.get(field.name)]
        ids = {id for values in referring for id in items_of(values[field.name]) if id.isdecimal()}
        held = MasteredKey.objects.of(scope.location).filter(domain=field.target, pk__in=ids)
        key_of = {str(id): key for id, key in held.values_list("pk", "key")}
        for values in referring:
            keys = sorted(key_of.get(id, id) for id in items_of(values[field.name]))
            values[field.name] = as_cell(keys) if field.many else keys[0]
    return shown


def key_of_golden(golden_id: Composable) -> Composable:
    return SQL("(SELECT key FROM hub_masteredkey WHERE golden_id = ({})::bigint)").format(golden_id)


def as_shown(entity: Entity, values: Composable) -> Composable:
    """The same as `shown_values`, as an SQL expression."""
    keys = (
        SQL("jsonb_strip_nulls(jsonb_build_object({}, {}))").format(
            field.name, each_item(field, SQL("({} ->> {})").format(values, field.name), key_of_golden)
        )
        for field in entity.declared
        if field.to_mastered
    )
    return SQL("({})").format(SQL(" || ").join([values, *keys]))
