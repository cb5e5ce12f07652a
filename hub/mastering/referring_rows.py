"""The input of a plain entity that refers to a mastered one, such as meters at mastered sites.

Its rows name their targets by their publisher's keys. Those are replaced by the records' own keys before the engine
sees them. A row whose target is in quarantine is taken out, and comes back into the batch that settles the target.
"""

from collections.abc import MutableMapping
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, commas, execute, planner
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run, hashed_joins
from hub.engine.upsert import Upsert
from hub.golden.look_up import look_up
from hub.golden.scope import Scope
from hub.mastering import cells
from hub.models import WaitingRow
from hub.records.read import owned
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


class ReferringRows:
    """Stands in for the entity's `Upsert`. It adds an input table to `tables` if waiting rows need one."""

    def __init__(self, run: Run, entity: Entity, tables: MutableMapping[str, InputTable]) -> None:
        self.run, self.entity, self.tables = run, entity, tables
        self._upsert: Upsert | None = None

    @hashed_joins()
    def write(self) -> Effects:
        if self.run.batch.undoes_id:
            self._sql("take_back_namings")
            self._sql("take_back_waiting")
        effects = self._bring_back() if self._has_waiting(self.entity.name) else Effects()
        table = self.tables.get(self.entity.name)
        if not (table and table.copied):
            return effects
        self._sql("begin_named")
        for field in self.entity.fields:
            if field.name in table.sent and field.target:
                self._look_up(table, field, self.run.configuration.all_entities[field.target])
        effects += self._set_aside(table)
        self._upsert = Upsert(self.run, table, self.tables)
        effects += self._upsert.write()
        record = cells.record_of_key(self.run.location, self.entity, SQL("named.final_key"))
        # It looks into the table that it fills. If that began empty, the planner would scan it for each row.
        with planner(enable_seqscan=False):
            self._sql("note_namings", record=record)
        execute("DROP TABLE mastering_named")
        return effects

    def delete(self) -> Effects:
        return self._upsert.delete() if self._upsert else Effects()

    def _has_waiting(self, entity: str) -> bool:
        return WaitingRow.objects.of(self.run.location).filter(entity=entity, until=None).exists()

    def _bring_back(self) -> Effects:
        """Put into the input the waiting rows whose targets are settled, and those that a later row adds to."""
        name = self.entity.name
        if name not in self.tables:
            self.tables[name] = InputTable.create(self.entity, f"mastering_waited_{len(self.tables)}")
        table = self.tables[name]
        columns = [Identifier(field.name) for field in table.fields]
        added, sent, deleted = self._sql(
            "bring_back_waiting",
            input=table.name,
            columns=SQL("").join(SQL("{}, ").format(column) for column in columns),
            beneath=SQL("").join(SQL("{0} = coalesce(incoming.{0}, waited.{0}), ").format(each) for each in columns),
            owned=owned(self.run.location, self.entity, "stored"),
            table=Identifier(self.entity.table),
        ).fetchone()
        table.rows += added
        table.copied += added
        table.note_sent(sent)
        return Effects.counted(name, rows=added, deleted=deleted) if added or deleted else Effects()

    def _look_up(self, table: InputTable, field: Field, target: Entity) -> None:
        sent = cells.sent_cell(field, "incoming")
        parts = {"input": table.name, "sent": sent, "items": cells.sent_items(field, SQL("cell.sent"))}
        values = {"field": field.name, "target": target.name}
        if target.is_mastered:
            scope = Scope(self.run.location, self.run.configuration, target.name)
            self._sql(
                "look_up_cells",
                values,
                named=look_up(scope, SQL("cell.sender"), SQL("item.key")),
                own_keys=cells.joined_items(field, SQL("array_agg(DISTINCT own_key)")),
                any_senders_keys=cells.joined_items(field, SQL("array_agg(DISTINCT any_senders_key)")),
                assignment=_assignment(field, SQL("cell.own_keys")),
                **parts,
            )
        elif not target.is_certified and self._has_waiting(target.name):
            stored = cells.record_of_key(self.run.location, target, SQL("item.key"))
            self._sql("find_waiting_targets", values, stored=stored, **parts)

    def _set_aside(self, table: InputTable) -> Effects:
        """Take the rows that have to wait out of the input."""
        if not execute("SELECT FROM mastering_named WHERE waits_for IS NOT NULL LIMIT 1").rowcount:
            return Effects()
        rows, keys = self._sql(
            "set_aside_waiting",
            {"may_differ": table.repeats != "reject", "combines": table.repeats == "combine"},
            input=table.name,
            typed=Literal([field.name for field in table.fields]),
            compared=commas([*(Identifier(field.name) for field in table.fields), SQL("attributes, new_key")]),
        ).fetchone()
        return Effects.counted(self.entity.name, quarantined=keys, repeats=rows - keys)

    def _sql(self, name: str, values: dict[str, Any] | None = None, /, **parts: Composable) -> Any:
        own = {"entity": self.entity.name, "undone": self.run.batch.undoes_id}
        return statements.run(name, self.run.values | own | (values or {}), faults=self.run.faults, **parts)


def _assignment(field: Field, cell: Composable) -> Composable:
    if field.column:
        return SQL("{} = {}").format(Identifier(field.name), cell)
    return SQL("attributes = attributes || {}").format(cells.json_object([(field.name, cell)]))
