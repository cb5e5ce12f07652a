"""Reads a load's rows of one entity from their landing table, in blocks of whole columns."""

import secrets
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import polars as pl
import psycopg
from django.conf import settings
from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, commas, rendered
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
SHORT_TEXT = 10_000
"""Python splits this many characters sooner than Polars starts a query."""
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
        blocks = self._blocks()
        if first := next(blocks, None):
            yield first
            # Most loads end here, and are not worth a thread.
            yield from one_ahead(blocks) if first[0].height >= FIRST_BLOCK_ROWS else blocks

    def _blocks(self) -> Iterator[LandedBlock]:
        columns = [*CONTROLS, *self.fields]
        parts = _aggregates(*columns)
        place: dict[str, Any] = {"load": self.load.pk, "after": 0, "limit": FIRST_BLOCK_ROWS, **_marks("")}
        line = 1
        while True:
            [(rows, last, with_attributes, with_faults, counts, *texts)] = self._read("read_block", place, **parts)
            if not rows:
                return
            filled = [_split(name, text, place) for name, text in zip(columns, texts, strict=True) if text is not None]
            if [(len(cells), cells.count()) for cells in filled] != [(rows, count) for count in counts if count]:
                place |= _marks(secrets.token_hex(4))  # A value holds one of the marks.
                continue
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
            size = sum(map(len, filter(None, texts))) + sum(len(values) for *_, values in attributes)
            place |= {"after": last, "limit": max(1, min(most_rows, rows * BLOCK_BYTES // (size + 1)))}
            line += rows

    def _attributes(self, place: dict[str, Any]) -> list[Any]:
        attributes = self._read("read_attributes", place)
        if len(attributes) > settings.ASSAY_MAX_COLUMNS:
            raise TooLarge(
                "too_many_columns",
                f"The rows have {len(attributes):,} different attributes, and the limit is"
                f" {settings.ASSAY_MAX_COLUMNS:,}. Leave out those that you do not need.",
            )
        return attributes

    def _cells(self, lines: range, columns: list[pl.Series], attributes: list[Any]) -> pl.DataFrame:
        known = {column_name(name): name for name in (*CONTROLS, *self.entity.field)}
        cells = {known.get(column.name) or self._name_of(column.name): column for column in columns}
        for attribute, positions, values in attributes:
            spread = pl.repeat(None, len(lines), dtype=pl.String, eager=True)
            spread = spread.scatter(_decode(positions, pl.UInt32), _decode(values))
            name = self._name_of(attribute)
            cells[name] = cells[name].fill_null(spread) if name in cells else spread
        return pl.DataFrame({"line": pl.int_range(lines.start, lines.stop, eager=True), **cells})

    def _name_of(self, attribute: str) -> str:
        """The column for an attribute: its field, if it has been declared since the row landed."""
        return declared_as(self.entity, attribute) or ATTRIBUTE + attribute

    def _read(self, statement: str, place: dict[str, Any], **parts: Composable) -> list[Any]:
        block = statements.compose("block", table=landing_table(self.load.location_id, self.entity.name))
        query = statements.compose(statement, block=block, **parts)
        return self.connection.execute(query.as_bytes(self.connection), place, prepare=False).fetchall()


@lru_cache(256)
def _aggregates(*columns: str) -> dict[str, Composable]:
    joined = SQL("CASE WHEN count({0}) > 0 THEN string_agg(coalesce({0}, %(null)s), %(separator)s) END")
    of_each = {"counts": SQL("count({})"), "texts": joined}
    return {part: rendered(commas(map(each.format, map(Identifier, columns)))) for part, each in of_each.items()}


def _marks(suffix: str) -> dict[str, str]:
    """What stands between the values of a column, and for NULL. PostgreSQL would take twice as long to write JSON."""
    return {"separator": "\x1f" + suffix, "null": "\x1e" + suffix}


def _split(name: str, text: str, marks: dict[str, Any]) -> pl.Series:
    if len(text) < SHORT_TEXT:
        values = [None if value == marks["null"] else value for value in text.split(marks["separator"])]
        return pl.Series(name, values, pl.String)
    cells: pl.Series = pl.Series([text]).str.split(marks["separator"])[0]
    return (cells.replace(marks["null"], None) if marks["null"] in text else cells).alias(name)


def _decode(array: str, dtype: type[pl.DataType] = pl.String) -> pl.Series:
    decoded: pl.Series = pl.Series([array]).str.json_decode(pl.List(dtype))[0]
    return decoded
