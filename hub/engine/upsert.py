"""The keyed upsert that serves every entity: the order of its steps."""

from collections.abc import Mapping
from typing import Protocol

from psycopg.sql import SQL, Composable

from hub.db.statements import execute
from hub.engine import apply, check, referrers
from hub.engine.effects import Effects
from hub.engine.hierarchy import check_hierarchies
from hub.engine.holds import hold_if_emptied, hold_if_wiped
from hub.engine.hook_calls import HookCalls
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan, make_plan
from hub.engine.references import resolve_references
from hub.engine.returning import bring_back
from hub.engine.state import Run, hashed_joins
from hub.schema.entities import Entity


class Writer(Protocol):
    """Changes one entity's records in two steps. A batch runs every `write` before the first `delete`."""

    entity: Entity

    def write(self) -> Effects: ...

    def delete(self) -> Effects: ...


class Upsert:
    """Writes an input table. `tables` has those of the entities that it refers to."""

    def __init__(self, run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> None:
        self.run, self.table, self.tables = run, table, tables
        self.entity = table.entity

    @hashed_joins()
    def write(self) -> Effects:
        self._plan, effects = _upsert(self.run, self.table, self.tables)
        hold_if_wiped(self.run, self.table, effects)
        return effects

    @hashed_joins()
    def delete(self) -> Effects:
        run, entity, effects = self.run, self.entity, Effects()
        if "operation" in self.table.sent:
            effects += _delete(run, self.table, self._plan, self._leaving)
            hold_if_emptied(run, self.table, effects.counts[entity.name].deleted)
        for field in entity.references:
            if field.is_ahead and field.target != entity.name and field.target in self.tables:
                effects += referrers.drop_dangling(run, entity, field, "rejected_reference")
        return effects

    def _leaving(self, entity: Entity) -> Composable | None:
        table = self.tables.get(entity.name)
        if table is None or "operation" not in table.sent:
            return None
        stored = check.find_stored(self.run, table, entity, "stored", SQL("incoming.key"))
        return SQL("SELECT stored.id FROM {} AS incoming {} WHERE operation = 'delete'").format(table.name, stored)


def _upsert(run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> tuple[Plan, Effects]:
    run.progress(f"checking {table.entity.plural}")
    resolve_references(run, table, tables)
    repeats = check.settle_repeats(run, table)
    check.check_renames(run, table)
    plan, effects = _create_and_update(run, table, tables, "plan")
    for rows in check.rounds_apart(run, table):
        resolve_references(run, table, tables)
        of_round, applied = _create_and_update(run, table, tables, "round")
        execute(SQL("DROP TABLE {}").format(of_round.name))
        repeats, effects = repeats - rows, effects + applied
    return plan, effects + Effects.counted(table.entity.name, repeats=repeats)


def _create_and_update(
    run: Run, table: InputTable, tables: Mapping[str, InputTable], label: str
) -> tuple[Plan, Effects]:
    hooks = HookCalls(run, table.entity, ("create", "update", "move"))
    plan = make_plan(run, table, label)
    is_edited = hooks.before(plan, table)
    if hooks.rejected or is_edited:
        table.has_errors |= hooks.rejected
        check.drop_rejected(run, table, plan.name, table.name)
    if is_edited:
        execute(SQL("DROP TABLE {}").format(plan.name))
        resolve_references(run, table, tables)
        plan = make_plan(run, table, label)
    check_hierarchies(run, table, plan)
    if not plan.rows:
        return plan, Effects()
    run.progress(f"applying {table.entity.plural}")
    with hooks.around(plan):
        returned = bring_back(run, table, plan)
        return plan, returned + apply.create_records(run, plan) + apply.update_records(run, plan)


def _delete(run: Run, table: InputTable, plan: Plan, leaving: referrers.Leaving) -> Effects:
    entity = table.entity
    if not run.sql("note_absent_deletes", {"entity": entity.name}, plan=plan.name).fetchone()[0]:
        return Effects()
    run.progress(f"deleting {entity.plural}")
    table.has_errors |= referrers.keep_referred(run, plan, leaving, "error", "still_referred_to") > 0
    hooks = HookCalls(run, entity, ("delete",))
    hooks.before(plan)
    table.has_errors |= hooks.rejected
    check.drop_rejected(run, table, plan.name)
    if hooks.rejected and entity.hierarchies:
        referrers.keep_referred(run, plan, leaving, "error", "still_referred_to")
    with hooks.around(plan):
        return referrers.release(run, plan, leaving) + apply.delete_records(run, plan)
