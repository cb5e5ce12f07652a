"""Hands a plan's rows to the hooks, a chunk at a time, and takes back what they changed or rejected."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas, database, execute
from hub.engine.failures import is_transient
from hub.engine.input_table import InputTable
from hub.engine.objections import reject_objected
from hub.engine.plan import Plan
from hub.engine.references import ensure_drawn_table
from hub.engine.state import Run, hashed_joins
from hub.errors import Refused
from hub.hooks import Call, Hook, Moment, Operation, Row, hooks_for
from hub.records.read import document, shown_record
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.schema.values.lists import as_cell

CHUNK_ROWS = 5_000
HOOKED = Identifier("batch_hooked")
PLANNED_AS = {"create": ["create", "restore"], "update": ["update"], "move": ["update"], "delete": ["delete"]}


@dataclass
class _Planned:
    number: int
    line: int | None
    publisher: str | None
    operations: set[str]
    row: Row


class HookCalls:
    def __init__(self, run: Run, entity: Entity, operations: Sequence[Operation]) -> None:
        self.run = run
        self.entity = entity
        self.operations = operations
        self.rejected = False

    def before(self, plan: Plan, table: InputTable | None = None, level: str = "error") -> bool:
        """Call the before-hooks, and say whether they changed a row. Without a `table`, they can only reject."""
        self.rejected |= reject_objected(self.run, self.entity, plan.name, level)
        if not self._planned_as("before"):
            return False
        edits = None
        self._snapshot(plan, "before")
        for chunk in self._chunks():
            sent = [_copied(planned.row.new) for planned in chunk]
            self._call("before", chunk)
            self._copy_rejections(chunk, level)
            if table and (changed := self._edits(chunk, sent)):
                edits = edits or InputTable.create(self.entity, f"{table.label}_edits")
                self._stage(edits, changed)
        if not (table and edits):
            return False
        table.sent |= edits.sent
        table.local_times |= edits.local_times
        table.has_errors |= edits.has_errors
        assignments: list[Composable] = [
            SQL("{0} = coalesce(edits.{0}, incoming.{0})").format(Identifier(field.name)) for field in edits.sent_fields
        ]
        assignments.append(SQL("attributes = coalesce(incoming.attributes, '{}') || coalesce(edits.attributes, '{}')"))
        self.run.sql("take_edits", input=table.name, edits=edits.name, assignments=commas(assignments))
        execute(SQL("DROP TABLE {}").format(edits.name))
        return True

    @contextmanager
    def around(self, plan: Plan) -> Iterator[None]:
        """Call the after-hooks once the block has written the plan."""
        if not self._planned_as("after"):
            yield
            return
        self._snapshot(plan, "after")
        yield
        for chunk in self._chunks():
            self._call("after", chunk)
            if any(planned.row.rejections for planned in chunk):
                raise Refused("hook_failed", "An after-hook rejected a row that was written. Reject in a before-hook.")

    def _planned_as(self, moment: Moment) -> list[str]:
        """The plan's operations that some hook wants to see."""
        hooked = (operation for operation in self.operations if hooks_for(self.entity.history_name, operation, moment))
        return [name for operation in hooked for name in PLANNED_AS[operation]]

    def _snapshot(self, plan: Plan, moment: Moment) -> None:
        deletes = "delete" in self.operations
        for field in self.entity.references:
            if field.is_ahead:
                ensure_drawn_table(str(field.target), indexed=True)
        self.run.sql(
            "hooked_rows",
            {"operations": self._planned_as(moment)},
            hooked=HOOKED,
            plan=plan.name,
            table=Identifier(self.entity.table),
            old=document(self.entity, "stored", in_batch=True),
            new=SQL("") if deletes else document(self.entity, "planned", in_batch=True),
        )

    def _chunks(self) -> Iterator[list[_Planned]]:
        with database().cursor(name="hooked") as cursor:
            cursor.execute(SQL("TABLE {}").format(HOOKED))
            while rows := cursor.fetchmany(CHUNK_ROWS):
                yield [self._planned(*row) for row in rows]
        execute(SQL("DROP TABLE {}").format(HOOKED))

    def _planned(self, number: int, line: int | None, publisher: str | None, key: str, *texts: str | None) -> _Planned:
        old, new = ({} if text is None else shown_record(self.entity, json.loads(text)) for text in texts)
        if not (old and new):
            operations = {"delete" if old else "create"}
        else:
            operations = {
                "move" if name == self.entity.moved_by else "update" for name in new if new[name] != old[name]
            }
        return _Planned(number, line, publisher, operations, Row(key, old, new))

    def _call(self, moment: Moment, chunk: list[_Planned]) -> None:
        for operation in self.operations:
            for function in hooks_for(self.entity.history_name, operation, moment):
                rows = [p.row for p in chunk if operation in p.operations and not p.row.rejections]
                if rows:
                    run = self.run
                    _guarded(
                        function, Call(run.location, run.batch, self.entity.name, operation, moment, run.preview, rows)
                    )

    def _copy_rejections(self, chunk: list[_Planned], level: str) -> None:
        faults = [
            {"row": p.number, "line": p.line, "publisher": p.publisher, "key": p.row.key, "field": name}
            | {"message": message, "value": (p.row.new or p.row.old).get(name or "")}
            for p in chunk
            for name, message in p.row.rejections
        ]
        if faults:
            self.rejected = True
            values = {"entity": self.entity.name, "level": level, "rejections": json.dumps(faults, default=str)}
            self.run.sql("reject_by_hook", values)

    def _edits(self, chunk: list[_Planned], sent: list[dict[str, Any]]) -> list[dict[str, Any]]:
        edits = []
        for planned, before in zip(chunk, sent, strict=True):
            if before and planned.row.new != before and not planned.row.rejections:
                old, new = _flat(self.entity, before), _flat(self.entity, planned.row.new)
                changed = {name: as_cell(new.get(name)) for name in old | new if new.get(name) != old.get(name)}
                if strangers := [
                    n for n in changed if n == "key" or not (n in self.entity.field or n.startswith(ATTRIBUTE))
                ]:
                    raise Refused(
                        "hook_failed", f"A hook set '{strangers[0]}'. It may set fields and attributes, not keys."
                    )
                place = {"row": planned.number, "line": planned.line, "publisher": planned.publisher}
                edits.append({**changed, **place, "key": planned.row.key})
        return edits

    def _stage(self, edits: InputTable, changed: list[dict[str, Any]]) -> None:
        import polars as pl

        from hub.engine.part import Part
        from hub.schema.values import Conventions

        schema = {name: pl.String for edit in changed for name in edit} | {"row": pl.Int64, "line": pl.Int64}
        conventions = Conventions(decimal_mark=".", country=self.run.configuration.location.country)
        Part(self.run, edits, 0, conventions=conventions).copy(pl.DataFrame(changed, schema=schema))
        self.run.flush()


def _copied(record: dict[str, Any]) -> dict[str, Any]:
    """Two levels are enough to copy a record. `deepcopy` would double the time that a hook takes."""
    return record | {name: value.copy() for name, value in record.items() if type(value) in (list, dict)}


def _guarded(function: Hook, call: Call) -> None:
    try:
        with hashed_joins(False):
            function(call)
    except Exception as error:
        if is_transient(error):
            raise
        name = getattr(function, "__name__", repr(function))
        raise Refused("hook_failed", f"The hook {name} failed with {type(error).__name__}: {error}") from error


def _flat(entity: Entity, record: dict[str, Any]) -> dict[str, Any]:
    declared = {field.name for field in entity.declared}
    attributes = record.get("attributes") or {}
    return {name: value for name, value in record.items() if name != "attributes"} | {
        name if name in declared else ATTRIBUTE + name: value for name, value in attributes.items()
    }
