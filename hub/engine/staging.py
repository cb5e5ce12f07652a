"""The first step of a batch: its input module hands over the rows, which are cleaned and put into input tables."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from psycopg.sql import Identifier

from hub.batches.details import Details
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.errors import Refused
from hub.records.erased_keys import has_erased_keys
from hub.records.read import has_records

if TYPE_CHECKING:
    from hub.engine.fast_path.shortcuts import Shortcuts
    from hub.engine.part import Part
    from hub.engine.shelf import Shelf


class Staging:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.parts: list[Part] = []
        self.tables: dict[str, InputTable] = {}
        self.whole_rows: dict[str, int] = {}
        """For an input that hands over only the rows that differ: by entity, how many rows it has in all."""
        self.returning: dict[str, Identifier] = {}
        """By entity, `InputTable.returning`. Set it before opening that entity's first part."""
        self._shortcuts: dict[str, Shortcuts] = {}

    def open_part(self, entity_name: str, **options: Any) -> "Part":
        """Start one table of the input. The options are those of `Part`."""
        # This loads Polars, which a batch without rows, such as an undo, does without.
        from hub.engine.part import Part

        table = self.table_of(entity_name)
        part = Part(self.run, table, len(self.parts), self._shortcuts[table.entity.name], self._shelf, **options)
        self.parts.append(part)
        return part

    def table_of(self, entity_name: str) -> InputTable:
        """The entity's input table, which is made on first use."""
        from hub.engine.fast_path.shortcuts import Shortcuts

        run = self.run
        entity = run.configuration.entity(entity_name).input
        Details.of(run.load).require_entity(entity.name)
        if entity.name not in run.entities:
            raise Refused(
                "entity_not_in_job",
                f"The job '{run.batch.job}' takes no {entity.plural}. "
                f"Use the job '{run.configuration.job_for(entity.name)}'.",
            )
        self._catch_up()
        run.flush()
        if entity.name not in self.tables:
            table = self.tables[entity.name] = InputTable.among(entity, self.tables.values())
            table.had_records = has_records(run.location, entity)
            table.has_erased_keys = not entity.is_certified and has_erased_keys(run.location, entity.name)
            table.returning = self.returning.get(entity.name)
            self._shortcuts[entity.name] = Shortcuts(run, table, self._shortcuts, self._shelf)
        return self.tables[entity.name]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def counted(self) -> Effects:
        """The rows that have been handed over so far."""
        return sum((Effects.counted(name, rows=table.rows) for name, table in self.tables.items()), Effects())

    def finish(self) -> Effects:
        """Complete the input tables. Gives what the shortcuts wrote."""
        self._catch_up()
        of_file = {seen for part in self.parts for evidence in part.evidence.values() for seen in evidence}
        for part in self.parts:
            part.finish(of_file)
        for name, rows in self.whole_rows.items():
            if name in self.tables:
                self.tables[name].whole_rows = rows
        in_order = (self._shortcuts[name] for name in self.run.configuration.all_entities if name in self._shortcuts)
        return sum((shortcuts.finish() for shortcuts in in_order), Effects())

    def _catch_up(self) -> None:
        for part in self.parts:
            part.catch_up()

    def close(self) -> None:
        if self.tables:
            self._shelf.close()

    @cached_property
    def _shelf(self) -> "Shelf":
        from hub.engine.shelf import Shelf

        return Shelf()
