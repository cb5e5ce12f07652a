"""The keyed upsert that serves every entity: the order of its steps."""

from collections.abc import Mapping
from typing import Protocol

from psycopg.sql import SQL, Composable

from hub.db.statements import execute
from hub.engine import apply, check, referrers, renames, repeats, rules
from hub.engine.defaults import fill_defaults
from hub.engine.effects import Effects
from hub.engine.hierarchy import check_hierarchies
from hub.engine.holds import hold_if_emptied, hold_if_wiped
from hub.engine.hook_calls import HookCalls
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan, make_plan
from hub.engine.references import forget_written, resolve_references
from hub.engine.returning import bring_back
from hub.engine.state import Run, hashed_joins
from hub.schema.entities import Entity

MAX_SPLITS = 24
"""How often a batch may halve rejected rows to find the bad one. After that, a key's rows are rejected together."""


class Writer(Protocol):
    """Changes one entity's records in two steps. A batch runs every `write` before the first `delete`."""

    entity: Entity

    def write(self) -> Effects: ...

    def delete(self) -> Effects: ...


class Upsert:
    """Writes an input table. `tables` has those of the entities that it refers to.

    Nearly every input is written in one round. Landed rows need more rounds if a rename must come between them, or if
    their combined row is rejected.
    """

    def __init__(self, run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> None:
        self.run, self.table, self.tables = run, table, tables
        self.entity = table.entity
        self._splits = 0

    @hashed_joins()
    def write(self) -> Effects:
        run, table = self.run, self.table
        run.progress(f"checking {self.entity.plural}")
        rounds = renames.earlier_rounds(run, table)
        effects = sum((self._write_round(earlier, is_half=False) for earlier in rounds), Effects())
        self._plan, written = self._write(table, is_half=False, follows_others=bool(rounds))
        effects += written + self._write_apart(table)
        renames.gather_renames(run, rounds, table)
        hold_if_wiped(run, table, effects)
        self._deleted_early = effects.counts[self.entity.name].deleted
        return effects

    def delete(self) -> Effects:
        run, entity, effects = self.run, self.entity, Effects()
        if "operation" in self.table.sent:
            with hashed_joins():
                effects += _delete(run, self.table, self._plan, self._leaving) + self._write_apart(self.table)
                hold_if_emptied(run, self.table, self._deleted_early + effects.counts[entity.name].deleted)
        for field in entity.references:
            if field.is_ahead and field.target != entity.name and field.target in self.tables:
                with hashed_joins():
                    effects += referrers.drop_dangling(run, entity, field, "rejected_reference")
        return effects

    def _leaving(self, entity: Entity) -> Composable | None:
        table = self.tables.get(entity.name)
        if table is None or "operation" not in table.sent:
            return None
        stored = check.find_stored(self.run, table, entity, "stored", SQL("incoming.key"))
        return SQL("SELECT stored.id FROM {} AS incoming {} WHERE operation = 'delete'").format(table.name, stored)

    def _write(self, table: InputTable, is_half: bool, follows_others: bool) -> tuple[Plan, Effects]:
        run, name = self.run, self.entity.name
        tables = {**self.tables, name: table} if name in self.tables else self.tables
        repeats.allow_replacing(table)
        resolve_references(run, table, tables)
        if table.repeats == "combine":
            renames.check_renames(run, table)
        effects = repeats.settle_repeats(run, table, tables, is_half)
        if table.repeats != "combine":
            renames.check_renames(run, table)
        fill_defaults(run, table)
        plan, written = _create_and_update(run, table, tables)
        if follows_others or table.is_combined:
            forget_written(table)
        if follows_others:
            # An update of a record that an earlier round created is part of that create.
            updates = execute(SQL("SELECT count(*) FROM {} WHERE operation = 'update'").format(plan.name)).fetchone()[0]
            effects += Effects.counted(name, repeats=updates - written.counts[name].updated)
        return plan, effects + written

    def _write_round(self, table: InputTable, is_half: bool) -> Effects:
        """Write some of the rows, with their deletes, since the next round has to see those."""
        table.catch_up_with(self.table)
        plan, effects = self._write(table, is_half, follows_others=True)
        effects += self._write_apart(table)
        if "operation" in table.sent:
            effects += _delete(self.run, table, plan, self._leaving) + self._write_apart(table)
        self.table.catch_up_with(table)
        return effects

    def _write_apart(self, table: InputTable) -> Effects:
        """Where a combined row was rejected, write its rows in two halves, so that only the bad ones are rejected."""
        if self._splits >= MAX_SPLITS:
            return Effects()
        halves, effects = repeats.take_apart(self.run, table)
        self._splits += bool(halves)
        return sum((self._write_round(half, is_half=True) for half in halves), effects)


def _create_and_update(run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> tuple[Plan, Effects]:
    hooks = HookCalls(run, table.entity, ("create", "update", "move"))
    plan = make_plan(run, table)
    is_edited = hooks.before(plan, table)
    if hooks.rejected or is_edited:
        table.has_errors |= hooks.rejected
        check.drop_rejected(run, table, plan.name, table.name)
    if is_edited:
        execute(SQL("TRUNCATE {}").format(plan.name))
        resolve_references(run, table, tables)
        plan = make_plan(run, table)
    check_hierarchies(run, table, plan)
    if not plan.rows:
        return plan, Effects()
    run.progress(f"applying {table.entity.plural}")
    with hooks.around(plan):
        returned = bring_back(run, table, plan)
        effects = returned + apply.create_records(run, plan) + apply.update_records(run, plan)
    if hooks.rejected:
        _check_written(run, table, plan)
    return plan, effects


def _delete(run: Run, table: InputTable, plan: Plan, leaving: referrers.Leaving) -> Effects:
    entity = table.entity
    if not run.sql("note_absent_deletes", {"entity": entity.name}, plan=plan.name).fetchone()[0]:
        return Effects()
    run.progress(f"deleting {entity.plural}")
    kept = referrers.keep_referred(run, plan, leaving, "error", "still_referred_to")
    table.has_errors |= kept > 0
    hooks = HookCalls(run, entity, ("delete",))
    hooks.before(plan)
    table.has_errors |= hooks.rejected
    check.drop_rejected(run, table, plan.name)
    if hooks.rejected and entity.hierarchies:
        referrers.keep_referred(run, plan, leaving, "error", "still_referred_to")
    with hooks.around(plan):
        effects = referrers.release(run, plan, leaving) + apply.delete_records(run, plan)
    if kept or hooks.rejected:
        _check_written(run, table, plan)
    return effects


def _check_written(run: Run, table: InputTable, plan: Plan) -> None:
    for rule in rules.in_force(table.entity):
        rule.check_written(run, table, plan.name)
