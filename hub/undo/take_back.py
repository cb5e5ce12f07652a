"""Plans the reverse of a batch from its history, and applies that with the engine's own steps."""

from collections.abc import Iterator
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import BOOKKEEPING
from hub.conversion.input import convert_restored
from hub.db.statements import Statements, commas
from hub.engine import apply, moves, referrers
from hub.engine.effects import Effects
from hub.engine.hierarchy import next_circles, report_circles
from hub.engine.hook_calls import HookCalls
from hub.engine.outcome import CONFLICT
from hub.engine.plan import Plan
from hub.engine.references import ensure_drawn_table
from hub.engine.state import Run, hashed_joins
from hub.errors import WrongState
from hub.models import Batch
from hub.records.checked import StoredRecords
from hub.records.read import in_scope, owned, states
from hub.records.references import as_attribute, ids_in, target_table
from hub.schema.checks import FLAGGED
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.undo.conversions import LaterConversions

statements = Statements(__file__)


def reversals(run: Run, undone: Batch) -> list["Reversal"]:
    """One for each entity that the batch touched. A mastered entity's records follow from its contributions."""
    touched = undone.counts.keys() | undone.field_changes.keys()
    entities = [entity.input for entity in run.configuration.all_entities.values() if entity.name in touched]
    return [Reversal(run, undone, entity, f"batch_undo_{number}") for number, entity in enumerate(entities)]


class Reversal:
    """Takes back what a batch did to the records of one entity."""

    def __init__(self, run: Run, undone: Batch, entity: Entity, label: str) -> None:
        self.run = run
        self.undone = undone
        self.entity = entity
        self.label = label
        self.recorded = undone.changes.filter(entity=entity.history_name).count()
        self.conversions = LaterConversions(run, undone, entity)
        self._parked: list[int] = []

    @hashed_joins()
    def write(self) -> Effects:
        effects = self.conversions.revert(Identifier(f"{self.label}_unconverted")) + self._restore_and_revert()
        effects += convert_restored(self.run, self.undone, effects)
        self.conversions.tidy_history()
        if effects.written:
            effects += moves.take_strays_off_lists(self.run, self.entity, effects.touched(self.run.batch, self.entity))
        return effects

    def _restore_and_revert(self) -> Effects:
        entity, name = self.entity, Identifier(self.label)
        counted = Effects.counted(entity.name, rows=self.recorded)
        if not self.recorded:
            return counted
        self.run.progress(f"taking back {entity.plural}")
        columns = [Identifier("record", str(field.column)) for field in entity.columns]
        parts = {"plan": name, "values": Identifier(f"{self.label}_values"), "columns": commas(columns)}
        self._park_keys()
        self._run("earlier_values", **parts, **self._checks_of_values())
        self._run("plan_updates", **parts)
        self._run("plan_restores", **parts, **self._checks_of_records())
        for first, second, broken, cause in self._pairs():
            pair = {"first": Identifier(str(first.column)), "second": Identifier(str(second.column))}
            self._run("keep_pair", plan=name, broken=broken, field=Literal(second.name), cause=Literal(cause), **pair)
        for referrer, field in moves.listed_at_same_site(self.run, entity) if not entity.is_certified else ():
            column = {"column": Identifier(str(field.column)), "column_name": Literal(field.column)}
            self._run(
                "keep_moved", plan=name, referrers=Identifier(referrer.table), referrer=Literal(referrer.name), **column
            )
        plan = Plan(entity, name, self.recorded, list(entity.columns))
        if entity.hierarchies and entity.references:
            self._run("note_restored", plan=name, drawn=ensure_drawn_table(entity.name))
        hooks = self._hooks(plan, "create", "update", "move")
        self._keep_out_of_circles(plan)
        with hooks.around(plan):
            return counted + apply.restore_records(self.run, plan) + apply.update_records(self.run, plan)

    @hashed_joins()
    def delete(self) -> Effects:
        run, entity, effects = self.run, self.entity, self._delete_created()
        self._check_parked()
        # These references were written before their targets, so only now is it known which targets came back.
        for field in entity.references:
            if field.is_ahead and field.target != entity.name:
                effects += referrers.drop_dangling(run, entity, field, CONFLICT)
            elif field.is_ahead and self.recorded:
                touched = SQL("referrer.id = ANY (ARRAY(SELECT id FROM {}))").format(Identifier(self.label))
                effects += referrers.drop_dangling(run, entity, field, CONFLICT, touched)
        self._flag_failing()
        return effects

    def _flag_failing(self) -> None:
        """Earlier values come back unchecked, and may clash with later ones. Certification flags a domain's."""
        run, entity = self.run, self.entity
        if entity.is_certified or not (entity.checks and self.recorded):
            return
        written = SQL("SELECT record_id FROM hub_change WHERE batch_id = {} AND entity = {}")
        failures = StoredRecords(run.location, entity).failures(
            entity.checks, written.format(run.batch.pk, entity.history_name)
        )
        for check, count in failures["check"].value_counts().sort("check").rows():
            message = (
                f"After this undo, the check '{check}' fails for {count:,} of the {entity.plural} that it changed."
            )
            run.note("warning", FLAGGED, f"{message} The quality report lists them.", entity=entity.name)

    def _keep_out_of_circles(self, plan: Plan) -> None:
        """Leave a record as it is if later work has put its earlier parent below it."""
        while closed := next_circles(self.run, plan, self.entity.references):
            field, circles = closed
            stays = f"It is not taken back, because its earlier {field.name} would close a circle"
            messages = {circle.row: f"{stays}: {circle.path}." for circle in circles}
            report_circles(self.run, plan, field, messages, "warning", CONFLICT)

    def _created(self, entity: Entity) -> Composable:
        """A SELECT of the records that the batch created or restored, and that are still there."""
        first, last = map(Literal, self.undone.created_ids.get(entity.history_name, (0, 0)))
        batch = {"undone": Literal(self.undone.pk), "history": Literal(entity.history_name)}
        return statements.compose(
            "created", table=Identifier(entity.table), first=first, last=last, in_scope=in_scope(entity), **batch
        )

    def _park_keys(self) -> None:
        """Free the keys that the batch gave to other records, as in a swap, by adding a tab to those records' keys."""
        of_record = f"(SELECT publisher FROM {self.entity.table} WHERE id = freed.record_id)"
        same_publisher = f"holder.publisher = coalesce(freed.before ->> 'publisher', {of_record})"
        parked = self._run(
            "park_keys",
            owned=owned(self.run.location, self.entity, "holder"),
            same_publisher=SQL(same_publisher if self.entity.keyed_by_publisher else "true"),
        )
        self._parked = [id for (id,) in parked]

    def _check_parked(self) -> None:
        """Each key with a tab should be taken back or deleted by now. If one is left, the undo fails."""
        if not self._parked:
            return
        if stays := self.entity.records(self.run.location).filter(pk__in=self._parked, key__endswith="\t").first():
            raise WrongState(
                CONFLICT,
                f"Batch {self.undone.pk} gave the key '{stays.key.rstrip()}' to another {self.entity.name}, which "
                "later work has changed or needs. Undo that work, or rename that record, first.",
            )
        self._run("unpark_history")

    def _delete_created(self) -> Effects:
        restores = self.undone.changes.filter(entity=self.entity.history_name, operation="restore")
        restored = restores.count() if self.recorded else 0
        if not (self.entity.history_name in self.undone.created_ids or restored):
            return Effects()
        self.run.progress(f"deleting {self.entity.plural}")
        name = Identifier(f"{self.label}_deletes")
        created = self._run("plan_deletes", plan=name, created=self._created(self.entity)).rowcount
        # Restored records have a row of history, so they are counted already.
        counted = Effects.counted(self.entity.name, rows=max(created - restored, 0))
        self._run("keep_changed", plan=name)
        plan = Plan(self.entity, name, created, [])
        referrers.keep_referred(self.run, plan, self._created, "warning", CONFLICT, lists_too=True)
        hooks = self._hooks(plan, "delete")
        if hooks.rejected and self.entity.hierarchies:
            referrers.keep_referred(self.run, plan, self._created, "warning", CONFLICT, lists_too=True)
        with hooks.around(plan):
            return counted + referrers.release(self.run, plan, self._created) + apply.delete_records(self.run, plan)

    def _hooks(self, plan: Plan, *operations: Any) -> HookCalls:
        """A before-hook may veto a record. Its edits are left out, as an undo writes only earlier values."""
        hooks = HookCalls(self.run, self.entity, operations)
        hooks.before(plan, level="warning")
        if hooks.rejected:
            self._run("drop_vetoed", plan=plan.name)
        return hooks

    def _run(self, name: str, **parts: Composable) -> Any:
        values = {**self.run.values, "undone": self.undone.pk, "entity": self.entity.name, "conflict": CONFLICT}
        values |= {"history": self.entity.history_name, "harmless": self.conversions.harmless}
        publisher = SQL("stored.publisher" if self.entity.keyed_by_publisher else "NULL::text")
        table = Identifier(self.entity.table)
        return statements.run(name, values, table=table, faults=self.run.faults, publisher=publisher, **parts)

    def _holder(self, key: str, publisher: str) -> Composable:
        """Whether a record has this key now."""
        same_publisher = SQL(f"holder.publisher = {publisher}" if self.entity.keyed_by_publisher else "true")
        return SQL("(SELECT true FROM {} AS holder WHERE {} AND holder.key = {} AND {})").format(
            Identifier(self.entity.table), owned(self.run.location, self.entity, "holder"), SQL(key), same_publisher
        )

    def _target(self, field: Field) -> Entity:
        return self.run.configuration.all_entities[str(field.target)]

    def _existing(self, field: Field, ids: Composable) -> Composable:
        """A reference's ids, without those of records that are gone. One that was merged gives way to the survivor."""
        if (target := self._target(field)).is_mastered:
            is_one = field.column and not field.many
            return statements.compose(
                "surviving_ids",
                aggregate=SQL("min(id)" if is_one else "array_agg(DISTINCT id)"),
                ids=SQL("ARRAY[{}]").format(ids) if is_one else ids,
                table=Identifier(target.table),
                owned=owned(self.run.location, target, "survivor"),
                location=Literal(self.run.location.pk),
                target=Literal(target.name),
            )
        if field.column and not field.many:
            return SQL("(SELECT id FROM {} AS target WHERE target.id = {})").format(target_table(field), ids)
        return SQL("(SELECT array_agg(id ORDER BY id) FROM {} AS target WHERE target.id = ANY ({}))").format(
            target_table(field), ids
        )

    def _existing_attribute(self, field: Field, value: Composable) -> Composable:
        """The same for the value of a declared reference. Text from before the declaration stays as it is."""
        existing = as_attribute(field, self._existing(field, ids_in(field, value)))
        return SQL("CASE WHEN {0} -> {1} IS NULL THEN {0} ELSE {2} END").format(value, field.target, existing)

    @property
    def _checked(self) -> list[Field]:
        """The references whose targets have been taken back already. `delete` checks the others."""
        return [field for field in self.entity.references if not field.is_ahead]

    def _checks_of_values(self) -> dict[str, Composable]:
        cases = []
        for field in self._checked:
            ids = "translate(value #>> '{}', '[]', '{}')::bigint[]" if field.many else "(value #>> '{}')::bigint"
            existing = (
                self._existing(field, SQL(ids)) if field.column else self._existing_attribute(field, SQL("value"))
            )
            cases.append(SQL("WHEN item = {} THEN coalesce(to_jsonb({}), 'null')").format(_item(field), existing))
        required = [field for field in (*self.entity.columns, *self._checked) if field.required]
        named = {str(field.column): field.name for field in self.entity.columns}
        stored: dict[str, Composable] = {name: Identifier("stored", name) for name in (*BOOKKEEPING, *named)}
        stored["key"] = SQL("rtrim(stored.key, E'\\t')")
        return {
            "stored_columns": SQL(" ").join(SQL("WHEN {} THEN to_jsonb({})").format(*each) for each in stored.items()),
            "possible": SQL("CASE WHEN false THEN NULL {} ELSE value END").format(SQL(" ").join(cases)),
            "is_taken": self._holder("value #>> '{}'", "stored.publisher"),
            "required": Literal([_item(field) for field in required]),
            "of_mastered": Literal([_item(field) for field in self._checked if self._target(field).is_mastered]),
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
                possible = Identifier("possible", str(field.column))
                lost.append(SQL("{} IS DISTINCT FROM {}").format(possible, column))
                if field.required:
                    needed.append(SQL("({} IS NULL AND {} IS NOT NULL)").format(possible, column))
        # The function searches the text of all that it is given, so the columns are left out.
        columns = [*BOOKKEEPING, *(field.column for field in self.entity.columns)]
        attributes: Composable = SQL("hub_attributes(NULL, change.before - {}::text[])").format(Literal(columns))
        for field in self._checked:
            if not field.column:
                earlier = SQL("(change.before -> {})").format(_item(field))
                existing = self._existing_attribute(field, earlier)
                attributes += SQL(" || jsonb_build_object({}, {})").format(field.name, existing)
                now = SQL("possible.attributes -> {}").format(field.name)
                lost.append(SQL("{} IS DISTINCT FROM {}").format(now, earlier))
                if field.required:
                    needed.append(SQL("({} IS NULL AND {} IS NOT NULL)").format(now, earlier))
        values.append(SQL("jsonb_strip_nulls({}) AS attributes").format(attributes))
        required = [field.name for field in self._checked if field.required]
        return {
            "possible": commas(values),
            "needed": Literal(f"its {' or '.join(required)} has been deleted since"),
            "is_taken": self._holder("record.key", "record.publisher"),
            "lacks_needed": SQL(" OR ").join(needed),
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


def _item(field: Field) -> str:
    """The name of a field's value in the history."""
    return field.column or ATTRIBUTE + field.name
