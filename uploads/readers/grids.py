"""Turns the rows of a sheet into a table, whichever format they were read from."""

from collections.abc import Iterator, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice

from python_calamine import CellError

from hub.errors import Refused
from uploads.readers.cells import EXACT_DIGITS, BadCell, Format, lost_digits, write_boolean
from uploads.readers.footers import without_footers
from uploads.readers.header import (
    SEARCHED_ROWS,
    Row,
    check_header,
    data_rows,
    find_header,
    shown_rows,
    stated_header_line,
)
from uploads.readers.sheet_facts import Line, error_cell
from uploads.readers.tables import Chunk, Note, ReadOptions, Table

CELLS_PER_CHUNK = 200_000


def _write_number(number: float) -> str | BadCell:
    """Round to the 15 digits that a spreadsheet shows. Those beyond are the noise of binary fractions."""
    text = f"{number:.{EXACT_DIGITS}g}"
    if not abs(float(text)) < 10**EXACT_DIGITS:
        return lost_digits(repr(number))
    return format(Decimal(text), "f") if "e" in text else text


def _write_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration.total_seconds())), 60)
    return f"{'-' if duration < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


WORKBOOK = Format(
    {
        float: _write_number,
        int: _write_number,
        bool: write_boolean,
        date: date.isoformat,
        datetime: datetime.isoformat,
        time: time.isoformat,
        timedelta: _write_duration,
        CellError: lambda error: error_cell(error.value),
    },
    typed=frozenset({float, int, date, datetime}),
)


def sheet_table(
    sheet: str,
    lines: Iterator[Line],
    last_line: int,
    hidden_rows: Set[int],
    options: ReadOptions,
    first_column: int = 0,
) -> Table:
    """The rows must be equally wide. `hidden_rows` counts from 0."""
    stated_line = stated_header_line(options, sheet)
    top = list(islice(lines, (stated_line or 0) + SEARCHED_ROWS))
    top_rows = [Row(line, [WORKBOOK.text(value) for value in values]) for line, values in top]
    header = find_header(top_rows, options.known_headers, stated_line, first_column)
    if header is None:
        message = f"`header_row` is {stated_line}, but that row is empty. Correct the mapping."
        return Table(sheet, [], None, iter(()), [Note("warning", "no_header", message)] if stated_line else [])
    notes, headers = check_header(header, top_rows), list(header.cells)
    body = chain((line for line in top if line[0] > header.line), lines)
    chunks = without_footers(_chunks(body, headers, last_line, notes if header.line else None), notes)
    if hidden_rows:
        chunks = _counting_hidden(chunks, hidden_rows, notes)
    return Table(sheet, headers, header.line, chunks, notes, first_rows=shown_rows(top_rows))


def unread_sheet(sheet: str, refusal: Refused) -> Table:
    def chunks() -> Iterator[Chunk]:
        yield from ()
        raise refusal

    return Table(sheet, [], None, chunks(), refusal=refusal)


def _chunks(lines: Iterator[Line], headers: list[str], last_line: int, notes: list[Note] | None) -> Iterator[Chunk]:
    while some := list(islice(lines, CELLS_PER_CHUNK // len(headers) + 1)):
        numbers, rows = zip(*some, strict=True)
        columns = list(zip(*rows, strict=True))
        yield data_rows(WORKBOOK.chunk(numbers, columns, headers, min(1.0, numbers[-1] / last_line)), notes)


def _counting_hidden(chunks: Iterator[Chunk], hidden_rows: Set[int], notes: list[Note]) -> Iterator[Chunk]:
    hidden: list[int] = []
    for chunk in chunks:
        hidden += sorted(row + 1 for row in hidden_rows & set(chunk.cells["line"] - 1))
        yield chunk
    if hidden:
        count = "1 row is" if len(hidden) == 1 else f"{len(hidden):,} rows are"
        message = f"{count} hidden or filtered out, from line {hidden[0]}. Hidden rows are read like the others."
        notes.append(Note("info", "hidden_rows", message, hidden[0]))
