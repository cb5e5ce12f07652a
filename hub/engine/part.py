"""Takes one table of the input, a chunk at a time. A thread cleans a chunk while the one before it is copied."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from hub.engine import domain_values, golden_rows
from hub.engine.cleaner import FAULT_COLUMNS, TYPED, CleanedRows, Cleaner
from hub.engine.fast_path.shortcuts import Shortcuts
from hub.engine.input_rows import copy_to_input
from hub.engine.input_table import PART_SHIFT, InputTable, Repeats
from hub.engine.prefetch import Relay
from hub.engine.shelf import Shelf, from_shelf
from hub.engine.state import Run
from hub.schema.header_names import GOLDEN_ID
from hub.schema.values import AMBIGUOUS, Conventions

MAX_SHOWN_VALUE = 200
MAX_NOTED_PUBLISHERS = 20
WORTH_A_THREAD_CELLS = 50_000


@dataclass(eq=False)
class Part:
    """One table of the input, such as a sheet. The parts of one entity share an input table."""

    run: Run
    table: InputTable
    number: int
    shortcuts: Shortcuts | None = None
    shelf: Shelf = field(default_factory=Shelf)
    sheet: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """Each column of the chunks, with its header as the user wrote it."""
    conventions: Conventions | None = None
    infer: bool = False
    """Whether the file itself may settle its ambiguous cells."""
    repeats: Repeats = "reject"
    only: Literal["create", "update"] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    settled: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each column, the date order or decimal mark that the whole file turned out to use."""

    def __post_init__(self) -> None:
        self.entity = self.table.entity
        self.rows = 0
        self._publishers: set[str] = set()
        self._waiting: list[tuple[Path, Path]] = []
        self._relay = Relay(self._copy_cleaned)
        location = self.run.configuration.location
        conventions = self.conventions or Conventions(location.date_order, location.decimal_mark, location.country)
        self._cleaner = Cleaner(self.run.configuration, self.entity, conventions, self.infer, self.settled)
        self.evidence = self._cleaner.evidence
        self.table.repeats = self.repeats
        self.table.sheets[self.number] = self.sheet
        if self.only:
            self.table.only[self.number] = self.only

    def as_json(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("sheet", "columns", "details", "settled", "rows")}
        return {"entity": self.entity.name, **kept, "publishers": sorted(self._publishers)[:MAX_NOTED_PUBLISHERS]}

    def add(
        self, cells: pl.DataFrame, typed: Mapping[str, pl.Series] | None = None, faults: pl.DataFrame | None = None
    ) -> None:
        """Take a chunk: `line`, and text columns named for fields, attributes and `CONTROLS`.

        `typed` marks the cells that came as numbers or dates. `faults` (row, column, code, message) reject rows.
        """
        first = (self.number << PART_SHIFT) + self.rows
        self.rows += cells.height
        self.table.rows += cells.height
        rows = pl.int_range(first, first + cells.height, dtype=pl.Int64, eager=True).alias("row")
        cells = cells.hstack([*(marks.alias(TYPED + name) for name, marks in (typed or {}).items()), rows])
        self._take(cells, _placed(cells, faults), may_wait=self.infer)

    def finish(self, of_file: set[str]) -> None:
        """Clean the rows that waited, now that the whole file has shown how it writes dates and numbers."""
        self._cleaner.settle(of_file)
        for cells, given in self._waiting:
            self._take(from_shelf(cells), from_shelf(given))
        self.catch_up()

    def catch_up(self) -> None:
        """Copy the chunk that is still being cleaned."""
        self._relay.drain()

    def copy(self, cells: pl.DataFrame) -> None:
        """Clean rows that have their `row` number, and copy them and their faults."""
        self._take(cells.sort("row"), None)
        self.catch_up()

    def _take(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool = False) -> None:
        if self.entity.is_certified and (is_edit := golden_rows.are_edits(cells)) is not None:
            cells, given = golden_rows.marked(cells, given, is_edit)
            self.table.sent.add(GOLDEN_ID)
        cells, given = self._cleaner.without_values_of_deletes(self._with_computed(cells), given)
        size = cells.height * cells.width
        if self.shortcuts:
            self.shortcuts.expect(size)
        in_thread = size >= WORTH_A_THREAD_CELLS and not domain_values.asks_database(self.entity)
        self._relay.pass_on(partial(self._clean_or_keep, cells, given, may_wait), in_thread)

    def _clean_or_keep(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool) -> CleanedRows:
        values, faults = self._cleaner.clean(cells, given, may_wait)
        if may_wait and not AMBIGUOUS.isdisjoint(faults["code"].to_list()):
            waits = pl.col("row").is_in(faults.filter(pl.col("code").is_in(AMBIGUOUS))["row"].implode())
            self._keep_waiting(cells.filter(waits), None if given is None else given.filter(waits))
            values, faults = values.filter(~waits), faults.filter(~waits)
        plain = domain_values.with_namesakes_apart(self.entity, self._with_plain_controls(values))
        return plain, self._as_reported(plain, faults)

    def _copy_cleaned(self, cleaned: CleanedRows) -> None:
        values, faults = cleaned
        rejected = faults["row"].filter(faults["level"] == "error")
        self.table.has_errors |= not rejected.is_empty()
        self.run.copier.copy(self.run.faults, faults)
        if "publisher" in values.columns:
            self._publishers.update(values["publisher"].drop_nulls().unique().head(MAX_NOTED_PUBLISHERS))
        if self.shortcuts:
            self.shortcuts.take(values, rejected)
        else:
            copy_to_input(self.run, self.table, values)

    def _with_computed(self, cells: pl.DataFrame) -> pl.DataFrame:
        for computed in self.entity.fields:
            if computed.computed_from in cells.columns:
                sent = pl.col(computed.name) if computed.name in cells.columns else pl.lit(None, pl.String)
                value = pl.col(str(computed.computed_from)).str.to_lowercase()
                cells = cells.with_columns(
                    pl.when(sent.str.strip_chars() != "").then(sent).otherwise(value).alias(computed.name)
                )
        if "key" not in cells.columns:
            cells = cells.with_columns(key=pl.lit(None, pl.String))
        if self.entity.keyed_by_publisher:
            cells = domain_values.with_publisher(self.run, self.entity, cells)
        return cells

    def _keep_waiting(self, cells: pl.DataFrame, given: pl.DataFrame | None) -> None:
        faults = pl.DataFrame(schema=FAULT_COLUMNS) if given is None else given
        self._waiting.append((self.shelf.put(cells), self.shelf.put(faults)))

    def _as_reported(self, values: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
        """The faults with their row's line, key and publisher. `values` is in the order of its rows."""
        if faults.is_empty():
            return faults
        places = values["row"].search_sorted(faults["row"])
        return faults.with_columns(
            *(values[name].gather(places) for name in ("line", "key", "publisher") if name in values),
            pl.col("value").str.slice(0, MAX_SHOWN_VALUE).str.replace_all("\x00", "", literal=True),
            pl.col("message").str.replace_all("\x00", "", literal=True),
            entity=pl.lit(self.entity.name),
        )

    @staticmethod
    def _with_plain_controls(values: pl.DataFrame) -> pl.DataFrame:
        """Set `operation`, `new_key`, `key` and `publisher` to NULL where they are empty or ask for the default."""
        says_nothing = {"operation": "upsert", "new_key": values["key"], "key": "", "publisher": ""}
        for name, plain in says_nothing.items():
            if name in values and (is_plain := (values[name] == "") | (values[name] == plain)).any():
                values = values.with_columns(pl.when(~is_plain.fill_null(False)).then(name))
        return values


def _placed(cells: pl.DataFrame, faults: pl.DataFrame | None) -> pl.DataFrame | None:
    """A reader's faults, with each cell's value and the row's number in place of its position."""
    if faults is None or faults.is_empty():
        return None
    placed = [
        of_column.select(
            row=cells["row"].gather(of_column["row"]),
            field=pl.lit(name, pl.String),
            value=cells[name].gather(of_column["row"]) if name in cells.columns else pl.lit(None, pl.String),
            code="code",
            message="message",
        )
        for (name,), of_column in faults.group_by("column", maintain_order=True)
    ]
    return pl.concat(placed)
