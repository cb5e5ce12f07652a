"""Hands a file's tables to a running batch, and tells in its report how they were read."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from hub.engine.part import Part
from hub.engine.prefetch import one_ahead
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused
from hub.records.stored_attributes import stored_attribute_names
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean_text
from uploads.config.document import with_mappings
from uploads.headers import LISTS_SHEET, MAX_SHEET_NAME_LENGTH, batch_corrected, sheet_name
from uploads.loading.column_plan import Plan, listed, map_option, plan_table
from uploads.loading.corrections import decisions_of
from uploads.loading.map_chunk import map_chunk, row_faults
from uploads.loading.sheets import Assigned, Instructions, Sheets
from uploads.readers import Chunk, Table


def stage_file(
    staging: Staging, path: Path, name: str, instructions: Instructions, only_publisher: bool = False
) -> None:
    """With `only_publisher`, a row that names another publisher than the load's is rejected."""
    run = staging.run
    sheets = Sheets(run.location, with_mappings(run.configuration), path, name, instructions)
    for assigned in sheets:
        staged = StagedTable(staging, assigned, only_publisher)
        for chunk in one_ahead(assigned.table.chunks):
            staged.add(chunk)
        staged.finish()
    sheets.check()
    for table in sheets.skipped:
        _note_skipped(run, sheets, table)


class StagedTable:
    """One table on its way into a batch, with a part for each entity that it holds."""

    def __init__(self, staging: Staging, assigned: Assigned, only_publisher: bool = False) -> None:
        self.staging, self.run = staging, staging.run
        self.assigned, self.table, self.only_publisher = assigned, assigned.table, only_publisher
        self.number = len(staging.parts)
        self.headers = self.table.headers
        self.plans = self._plan()
        self.parts = [self._open(plan) for plan in self.plans]
        self.unnamed: dict[int, int] = {}
        """The columns that hold values but have no header, with the first such line."""

    def add(self, chunk: Chunk) -> None:
        if chunk.headers != self.headers:
            self.headers = chunk.headers
            self.plans = self._plan()
            for plan, part in zip(self.plans, self.parts, strict=True):
                part.columns, part.details["headers"] = plan.columns, plan.headers
        self._find_unnamed(chunk)
        for plan, part in zip(self.plans, self.parts, strict=True):
            mapped = map_chunk(plan, chunk)
            faults = pl.concat([mapped.faults, *self._own_faults(plan, mapped.cells)])
            part.add(self._with_publisher(plan, mapped.cells), mapped.typed, faults)
        self.run.progress("reading", self.staging.rows, chunk.share)

    def finish(self) -> None:
        note = partial(self.run.note, sheet=self.table.shown_sheet)
        for said in self.table.notes:
            note(said.level, said.code, said.message, line=said.line)
        if (original := batch_corrected(self.headers)) and not self.assigned.earlier_parts:
            message = (
                f"These rows come from a batch {original} that this location does not know, so that batch's mapping "
                "and its decisions about dates and numbers were not used."
            )
            note("warning", "unknown_original", message)
        elif self.assigned.earlier_parts and not original:
            message = "This is an error workbook, so it was read with the mapping and the decisions of its first file."
            note("info", "error_workbook", message)
        for position, line in self.unnamed.items():
            message = f"Column {position + 1} holds values but has no header, so it was not loaded. Give it a header."
            note("warning", "unnamed_column", message, line=line)
        for plan in (plan for plan in self.plans if not plan.edits_golden_records):
            about = partial(note, entity=plan.entity.name, line=self.table.header_line or None)
            # Whoever corrects an error workbook has been told already.
            for position, name in ({} if self.assigned.earlier_parts else plan.suggestions()).items():
                header = plan.headers[position]
                message = (
                    f"'{header}' is no field, and is kept as an attribute. If it is the {plan.entity.name}'s {name}, "
                    f"rename the column or add {map_option(name, header)}."
                )
                about("warning", "similar_header", message, column=header)
            if plan.others:
                kept = [plan.headers[position] for position in plan.others]
                respelled = "".join(
                    f" '{plan.headers[position]}' goes into the stored attribute '{name}'."
                    for position, name in plan.others.items()
                    if name != plan.headers[position]
                )
                about("info", "attributes", f"Kept as text attributes: {listed(kept)}.{respelled}")

    def _plan(self) -> list[Plan]:
        self.run.flush()
        plans = plan_table(self.headers, self.assigned.readings, partial(stored_attribute_names, self.run.location))
        problems = [problem for plan in plans for problem in plan.problems]
        # An empty JSON list has no headers to find fault with.
        if problems and self.headers:
            where = f"In '{self.table.sheet}': " if self.table.sheet else ""
            raise Refused(problems[0].code, where + problems[0].message)
        return plans

    def _open(self, plan: Plan) -> Part:
        location, mapping = self.run.configuration.location, plan.mapping
        earlier = self.assigned.earlier_parts.get(plan.entity.name)
        dots_may_group = earlier["details"]["dots_may_group"] if earlier else self.table.separator == ";"
        conventions = Conventions(
            mapping.date_order or location.date_order,
            mapping.decimal_mark or location.decimal_mark,
            location.country,
            dots_may_group,
        )
        return self.staging.open_part(
            plan.entity.name,
            sheet=self.table.shown_sheet,
            columns=plan.columns,
            conventions=conventions,
            # An error workbook has only some rows, which could suggest another date order than all did.
            infer=not earlier,
            settled=decisions_of(earlier) if earlier else {},
            repeats=mapping.repeats,
            only=mapping.only,
            details={
                "mapping": mapping.as_json(),
                "headers": plan.headers,
                "dots_may_group": dots_may_group,
                "publisher": self._publisher(plan),
                "error_sheet": self._error_sheet(),
            },
        )

    def _error_sheet(self) -> str:
        """This table's name in an error workbook: its own, if a workbook allows that."""
        name = self.table.sheet or sheet_name(self.plans[-1].entity)
        name = re.sub(r"[][\\/*?:\x00-\x1f]|^'|'$", "_", name[:MAX_SHEET_NAME_LENGTH])
        taken = {part.details.get("error_sheet", "").casefold() for part in self.staging.parts[: self.number]}
        return f"{name[:25]} ({self.number})" if name.casefold() in taken else name

    def _publisher(self, plan: Plan) -> str:
        earlier = self.assigned.earlier_parts.get(plan.entity.name)
        publisher: str = self.run.load.publisher or (earlier["details"]["publisher"] if earlier else "")
        return publisher

    def _with_publisher(self, plan: Plan, cells: pl.DataFrame) -> pl.DataFrame:
        """The rows of an error workbook keep the publisher of their first load."""
        publisher = self._publisher(plan)
        if publisher == self.run.load.publisher:
            return cells
        named = clean_text(cells["publisher"]).values.replace("", None) if "publisher" in cells.columns else None
        return cells.with_columns(publisher=pl.lit(named, pl.String).fill_null(publisher))

    def _own_faults(self, plan: Plan, cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if self.only_publisher and "publisher" in cells.columns:
            own = self.run.load.publisher
            message = f"This token publishes only as '{own}'. Remove the row, or use that publisher's token."
            is_other = ~clean_text(cells["publisher"]).values.is_in(["", own])
            yield row_faults(is_other, "publisher", "wrong_publisher", message)

    def _find_unnamed(self, chunk: Chunk) -> None:
        plan = self.plans[-1]
        if plan.mapping.other_columns == "ignore":
            return
        for position, header in enumerate(plan.headers):
            if not header and position not in self.unnamed:
                lines = chunk.cells["line"].filter(clean_text(chunk.cells[str(position)]).values != "")
                if len(lines):
                    self.unnamed[position] = lines[0]


def _note_skipped(run: Run, sheets: Sheets, table: Table) -> None:
    if table.refusal:
        run.note(
            "warning", "skipped_sheet", f"A sheet was skipped unread. {table.refusal.message}", sheet=table.shown_sheet
        )
        return
    is_other_file = table.member and table.sheet == table.member
    if not (table.headers or is_other_file) or table.sheet == LISTS_SHEET:
        return
    # A sheet of notes is nothing to worry about. One with keys probably has a mistyped name.
    has_keys = any(header.strip().casefold().endswith("key") for header in table.headers)
    what = "file" if is_other_file else "sheet"
    message = f"The {what} '{table.sheet}' was skipped. Only these are loaded: {sheets.expected}."
    if table.hidden:
        message = f"The sheet '{table.sheet}' is hidden, so it was skipped. Show it, or name it as a mapping's `sheet`."
    level = "warning" if has_keys and not sheets.entity and not sheets.mapping else "info"
    run.note(level, "skipped_sheet", message, sheet=table.shown_sheet)
