"""Writes a plan to the records, with its history."""

from collections.abc import Sequence
from functools import lru_cache

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import BOOKKEEPING
from hub.db.statements import commas, execute, planner, rendered
from hub.engine.effects import Effects, FieldChanges
from hub.engine.plan import Plan
from hub.engine.state import Run, statements
from hub.records.references import drawn_table
from hub.schema.entities import Entity
from hub.schema.fields import Field


def _planned(plan: Plan, operation: str) -> Composable:
    return SQL("SELECT * FROM {} WHERE operation = {}").format(plan.name, Literal(operation))


def _insertion(plan: Plan) -> dict[str, Composable]:
    names = [*(str(field.column) for field in plan.entity.columns), "attributes"]
    scope = plan.entity.scope
    return {
        "plan": plan.name,
        "table": Identifier(plan.entity.table),
        "columns": commas(map(Identifier, [*names, *scope])),
        "values": commas([*map(Identifier, names), *map(Literal, scope.values())]),
    }


def create_records(run: Run, plan: Plan) -> Effects:
    entity = plan.entity
    if not plan.may_create:
        return Effects()
    if plan.first_drawn_id is None:
        first_id = next_id(entity)
        return created(entity, first_id, run.sql("create_records", {}, plan.is_prepared, **_insertion(plan)).rowcount)
    given = {"sequence": entity.id_sequence}
    inserted = run.sql("create_drawn_records", given, drawn=drawn_table(entity.name), **_insertion(plan))
    return created(entity, plan.first_drawn_id, inserted.rowcount)


def next_id(entity: Entity) -> int:
    """Draw an id that no record gets. Two of these enclose the ids of the records that are inserted between them."""
    return int(execute("SELECT nextval(%(sequence)s)", {"sequence": entity.id_sequence}, prepare=True).fetchone()[0])


def created(entity: Entity, first_id: int, count: int) -> Effects:
    """The effects of inserting `count` records, all with ids above `first_id`."""
    effects = _written(entity, created=count)
    if count:
        effects.created_ids[entity.history_name] = (first_id, next_id(entity))
    return effects


def _written(entity: Entity, **counts: int) -> Effects:
    written = {entity.history_name} if any(counts.values()) else set()
    return Effects.counted(entity.name, **counts) + Effects(written=written)


def restore_records(run: Run, plan: Plan) -> Effects:
    """Bring deleted records back under their ids. The plan names the batch that first created each."""
    restored = run.sql("restore_records", {"entity": plan.entity.history_name}, **_insertion(plan)).rowcount
    return _written(plan.entity, created=restored)


def update_records(run: Run, plan: Plan) -> Effects:
    entity = plan.entity
    if not plan.may_update:
        return Effects()
    updated, effects = _update(run, entity, _planned(plan, "update"), plan.fields, True, plan.is_prepared)
    changes = effects.field_changes.get(entity.name, {})
    moved = changes[entity.moved_by].changed if entity.moved_by in changes else 0
    return effects + Effects.counted(entity.name, updated=updated, moved=moved)


def update_fields(run: Run, entity: Entity, rows: Composable, fields: Sequence[Field]) -> tuple[int, Effects]:
    """Set typed fields of records that the input has no rows for. The report's counts leave these out.

    `rows` selects `id` and the fields' columns. Gives the number of records that differed.
    """
    rows = SQL("SELECT *, NULL AS publisher, NULL::bigint AS fingerprint FROM ({}) AS side_effect").format(rows)
    return _update(run, entity, rows, fields, False)


def update_attributes(run: Run, entity: Entity, rows: Composable) -> Effects:
    """`rows` selects `id`, `publisher`, `fingerprint` and each record's whole `attributes`."""
    return _update(run, entity, rows, [], True)[1]


def _update(
    run: Run, entity: Entity, rows: Composable, fields: Sequence[Field], attributes: bool, prepare: bool = False
) -> tuple[int, Effects]:
    # ON CONFLICT slows a large insert, so it is used only where a record may have a change already.
    has_history = prepare or run.sql("has_history", {"entity": entity.history_name}).rowcount
    summary = run.sql(
        "update_records",
        {"entity": entity.history_name},
        prepare,
        table=Identifier(entity.table),
        rows=rows,
        **_update_parts(tuple(fields), attributes),
        on_conflict=statements.compose("merge_change") if has_history else SQL(""),
    ).fetchall()
    if not summary:
        return 0, Effects()
    changes = {entity.named(name): FieldChanges(changed, cleared) for name, changed, cleared, _ in summary}
    return summary[0][3], Effects(field_changes={entity.name: changes}, written={entity.history_name})


@lru_cache(256)
def _update_parts(fields: tuple[Field, ...], attributes: bool) -> dict[str, Composable]:
    columns = [*(str(field.column) for field in fields), *(["attributes"] if attributes else [])]

    def changed_values(side: str) -> Composable:
        pieces: list[Composable] = [
            SQL("CASE WHEN {} IS DISTINCT FROM {} THEN jsonb_build_object({}, {}) ELSE '{{}}' END").format(
                *(Identifier(alias, str(field.column)) for alias in ("stored", "planned")),
                Literal(field.column),
                Identifier(side, str(field.column)),
            )
            for field in fields
        ]
        if attributes:
            pieces.append(statements.compose("changed_attributes", side=Identifier(side)))
        return SQL(" || ").join(pieces)

    parts = {
        "before": changed_values("stored"),
        "after": changed_values("planned"),
        "stored": commas(Identifier("stored", column) for column in columns),
        "planned": commas(Identifier("planned", column) for column in columns),
        "assignments": commas(SQL("{0} = differing.{0}").format(Identifier(column)) for column in columns),
    }
    return {name: rendered(part) for name, part in parts.items()}


def delete_records(run: Run, plan: Plan) -> Effects:
    """Delete the planned records. Call `referrers.release` first, which takes them off other records' lists."""
    entity = plan.entity
    history = {"entity": entity.history_name}
    on_conflict = statements.compose("merge_delete") if run.sql("has_history", history).rowcount else SQL("")
    parts = {"table": Identifier(entity.table), "plan": plan.name, "columns": _columns_as_object(entity)}
    # The planner cannot know how long a span of ids is, and must not read the whole table for each.
    with planner(enable_seqscan=False):
        deleted = run.sql("delete_records", history, on_conflict=on_conflict, **parts).rowcount
    return _written(entity, deleted=deleted)


def _columns_as_object(entity: Entity) -> Composable:
    """A record's columns as a delete keeps them. Numbers become text: an object of texts is built thrice as fast."""
    typed = [str(field.column) for field in entity.columns if field.many or field.target or field.kind == "datetime"]
    texts = {*BOOKKEEPING, *(str(field.column) for field in entity.columns)}.difference(typed)
    # In the order in which jsonb keeps its names, which spares it a sort for each record.
    names = sorted(texts, key=lambda name: (len(name), name))
    values = commas(SQL("{}::text").format(Identifier(name)) for name in names)
    built = SQL("jsonb_object({}::text[], ARRAY[{}])").format(Literal(names), values)
    others = commas(SQL("{}, {}").format(Literal(name), Identifier(name)) for name in typed)
    return SQL("{} || jsonb_build_object({})").format(built, others) if typed else built
