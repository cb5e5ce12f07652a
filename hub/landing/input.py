"""The input `rows`: a load's landed rows, read on the side connection while the engine copies the last block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.conf import settings
from psycopg.sql import SQL, Identifier

from hub.engine.context import Run
from hub.entities import Entity
from hub.errors import TooLarge
from hub.fields import ATTRIBUTE, fold
from hub.landing.schema import CONTROLS, column_name, landed_entities, landing_columns, landing_table
from hub.models import Batch
from hub.side import side_connection
from hub.sql import Statements, commas, execute

statements = Statements(__file__)

FIRST_BLOCK_ROWS = 2_000
BLOCK_BYTES = 8 << 20
CHUNK_CELLS = 1_000_000
FAULTS = {"row": pl.UInt32, "column": pl.String, "code": pl.String, "message": pl.String}


def stage(run: Run) -> None:
    waiting = landed_entities(run.load)
    columns = landing_columns(run.location.pk)
    staged = 0
    for entity in (entity for entity in run.configuration.all_entities.values() if entity.name in waiting):
        part = run.open_part(entity.name, repeats="combine")
        for cells, faults in _Reader(run, entity, columns[entity.name]).chunks():
            part.columns.update({name: name.removeprefix(ATTRIBUTE) for name in cells.columns if name != "line"})
            part.add(cells, faults=faults)
            staged += cells.height
            run.progress("reading", rows=staged)
        if others := [name.removeprefix(ATTRIBUTE) for name in part.columns if name.startswith(ATTRIBUTE)]:
            message = f"Kept as text attributes, since no field has these names: {', '.join(others)}."
            run.note("info", "attributes", message, entity=entity.name)


def ended(run: Run) -> None:
    if run.status in Batch.APPLIED:
        execute(
            "SELECT assay_clear_landing(%(location)s, %(load)s)", {"location": run.location.pk, "load": run.load.pk}
        )


@dataclass
class _Reader:
    run: Run
    entity: Entity
    fields: list[str]
    """The table's columns for fields. One may have outlived its declaration."""

    def chunks(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        columns = [*CONTROLS, *self.fields]
        declared = {column_name(field.name): field.name for field in self.entity.fields}
        names = [name if name in CONTROLS else declared.get(name) or self._attribute(name) for name in columns]
        place = {"load": self.run.load.pk, "after": 0, "limit": FIRST_BLOCK_ROWS}
        line = 1
        while True:
            rows, last, with_attributes, with_faults, *arrays = self._read("read_block", place, columns)[0]
            if not rows:
                return
            attributes = self._read("read_attributes", place) if with_attributes else []
            if len(attributes) > settings.ASSAY_MAX_COLUMNS:
                raise TooLarge(
                    "too_many_columns",
                    f"The rows have {len(attributes):,} different attributes, and the limit is"
                    f" {settings.ASSAY_MAX_COLUMNS:,}. Leave out those that you do not need.",
                )
            # Many attributes that few rows have make a table that is far larger than its text.
            most_rows = CHUNK_CELLS // (sum(map(bool, arrays)) + len(attributes) + 1)
            if rows > 2 * most_rows:
                place["limit"] = most_rows
                continue
            cells = {name: _decode(array) for name, array in zip(names, arrays, strict=True) if array}
            for name, positions, values in attributes:
                spread = pl.repeat(None, rows, dtype=pl.String, eager=True)
                spread = spread.scatter(_decode(positions, pl.UInt32), _decode(values))
                name = self._attribute(name)
                cells[name] = cells[name].fill_null(spread) if name in cells else spread
            faults = pl.DataFrame(self._read("read_faults", place) if with_faults else [], FAULTS, orient="row")
            yield pl.DataFrame({"line": pl.int_range(line, line + rows, eager=True), **cells}), faults
            if rows < place["limit"]:
                return
            size = sum(map(len, filter(None, arrays))) + sum(len(values) for *_, values in attributes)
            place |= {"after": last, "limit": max(1, min(most_rows, rows * BLOCK_BYTES // (size + 1)))}
            line += rows

    def _attribute(self, name: str) -> str:
        """It may have been declared since it landed."""
        return next((field.name for field in self.entity.declared if fold(field.name) == fold(name)), ATTRIBUTE + name)

    def _read(self, statement: str, place: dict[str, int], columns: list[str] | None = None) -> list[Any]:
        block = statements.compose("block", table=landing_table(self.run.location.pk, self.entity.name))
        array = SQL("CASE WHEN count({0}) > 0 THEN json_agg({0})::text END")
        arrays = commas(array.format(Identifier(column)) for column in columns or ())
        query = statements.compose(statement, block=block, columns=arrays)
        return side_connection().execute(query, place).fetchall()  # type: ignore[call-overload,no-any-return]


def _decode(array: str, dtype: type[pl.DataType] = pl.String) -> pl.Series:
    decoded: pl.Series = pl.Series([array]).str.json_decode(pl.List(dtype))[0]
    return decoded
