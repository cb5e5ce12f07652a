"""Writes the golden records that a batch has derived to their entity's table, as input of the engine.

So a mastered record passes the same rules and hooks as any other, and gets the same history.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, commas, execute
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.objections import object_to
from hub.engine.plan import Plan
from hub.engine.state import Objection, Run, hashed_joins
from hub.engine.upsert import Upsert
from hub.mastering import cells
from hub.records.read import owned
from hub.records.references import each_item
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field

statements = Statements(__file__)

_VALUES = SQL('golden."values"')


class Projection:
    def __init__(self, run: Run, entity: Entity, turn: int = 0) -> None:
        self.run, self.entity = run, entity
        self.label = f"mastering_{list(run.configuration.all_entities).index(entity.name)}_{turn}"

    @hashed_joins()
    def write(self) -> Effects:
        """Create, restore and update the records of the golden records that live."""
        table = self._table("living")
        typed = table.fields
        table.copied = table.rows = self._sql(
            "stage_living",
            input=table.name,
            columns=commas([*(Identifier(field.name) for field in typed), SQL("attributes")]),
            cells=commas([*map(self._typed_cell, typed), self._attributes()]),
        ).rowcount
        if not table.rows:
            return Effects()
        table.sent = {"key", "operation", "attributes", *self.entity.field}
        if execute("SELECT FROM mastering_renames WHERE domain = %(name)s", {"name": self.entity.name}).rowcount:
            table.sent.add("new_key")
        table.local_times = {field.name for field in self.entity.fields if field.kind == "datetime" and not field.many}
        with self._refusals():
            effects = self._restore(table) + Upsert(self.run, table, {self.entity.name: table}).write()
        return self._uncounted(effects)

    @hashed_joins()
    def delete(self) -> Effects:
        """Delete the records of the golden records that have ended."""
        table = self._table("ended")
        record = cells.record_of_key(self.run.location, self.entity, SQL("held.key"))
        table.copied = table.rows = self._sql("stage_ended", input=table.name, record=record).rowcount
        self._sql("free_merged_keys", input=table.name)
        if not table.rows:
            return Effects()
        table.sent = {"key", "operation"}
        upsert = Upsert(self.run, table, {})
        with self._refusals():
            effects = upsert.write() + upsert.delete()
        return self._uncounted(effects)

    def _table(self, purpose: str) -> InputTable:
        table = InputTable.create(self.entity, f"{self.label}_{purpose}")
        table.repeats = "none"
        # Nothing here holds the batch: the contributions were checked for clearing or deleting too much.
        table.whole_rows = sys.maxsize
        return table

    def _cell(self, field: Field) -> Composable:
        values: Composable = _VALUES
        if field.target == self.entity.name:
            # A merge can make a record its own parent.
            others = each_item(
                field, cells.member(values, field), lambda id: SQL("nullif({}, golden.id::text)").format(id)
            )
            values = cells.json_object([(field.name, others)])
        return cells.as_input(field, cells.golden_cell(self.run.configuration, field, values))

    def _typed_cell(self, field: Field) -> Composable:
        """A record keeps a required value that no publisher gives any more, so that a source always has a site."""
        return self._cell(field) if field.required else SQL("coalesce({}, '')").format(self._cell(field))

    def _attributes(self) -> Composable:
        typed = [field.name for field in self.entity.columns[1:]]
        others = SQL("({} - {}::text[])").format(_VALUES, Literal([*typed, *(ATTRIBUTE + name for name in typed)]))
        members = [(name, SQL("{} ->> {}").format(_VALUES, Literal(ATTRIBUTE + name))) for name in typed]
        namesakes = SQL("CASE WHEN {} ?| {}::text[] THEN jsonb_strip_nulls({}) ELSE '{{}}' END").format(
            _VALUES, Literal([ATTRIBUTE + name for name in typed]), cells.json_object(members)
        )
        references = cells.json_object(
            (field.name, self._cell(field)) for field in self.entity.declared if field.target
        )
        return SQL(" || ").join([others, namesakes, references])

    def _restore(self, table: InputTable) -> Effects:
        """Bring deleted records back under their former ids, since the history of their referrers names those ids.

        Only the key and the typed values are restored. The upsert then brings the record up to date.
        """
        entity, columns = self.entity, []
        for field in table.fields:
            value: Composable = Identifier("record", str(field.column))
            if field.target:
                target = self.run.configuration.all_entities[field.target]
                sent = cells.sent_cell(field, "incoming") if field.required else SQL("NULL")
                value = SQL("NULL::bigint[]") if field.many else cells.record_of_key(self.run.location, target, sent)
            columns.append(SQL(", {} AS {}").format(value, Identifier(str(field.column))))
        required = [SQL(" AND {} IS NOT NULL").format(Identifier(str(f.column))) for f in table.fields if f.required]
        plan = table.beside("restores")
        rows = self._sql(
            "plan_restores",
            plan=plan,
            input=table.name,
            table=Identifier(entity.table),
            columns=SQL("").join(columns),
            is_whole=SQL("").join(required),
            references=Literal([field.name for field in entity.declared if field.target]),
            owned=owned(self.run.location, entity, "stored"),
        ).rowcount
        if not rows:
            return Effects()
        self._sql("forget_deleted_ids", plan=plan)
        return apply.restore_records(self.run, Plan(entity, plan, rows, []))

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        """Collects the engine's faults apart from those of the input, as its rows here are golden records.

        An error becomes an objection to the contributions that led to it.
        """
        self._sql("set_faults_aside", faults=self.run.faults)
        yield
        found = self._sql("find_culprits", faults=self.run.faults).fetchall()
        self._sql("take_faults_back", faults=self.run.faults)
        object_to(self.run, [Objection(self.entity.name, *objection) for objection in found])

    def _uncounted(self, effects: Effects) -> Effects:
        """Drop the counts of projected records: the report counts the rows that were sent, which are contributions."""
        moved = effects.counts.pop(self.entity.name).moved
        return effects + Effects.counted(self.entity.name, moved=moved) if moved else effects

    def _sql(self, name: str, **parts: Composable) -> Any:
        values = {"domain": self.entity.name, "history": self.entity.input.history_name}
        return statements.run(name, self.run.values | values | {"undone": self.run.batch.undoes_id}, **parts)
