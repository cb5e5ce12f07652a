"""Finds a table's header below any titles, and drops the rows that hold no data."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import polars as pl

from hub.errors import Refused
from hub.schema.fields import fold
from uploads.readers.limits import check_columns
from uploads.readers.tables import NO_HEADER, Chunk, Note, ReadOptions

SEARCHED_ROWS = 100

_BLANK = r"^[\s\x00\x1a]*$"
_DIGIT = re.compile(r"\d")
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/T-]*")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def has_numbers(self) -> bool:
        return any(_NUMBER_OR_DATE.fullmatch(cell) for cell in self.cells)

    def known(self, names: Set[str]) -> int:
        return len({fold(cell) for cell in self.cells} & names)


def shown_rows(rows: Sequence[Row]) -> list[tuple[int, Sequence[str]]]:
    return [(row.line, row.cells) for row in rows[:SEARCHED_ROWS] if row.filled]


def stated_header_line(options: ReadOptions, sheet: str | None) -> int | None:
    lines = {name and fold(name): line for name, line in options.header_rows.items()}
    return lines.get(sheet and fold(sheet), lines.get(None))


def find_header(rows: Sequence[Row], known: Set[str], stated_line: int | None, first_column: int = 0) -> Row | None:
    """The header among a table's first rows. None if they are all blank."""
    rows = [row for row in rows if row.filled]
    if rows and stated_line == NO_HEADER:
        return Row(NO_HEADER, [str(first_column + position + 1) for position in range(_usual_width(rows))])
    if stated_line is not None:
        return next((row for row in rows if row.line == stated_line), None)
    if not rows:
        return None
    at = _first_full_row(rows)
    recognised = rows[at].known(known)
    for position, row in enumerate(rows):
        count = row.known(known)
        mostly_known = count >= 2 and 2 * count >= row.filled and not row.has_numbers
        if position < at:
            is_header = count > recognised and _leaves_columns_unnamed(rows, position, at, count)
        elif position == at + 1:
            # A row of the sender's own names, or of groups, may stand above the row of field names.
            is_header = mostly_known and count > recognised
            if is_header or any(cell.startswith("_op") and fold(cell) in known for cell in row.cells):
                return _filled_from(row, rows[at])
        else:
            is_header = mostly_known and recognised < 2 and position != at
        if is_header:
            return row
    return rows[at]


def _leaves_columns_unnamed(rows: Sequence[Row], position: int, full: int, known: int) -> bool:
    """Whether a row with field names is the header, though a fuller row follows. `Site, Gent Zuid` is only a title."""
    row = rows[position]
    if _heads_numbers(rows, full):
        return known >= 2 and 2 * known > row.filled and position + 1 == full
    is_plausible = known == row.filled or 2 * row.filled > rows[full].filled
    return is_plausible and (known >= 2 or row.line + 1 == rows[full].line)


def _heads_numbers(rows: Sequence[Row], at: int) -> bool:
    """Whether a row is all words, and one of them stands above a column of numbers or codes."""
    below = [row.cells for row in rows[at + 1 : at + 6] if len(row.cells) == len(rows[at].cells)]
    if rows[at].has_numbers or not below:
        return False
    return any(
        cell.strip() and not _DIGIT.search(cell) and all(_DIGIT.search(cells[position]) for cells in below)
        for position, cell in enumerate(rows[at].cells)
    )


def _filled_from(row: Row, above: Row) -> Row:
    pairs = zip(row.cells, chain(above.cells, repeat("")), strict=False)
    return Row(row.line, [own if own.strip() else other for own, other in pairs])


def _first_full_row(rows: Sequence[Row]) -> int:
    """Titles and notes fill fewer cells than the table below them."""
    usual_width = _usual_width(rows)
    fullest = max(row.filled for row in rows if len(row.cells) == usual_width)
    at = next(position for position, row in enumerate(rows) if 4 * row.filled >= 3 * fullest)
    while (later := _header_below_title(rows, at)) is not None:
        at = later
    # If a header leaves some columns unnamed, the first record is fuller than it. So step back.
    while at and rows[at].has_numbers and rows[at - 1].line + 1 == rows[at].line and 2 * rows[at - 1].filled >= fullest:
        at -= 1
    # Notes may be nearly as full as the header, which is then the last row of words before rows with numbers.
    below = next((position for position in range(at, len(rows) - 1) if rows[position].has_numbers), at)
    if below > at + 1 and rows[below - 1].filled == fullest > rows[at].filled and rows[below + 1].has_numbers:
        return below - 1
    return at


def _usual_width(rows: Sequence[Row]) -> int:
    cells_by_width = Counter[int]()
    for row in rows:
        cells_by_width[len(row.cells)] += len(row.cells)
    return cells_by_width.most_common(1)[0][0]


def _header_below_title(rows: Sequence[Row], at: int) -> int | None:
    """The header's position if row `at` is only a title. Two signs are needed, such as a label and a gap."""
    row = rows[at]
    texts = [cell.strip() for cell in row.cells if cell.strip()]
    has_label = any(text.endswith(":") and not after.endswith(":") for text, after in pairwise(texts))
    for later in range(at + 1, min(at + 10, len(rows) - 1)):
        if rows[later].filled >= row.filled and not rows[later].has_numbers:
            is_apart = rows[later].line > rows[later - 1].line + 1
            signs = has_label + row.has_numbers + is_apart + (row.filled < rows[later].filled)
            is_sure = has_label or row.has_numbers or _heads_numbers(rows, later)
            signs += is_apart and _heads_numbers(rows, later)
            return later if signs >= 2 and is_sure and (has_label or is_apart or later == at + 1) else None
    return None


def check_header(header: Row, rows: Sequence[Row]) -> list[Note]:
    """Refuse an impossible header, and tell what was left out above it."""
    check_columns(len(header.cells))
    if any("\0" in cell for cell in header.cells):
        raise Refused("not_a_table", f"The header on line {header.line} holds NUL bytes, so this is no table of text.")
    if not any(row.filled and row.line < header.line for row in rows):
        return []
    message = f"Line {header.line} is the header, and what stands above it was skipped. A mapping can set `header_row`."
    return [Note("info", "title_rows", message, header.line)]


def missing_header(line: int) -> Refused:
    return Refused(
        "no_header", f"`header_row` is {line}, but no row of names starts on that line. Correct the mapping."
    )


def data_rows(chunk: Chunk, notes: list[Note] | None) -> Chunk:
    """Drop blank rows, and repeats of the header as in joined files. `notes` is None if there is no header."""
    names = chunk.cells.columns[1:]
    blank = [pl.col(name).str.contains(_BLANK) for name in names]
    again = [pl.col(name) == header for name, header in zip(names, chunk.headers, strict=True)]
    # In a table of one column, the header's word could be a value.
    again.append(pl.lit(len(names) > 1 and notes is not None))
    # Nearly always the first column shows that there is nothing to drop. Its extremes are far quicker than a pattern.
    first = pl.col(names[0])
    may_be_blank = (first.min() < "!") | (first.max() > "\x7f")
    if not chunk.cells.select(may_be_blank | again[0].any()).item():
        return chunk
    if not chunk.cells.select((blank[0] | again[0]).any()).item():
        return chunk
    found = chunk.cells.select("line", blank=pl.all_horizontal(blank), again=pl.all_horizontal(again))
    if notes is not None and found["again"].any() and not any(note.code == "header_again" for note in notes):
        line = found.filter("again")["line"][0]
        notes.append(
            Note("info", "header_again", f"Rows that repeat the header, as on line {line}, were skipped.", line)
        )
    keep = ~(found["blank"].fill_null(True) | found["again"].fill_null(False))
    return chunk.only(keep.scatter(chunk.faults["row"].unique().sort(), True))
