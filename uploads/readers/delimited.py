"""CSV and its kin. A row that is not surely what its author meant gets a fault, and never shifts another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import IO

import polars as pl

from uploads.readers.dialect import Dialect, stated_separator
from uploads.readers.footers import without_footers
from uploads.readers.header import (
    SEARCHED_ROWS,
    Row,
    check_header,
    data_rows,
    find_header,
    missing_header,
    shown_rows,
    stated_header_line,
)
from uploads.readers.limits import check_columns
from uploads.readers.quoting import Quoting, find_quoting
from uploads.readers.tables import Chunk, ReadOptions, Table, empty_file, fault_frame
from uploads.readers.text import BLOCK_BYTES, Text, whole_lines

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 18
MAX_QUOTED_BYTES = 3 << 20
"""A quote that stays open for longer is a stray one."""


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    rows: list[Row]
    """The file's first rows, split with this dialect."""
    header: Row
    first_data_line: int
    quoting: Quoting


def read_delimited(blocks: Iterator[bytes], text: Text, options: ReadOptions) -> Table:
    blocks = whole_lines(blocks)
    first, first_line, separators = next(blocks, b"\n"), 1, SEPARATORS
    if stated := stated_separator(first):
        first, first_line, separators = first[stated.end() :] or next(blocks, b"\n"), 2, stated[1].decode()
    layout = _choose_layout(first, first_line, separators, options)
    text.notes.extend(check_header(layout.header, layout.rows))
    headers = _headers(layout)
    quoting, header_notes = layout.quoting, text.notes if layout.header.line else None
    body = _split_lines(quoting.standard(first), layout.first_data_line - first_line)[1]
    parsed = _parse(chain([body], map(quoting.standard, blocks)), layout.dialect, layout.first_data_line, len(headers))
    restored = ((cells.with_columns(quoting.restored(pl.col(pl.String))), faults) for cells, faults in parsed)
    chunks = (data_rows(Chunk(cells, headers, text.share, faults=faults), header_notes) for cells, faults in restored)
    filled = without_footers(chunks, text.notes)
    separator, first_rows = layout.dialect.separator, shown_rows(layout.rows)
    return Table(None, headers, layout.header.line, filled, text.notes, separator, first_rows=first_rows)


def read_own_csv(file: IO[bytes]) -> tuple[list[str], Iterator[pl.DataFrame]]:
    """The headers and rows of a file that Assay wrote, about which nothing needs to be found out."""
    dialect, blocks = Dialect(","), whole_lines(iter(partial(file.read, BLOCK_BYTES), b""))
    first = next(blocks)
    records = dialect.records(first, 1, final=True)[0].head(1)
    headers = records.select(dialect.cells(pl.col("text"))).item().to_list()
    body = _split_lines(first, records["lines"].item())[1]
    return headers, (cells.drop("line") for cells, _ in _parse(chain([body], blocks), dialect, 1, len(headers)))


def _choose_layout(block: bytes, first_line: int, separators: str, options: ReadOptions) -> Layout:
    """The separator under which the header is best known, and most rows are as wide as it is."""
    stated_line = stated_header_line(options, None)
    sample = _split_lines(block, (stated_line or 0) + 10 * SEARCHED_ROWS)[0]
    layouts = []
    for separator in [mark for mark in separators if mark.encode() in sample] or separators[0]:
        dialect, quoting = Dialect(separator), find_quoting(sample, separator)
        records = dialect.records(quoting.standard(sample), first_line, final=True)[0]
        rows = _first_rows(dialect, quoting, records.head((stated_line or 0) + SEARCHED_ROWS))
        if header := find_header(rows, options.known_headers, stated_line):
            after = header.line + records.filter(line=header.line)["lines"].item() if header.line else first_line
            layouts.append(Layout(dialect, rows, header, after, quoting))
    if not layouts:
        raise missing_header(stated_line) if stated_line else empty_file()

    def fit(layout: Layout) -> tuple[bool, int, int, int]:
        width = len(layout.header.cells)
        agreeing = sum(len(row.cells) == width for row in layout.rows)
        known = layout.header.known(options.known_headers) if layout.header.line else 0
        return width > 1, known, agreeing, width

    best = max(layouts, key=fit)
    if len(best.header.cells) == 1 and best.dialect.separator != separators[0]:
        return replace(best, dialect=Dialect(separators[0]))
    return best


def _first_rows(dialect: Dialect, quoting: Quoting, records: pl.DataFrame) -> list[Row]:
    rows = records.select("line", dialect.cells(pl.col("text").str.head(SAMPLE_BYTES)))
    rows = rows.with_columns(pl.col("text").list.eval(quoting.restored(pl.element())))
    return [Row(line, cells) for line, cells in rows.iter_rows()]


def _headers(layout: Layout) -> list[str]:
    """Some programs end each row with a separator but not the header, or the other way round."""
    headers = list(layout.header.cells)
    rows = [row.cells for row in layout.rows if row.line > layout.header.line and row.filled]
    if not rows:
        return headers
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < len(headers) and not any(header.strip() for header in headers[width:]):
        return headers[:width]
    if count == len(rows) > 1 and not any(cell.strip() for cells in rows for cell in cells[len(headers) :]):
        check_columns(width)
        return headers + [""] * (width - len(headers))
    return headers


def _split_lines(block: bytes, count: int) -> tuple[bytes, bytes]:
    """The first lines, and the others."""
    end = sum(map(len, block.splitlines(keepends=True)[:count]))
    return block[:end], block[end:]


def _parse(
    blocks: Iterator[bytes], dialect: Dialect, line: int, width: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    rest = b""

    def parsed(block: bytes, final: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
        nonlocal line, rest
        if width > 1 and dialect.is_regular(block, width):
            cells, rest = dialect.parse_regular(block, width), b""
            line += cells.height
            return cells.select(pl.int_range(line - cells.height, line).alias("line"), pl.all()), fault_frame()
        records, rest = dialect.records(block, line, final)
        line += int(records["lines"].sum())
        return _parse_records(records, dialect, width)

    for block in filter(None, blocks):
        yield parsed(rest + block, final=False)
        if len(rest) > MAX_QUOTED_BYTES:
            yield parsed(rest, final=True)
    if rest:
        yield parsed(rest, final=True)


def _parse_records(records: pl.DataFrame, dialect: Dialect, width: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Polars' parser takes the regular records, and slower patterns only the others."""
    text = pl.col("text")
    records = records.filter(~text.str.contains(rf"^[\s\x00\x1a\x{ord(dialect.separator):02x}]*$"))
    of_several_lines = pl.when(pl.col("lines") > 1).then(text)
    is_regular = dialect.regular(text, width) & ~dialect.swallows_rows(of_several_lines, width).fill_null(False)
    records = records.with_columns(is_regular=is_regular).with_row_index("row")
    regular = records.filter("is_regular")
    block = regular.select((text + "\n").str.join("").cast(pl.Binary)).item()
    cells = dialect.parse_regular(block, width).insert_column(0, regular["line"])
    if regular.height == records.height:
        return cells, fault_frame()
    others = records.filter(~pl.col("is_regular")).with_columns(cells=dialect.cells(text))
    columns = [pl.col("cells").list.get(at, null_on_oob=True).fill_null("").alias(str(at)) for at in range(width)]
    return pl.concat([cells, others.select("line", *columns)]).sort("line"), _faults(others, dialect, width)


def _faults(records: pl.DataFrame, dialect: Dialect, width: int) -> pl.DataFrame:
    text, found = pl.col("text"), pl.col("cells").list.len()
    last_line = pl.col("line") + pl.col("lines") - 1
    counted = pl.format("The header has {} cells, and this row {}.", width, found)

    def fault(code: str, *message: pl.Expr | str) -> pl.Expr:
        parts = [pl.lit(part) if isinstance(part, str) else part for part in message]
        return pl.struct(code=pl.lit(code), message=pl.concat_str(parts))

    quote_remedy = 'Put a cell that holds a quote between quotes, and double the one inside: "5"" pipe".'
    cause = (
        pl.when(~dialect.well_quoted(text))
        .then(fault("stray_quote", f"A quote in this row is not closed, or text follows it. {quote_remedy}"))
        .when(dialect.swallows_rows(text, width))
        .then(fault("stray_quote", "A stray quote joins the rows from here to line ", last_line, f". {quote_remedy}"))
        .when(found < width)
        .then(fault("short_row", counted, " Add the missing ones, and check that the file was not cut off."))
        .when(found > width)
        .then(fault("long_row", counted, f" Put quotes round a value that holds {dialect.separator!r}."))
    )
    faults = records.select("row", pl.lit(None, pl.String).alias("column"), cause=cause)
    return faults.drop_nulls("cause").unnest("cause")
