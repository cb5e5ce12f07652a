"""Reads a load's rows of one entity from their landing table, in blocks of whole columns."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
import psycopg
from django.conf import settings
from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, commas
from hub.engine.prefetch import one_ahead
from hub.errors import TooLarge
from hub.landing.tables import CONTROLS, column_name, landing_table
from hub.models import Load
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import declared_as

statements = Statements(__file__)

FIRST_BLOCK_ROWS = 2_000
BLOCK_BYTES = 3 << 20
CHUNK_CELLS = 1_000_000
FAULTS = {"row": pl.UInt32, "column": pl.String, "code": pl.String, "message": pl.String}

LandedBlock = tuple[pl.DataFrame, pl.DataFrame]
"""Cells and faults, as the engine takes them."""


@dataclass
class Reader:
    connection: psycopg.Connection[Any]
    load: Load
    entity: Entity
    fields: list[str]
    """The table's columns for fields, including any whose declaration has been removed since."""

    def chunks(self) -> Generator[LandedBlock, None, None]:
        return one_ahead(self._blocks())

    def _blocks(self) -> Iterator[LandedBlock]:
        columns = [*CONTROLS, *self.fields]
        array = SQL("CASE WHEN count({0}) > 0 THEN json_agg({0})::text END")
        as_arrays = commas(array.format(Identifier(column)) for column in columns)
        place = {"load": self.load.pk, "after": 0, "limit": FIRST_BLOCK_ROWS}
        line = 1
        while True:
            [(rows, last, with_attributes, with_faults, *arrays)] = self._read("read_block", place, columns=as_arrays)
            if not rows:
                return
            filled = {column: array for column, array in zip(columns, arrays, strict=True) if array}
            attributes = self._attributes(place) if with_attributes else []
            # Each attribute becomes a whole column, even if few rows have it. So a wide block gets fewer rows.
            most_rows = CHUNK_CELLS // (len(filled) + len(attributes) + 1)
            if rows > 2 * most_rows:
                place["limit"] = most_rows
                continue
            faults = self._read("read_faults", place) if with_faults else []
            yield self._cells(range(line, line + rows), filled, attributes), pl.DataFrame(faults, FAULTS, orient="row")
            if rows < place["limit"]:
                return
            size = sum(map(len, filled.values())) + sum(len(values) for *_, values in attributes)
            place |= {"after": last, "limit": max(1, min(most_rows, rows * BLOCK_BYTES // (size + 1)))}
            line += rows

    def _attributes(self, place: dict[str, int]) -> list[Any]:
        attributes = self._read("read_attributes", place)
        if len(attributes) > settings.ASSAY_MAX_COLUMNS:
            raise TooLarge(
                "too_many_columns",
                f"The rows have {len(attributes):,} different attributes, and the limit is"
                f" {settings.ASSAY_MAX_COLUMNS:,}. Leave out those that you do not need.",
            )
        return attributes

    def _cells(self, lines: range, columns: dict[str, str], attributes: list[Any]) -> pl.DataFrame:
        known = {column_name(name): name for name in (*CONTROLS, *self.entity.field)}
        cells = {known.get(column) or self._name_of(column): _decode(array) for column, array in columns.items()}
        for attribute, positions, values in attributes:
            spread = pl.repeat(None, len(lines), dtype=pl.String, eager=True)
            spread = spread.scatter(_decode(positions, pl.UInt32), _decode(values))
            name = self._name_of(attribute)
            cells[name] = cells[name].fill_null(spread) if name in cells else spread
        return pl.DataFrame({"line": pl.int_range(lines.start, lines.stop, eager=True), **cells})

    def _name_of(self, attribute: str) -> str:
        """The column for an attribute: its field, if it has been declared since the row landed."""
        return declared_as(self.entity, attribute) or ATTRIBUTE + attribute

    def _read(self, statement: str, place: dict[str, int], **parts: Composable) -> list[Any]:
        block = statements.compose("block", table=landing_table(self.load.location_id, self.entity.name))
        query = statements.compose(statement, block=block, **parts)
        return self.connection.execute(query.as_bytes(self.connection), place, prepare=False).fetchall()


def _decode(array: str, dtype: type[pl.DataType] = pl.String) -> pl.Series:
    decoded: pl.Series = pl.Series([array]).str.json_decode(pl.List(dtype))[0]
    return decoded
