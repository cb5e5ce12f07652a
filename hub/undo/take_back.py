"""Plans the reverse of a batch from its history, and applies that with the engine's own steps."""

from collections.abc import Iterator
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.conversion.input import convert_restored
from hub.db.statements import Statements, commas
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.hook_calls import HookCalls
from hub.engine.outcome import CONFLICT
from hub.engine.plan import Plan
from hub.engine.state import Run, hashed_joins
from hub.models import Batch
from hub.records.read import in_scope, owned, states
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


def reversals(run: Run, undone: Batch) -> list["Reversal"]:
    """Of a mastered entity, the contributions are taken back, and the records follow from them."""
    touched = undone.counts.keys() | undone.field_changes.keys()
    entities = [entity.input for entity in run.configuration.all_entities.values() if entity.name in touched]
    return [Reversal(run, undone, entity, f"batch_undo_{number}") for number, entity in enumerate(entities)]


class Reversal:
    """Of one entity's records."""

    def __init__(self, run: Run, undone: Batch, entity: Entity, label: str) -> None:
        self.run = run
        self.undone = undone
        self.entity = entity
        self.label = label
        self.recorded = undone.changes.filter(entity=entity.history_name).count()

    @hashed_joins()
    def write(self) -> Effects:
        reverted = self._restore_and_revert()
        return reverted + convert_restored(self.run, self.undone, reverted)

    def _restore_and_revert(self) -> Effects:
        entity, name = self.entity, Identifier(self.label)
        counted = Effects.counted(entity.name, rows=self.recorded)
        if not self.recorded:
            return counted
        self.run.progress(f"taking back {entity.plural}")
        columns = [Identifier("record", str(field.column)) for field in entity.columns]
        parts = {"plan": name, "values": Identifier(f"{self.label}_values"), "columns": commas(columns)}
        self._run("earlier_values", **parts, **self._checks_of_values())
        self._run("plan_updates", **parts)
        self._run("plan_restores", **parts, **self._checks_of_records())
        for first, second, broken, cause in self._pairs():
            pair = {"first": Identifier(str(first.column)), "second": Identifier(str(second.column))}
            self._run("keep_pair", plan=name, broken=broken, field=Literal(second.name), cause=Literal(cause), **pair)
        plan = Plan(entity, name, self.recorded, list(entity.columns))
        with self._hooks(plan, "create", "update", "move").around(plan):
            return counted + apply.restore_records(self.run, plan) + apply.update_records(self.run, plan)

    @hashed_joins()
    def delete(self) -> Effects:
        """Delete the records that the batch created."""
        first, last = self.undone.created_ids.get(self.entity.history_name, (0, 0))
        restores = self.undone.changes.filter(entity=self.entity.history_name, operation="restore")
        restored = restores.count() if self.recorded else 0
        if not (last or restored):
            return Effects()
        self.run.progress(f"deleting {self.entity.plural}")
        name = Identifier(f"{self.label}_deletes")
        among = {"first": Literal(first), "last": Literal(last), "in_scope": in_scope(self.entity)}
        created = self._run("plan_deletes", plan=name, **among).rowcount
        # Restored records have a row of history, so they are counted already.
        counted = Effects.counted(self.entity.name, rows=max(created - restored, 0))
        self._run("keep_changed", plan=name)
        plan = Plan(self.entity, name, created, [])
        apply.keep_referred(self.run, plan, "warning", CONFLICT, lists_too=True)
        with self._hooks(plan, "delete").around(plan):
            return counted + apply.delete_records(self.run, plan)

    def _hooks(self, plan: Plan, *operations: Any) -> HookCalls:
        """A before-hook may veto a record. Its edits are left out, as an undo writes only earlier values."""
        hooks = HookCalls(self.run, self.entity, operations)
        hooks.before(plan, level="warning")
        if hooks.rejected:
            self._run("drop_vetoed", plan=plan.name)
        return hooks

    def _run(self, name: str, **parts: Composable) -> Any:
        values = {**self.run.values, "undone": self.undone.pk, "entity": self.entity.name, "conflict": CONFLICT}
        values["history"] = self.entity.history_name
        publisher = SQL("stored.publisher" if self.entity.keyed_by_publisher else "NULL::text")
        table = Identifier(self.entity.table)
        return statements.run(name, values, table=table, faults=self.run.faults, publisher=publisher, **parts)

    def _holder(self, key: str, publisher: str) -> Composable:
        """Whether a record has this key now."""
        same_publisher = SQL(f"holder.publisher = {publisher}" if self.entity.keyed_by_publisher else "true")
        return SQL("(SELECT true FROM {} AS holder WHERE {} AND holder.key = {} AND {})").format(
            Identifier(self.entity.table), owned(self.run.location, self.entity, "holder"), SQL(key), same_publisher
        )

    def _existing(self, field: Field, ids: Composable) -> Composable:
        """A reference's ids, without those of records that are gone."""
        target = Identifier(self.run.configuration.all_entities[str(field.target)].table)
        if not field.many:
            return SQL("(SELECT id FROM {} AS target WHERE target.id = {})").format(target, ids)
        return SQL("(SELECT array_agg(id ORDER BY id) FROM {} AS target WHERE target.id = ANY ({}))").format(
            target, ids
        )

    def _checks_of_values(self) -> dict[str, Composable]:
        cases = []
        for field in self.entity.references:
            ids = "translate(value #>> '{}', '[]', '{}')::bigint[]" if field.many else "(value #>> '{}')::bigint"
            existing = self._existing(field, SQL(ids))
            cases.append(
                SQL("WHEN item = {} THEN coalesce(to_jsonb({}), 'null')").format(Literal(field.column), existing)
            )
        named = {str(field.column): field.name for field in self.entity.columns}
        return {
            "possible": SQL("CASE WHEN false THEN NULL {} ELSE value END").format(SQL(" ").join(cases)),
            "is_taken": self._holder("value #>> '{}'", "stored.publisher"),
            "required": Literal([field.column for field in self.entity.columns if field.required]),
            "fields": SQL("jsonb_object({}::text[], {}::text[])").format(
                Literal(list(named)), Literal(list(named.values()))
            ),
        }

    def _checks_of_records(self) -> dict[str, Composable]:
        values: list[Composable] = []
        needed: list[Composable] = [SQL("false")]
        lost: list[Composable] = [SQL("false")]
        for field in self.entity.columns:
            column = Identifier("record", str(field.column))
            value = self._existing(field, column) if field.target else column
            values.append(SQL("{} AS {}").format(value, Identifier(str(field.column))))
            if field.target:
                differs = SQL("{} IS DISTINCT FROM {}").format(Identifier("possible", str(field.column)), column)
                (needed if field.required else lost).append(differs)
        return {
            "possible": commas(values),
            "is_taken": self._holder("record.key", "record.publisher"),
            "lacks_site": SQL(" OR ").join(needed),
            "loses_references": SQL(" OR ").join(lost),
        }

    def _pairs(self) -> Iterator[tuple[Field, Field, Composable, str]]:
        """Fields that must agree, where one may get its earlier value while the other keeps a later one."""
        field = self.entity.field
        if self.entity.in_order:
            first, second = (field[name] for name in self.entity.in_order)
            broken: Composable = SQL("{} < {}").format(
                *(Identifier("planned", str(each.column)) for each in (second, first))
            )
            yield first, second, broken, f"its {second.name} would be before its {first.name}"
        if self.entity.belongs_to and self.entity.at_same_site:
            broken = statements.compose("mixes_sites", states=states(self.run.location, self.entity, self.undone.pk))
            site, listed = field[self.entity.belongs_to], field[self.entity.at_same_site]
            yield site, listed, broken, f"it would have {listed.name} of another site"
