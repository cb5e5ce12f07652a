"""Cleans and checks one table of the input, a chunk at a time, and copies it into its input table."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from hub.engine import domain_values, golden_rows, steps
from hub.engine.fast_path.shortcuts import Shortcuts
from hub.engine.input_rows import CONTROLS, copy_to_input
from hub.engine.input_table import PART_SHIFT, InputTable, Repeats
from hub.engine.prefetch import Relay
from hub.engine.publisher_codes import cleaned_but_for_codes
from hub.engine.shelf import Shelf, from_shelf
from hub.engine.state import Run
from hub.schema.entities import OPERATION
from hub.schema.fields import Field
from hub.schema.header_names import GOLDEN_ID
from hub.schema.values import AMBIGUOUS, Cleaned, Conventions
from hub.schema.values.amounts import CURRENCY, currencies_in
from hub.schema.values.centuries import deciding
from hub.schema.values.cleaning import clean, clean_text
from hub.schema.values.kinds import NUMBERS

MAX_SHOWN_VALUE = 200
MAX_NOTED_PUBLISHERS = 20
WORTH_A_THREAD_CELLS = 50_000
TYPED = "typed:"
FAULT_COLUMNS = {"row": pl.Int64, "field": pl.String, "value": pl.String, "code": pl.String, "message": pl.String}
CONVENTION_OF = {"date": "date_order", "datetime": "date_order", "decimal": "decimal_mark", "integer": "decimal_mark"}
CHOICES = {"date_order": {"dmy", "mdy"}, "decimal_mark": {".", ","}}

CleanedRows = tuple[pl.DataFrame, pl.DataFrame]
"""The cleaned values, null where faulty, and the faults."""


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
        self.evidence: dict[str, set[str]] = defaultdict(set)
        self._waiting: list[tuple[Path, Path]] = []
        self._relay = Relay(self._copy_cleaned)
        location = self.run.configuration.location
        self._given = self.conventions or Conventions(location.date_order, location.decimal_mark, location.country)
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
        self._settle(of_file)
        for cells, given in self._waiting:
            self._take(from_shelf(cells), from_shelf(given))
        self.catch_up()

    def catch_up(self) -> None:
        """Copy the chunk that is still being cleaned."""
        self._relay.drain()

    def copy(
        self,
        cells: pl.DataFrame,
    ) -> None:
        """Clean rows that have their `row` number, and copy them and their faults."""
        self._take(cells.sort("row"), None)
        self.catch_up()

    def _take(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool = False) -> None:
        if self.entity.is_certified and (is_edit := golden_rows.are_edits(cells)) is not None:
            cells, given = golden_rows.marked(cells, given, is_edit)
            self.table.sent.add(GOLDEN_ID)
        cells, given = self._without_values_of_deletes(self._with_computed(cells), given)
        size = cells.height * cells.width
        if self.shortcuts:
            self.shortcuts.expect(size)
        in_thread = size >= WORTH_A_THREAD_CELLS and not domain_values.asks_database(self.entity)
        self._relay.pass_on(partial(self._clean_or_keep, cells, given, may_wait), in_thread)

    def _clean_or_keep(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool) -> CleanedRows:
        values, faults = self._clean(cells, given, may_wait)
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

    def _field(self, name: str) -> Field | None:
        return CONTROLS.get(name) or self.entity.field.get(name)

    def _kind(self, name: str) -> str:
        described = self._field(name)
        return described.kind if described else "text"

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

    def _without_values_of_deletes(
        self, cells: pl.DataFrame, given: pl.DataFrame | None
    ) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """A delete needs only its key, so nothing else in its row can stop it."""
        if "operation" not in cells.columns:
            return cells, given
        deletes = clean(OPERATION, cells["operation"], self._given).values.eq_missing("delete")
        if not deletes.any():
            return cells, given
        needed = ["key", "operation", "publisher"]
        if given is not None:
            is_delete = pl.col("row").is_in(cells["row"].filter(deletes).implode())
            given = given.filter(~is_delete | pl.col("field").is_in(needed).fill_null(True))
        others = [name for name in _value_columns(cells) if name not in needed]
        return cells.with_columns(pl.when(~deletes).then(pl.col(name)).alias(name) for name in others), given

    def _conventions_of(self, name: str, may_wait: bool) -> Conventions:
        # The file's own dates and numbers outrank the location's settings, so the first reading uses neither.
        tentative = replace(self._given, date_order=None, decimal_mark=None, tentative=True)
        conventions = tentative if may_wait else self._given
        return replace(conventions, **self.settled.get(name, {}))

    def _clean(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool) -> CleanedRows:
        cells = self._after_steps(cells, may_wait)
        columns = [cells["row"], cells["line"]]
        found = [] if given is None else [given.with_columns(level=pl.lit("error"))]
        for name in _value_columns(cells):
            sent = cells[name]
            if given is not None:
                unreadable = given.filter(pl.col("field") == name)["row"]
                sent = sent.set(cells["row"].is_in(unreadable.implode()), None) if unreadable.len() else sent
            if sent.null_count() == sent.len():
                columns.append(sent)
                continue
            cleaned = self._clean_sent(cells, name, sent, may_wait)
            values = cleaned.values.alias(name)
            if cleaned.faults.height:
                places = cleaned.faults["row"]
                is_lenient = self.entity.is_certified and name in self.entity.field and name != "key"
                faults = cleaned.faults.with_columns(
                    row=cells["row"].gather(places),
                    field=pl.lit(name),
                    value=values.gather(places),
                    level=domain_values.LEVEL if is_lenient else pl.lit("error"),
                )
                values = values.clone().scatter(places.filter(faults["level"] == "error"), None)
                found.append(faults)
            columns.append(values)
        frame = pl.DataFrame(columns)
        all_faults = pl.concat([_no_faults(), *found], how="diagonal") if found else _no_faults()
        return frame, self._with_missing_keys(frame, all_faults)

    def _after_steps(self, cells: pl.DataFrame, may_wait: bool) -> pl.DataFrame:
        rewrites = steps.rewrites_of(self.run.configuration, self.entity)
        if not rewrites:
            return cells
        taken = steps.take_steps(
            rewrites, cells, lambda name, sent: self._clean_sent(cells, name, sent, may_wait).values
        )
        # The configuration writes numbers with a decimal point, whatever the file does.
        numbers = {step.field for step in rewrites if self._kind(step.field) in NUMBERS}.intersection(taken.columns)
        return taken.with_columns(
            (
                taken[name].ne_missing(cells.get_column(name, default=None))
                | cells.get_column(TYPED + name, default=False)
            ).alias(TYPED + name)
            for name in numbers
        )

    def _clean_sent(self, cells: pl.DataFrame, name: str, sent: pl.Series, may_wait: bool) -> Cleaned:
        typed = cells.get_column(TYPED + name, default=None)
        clean = partial(self._clean_column, name, typed=typed, may_wait=may_wait)
        domain = self.run.configuration.domains[self.entity.name] if self.entity.is_certified else None
        if domain and domain.codes_of(name):
            return cleaned_but_for_codes(domain, self.entity.field[name], cells["publisher"], sent, clean)
        return clean(sent)

    def _clean_column(self, name: str, sent: pl.Series, typed: pl.Series | None, may_wait: bool) -> Cleaned:
        described = self._field(name)
        if described is None:
            return clean_text(sent)
        conventions = self._conventions_of(name, may_wait)
        cleaned = clean(described, sent, conventions, typed)
        self.evidence[name] |= cleaned.evidence
        if not self.infer and len(currencies := currencies_in({*conventions.shown, *self.evidence[name]})) > 1:
            # These rows do not wait for the rest of their column, so they are judged by the amounts so far.
            shown = {*conventions.shown, *(CURRENCY + currency for currency in currencies)}
            cleaned = clean(described, sent, replace(conventions, shown=shown), typed)
        if self.entity.is_certified:
            return domain_values.conformed(self.run.configuration, self.entity, described, cleaned)
        return cleaned

    def _with_missing_keys(self, values: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
        if not (values["key"].has_nulls() or (values["key"] == "").any()):
            return faults
        keyless = values["key"].fill_null("") == ""
        explained = faults.filter(pl.col("field").eq("key").fill_null(True))
        source = self.entity.field["key"].computed_from
        missing = values.filter(keyless).select(
            "row",
            field=pl.lit("key"),
            code=pl.lit("missing_key"),
            level=pl.lit("error"),
            message=pl.lit(f"The row has no key{f' and no {source}' if source else ''}. Give each record its own."),
        )
        return pl.concat([faults, missing.join(explained, on="row", how="anti")], how="diagonal")

    def _keep_waiting(self, cells: pl.DataFrame, given: pl.DataFrame | None) -> None:
        faults = pl.DataFrame(schema=FAULT_COLUMNS) if given is None else given
        self._waiting.append((self.shelf.put(cells), self.shelf.put(faults)))

    def _settle(self, of_file: set[str]) -> None:
        """Choose each column's date order or decimal mark: by its own cells, else the file's, else the location's.

        Cells that point both ways decide nothing.
        """
        for name, of_column in self.evidence.items():
            if convention := CONVENTION_OF.get(self._kind(name)):
                seen = of_column & CHOICES[convention] or of_file & CHOICES[convention]
                if choice := seen.pop() if self.infer and len(seen) == 1 else getattr(self._given, convention):
                    self.settled[name] = {convention: choice} | self.settled.get(name, {})
                if self.infer and of_column == {","}:
                    self.settled[name]["dots_may_group"] = True
                if self.infer and (shown := deciding(of_column) - CHOICES[convention]):
                    self.settled[name] = {"shown": sorted(shown)} | self.settled.get(name, {})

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


@cache
def _no_faults() -> pl.DataFrame:
    return pl.DataFrame(schema={**FAULT_COLUMNS, "level": pl.String})


def _value_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in ("row", "line") and not name.startswith(TYPED)]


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
