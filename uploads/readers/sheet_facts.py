"""What calamine does not tell about a sheet, and how its rows are corrected for that."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from string import ascii_uppercase
from typing import Any

from django.conf import settings

from hub.errors import TooLarge
from uploads.readers.cells import EXACT_DIGITS, BadCell

Position = tuple[int, int]
"""Row and column, from 0."""

Line = tuple[int, list[Any]]
"""A row's number as the spreadsheet shows it, and its values."""

_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)')

NO_RESULT = BadCell(
    "=…",
    "formula_without_result",
    "The cell has a formula whose result was never calculated. Open the workbook, recalculate it and save it.",
)


def error_cell(text: str) -> BadCell:
    return BadCell(text, "error_cell", f"The cell shows the error {text}. Correct its formula, or type the value.")


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]


class SheetTooLarge(TooLarge):
    pass


def sheet_too_large(sheet: str, last_row: int, last_column: int) -> SheetTooLarge:
    return SheetTooLarge(
        "sheet_too_large",
        f"The values of sheet '{sheet}' reach as far as {column_letters(last_column)}{last_row + 1}, and the "
        f"limits are {settings.ASSAY_MAX_COLUMNS:,} columns and {settings.ASSAY_MAX_SHEET_CELLS:,} cells. "
        "Delete any stray value in that row or column, or save the sheet as CSV.",
    )


def check_extent(sheet: str, last_row: int, last_column: int, width: int = 0) -> None:
    """Calamine spends 32 bytes on each cell up to the farthest one, filled or not."""
    if width > settings.ASSAY_MAX_COLUMNS or (last_row + 1) * (last_column + 1) > settings.ASSAY_MAX_SHEET_CELLS:
        raise sheet_too_large(sheet, last_row, last_column)


def padding(format_code: str) -> str | None:
    """For a format that shows leading zeros, such as `00000\\-0000` or `0#" "##`: its text with NUL for a digit."""
    pattern = ""
    for quoted, escaped, plain in _FORMAT_PART.findall(format_code.split(";")[0]):
        if plain not in ("", "0", "#", "-", " ", "(", ")", "+", "/"):
            return None
        # A # shows no zero of its own, unless a 0 stands before it.
        is_digit = plain == "0" or (plain == "#" and ("\0" in pattern or pattern.endswith("0")))
        pattern += quoted + escaped + ("\0" if is_digit else plain.strip("#"))
    if re.fullmatch("0+\0+", pattern) and "0" not in _FORMAT_PART.sub(r"\3", format_code):
        return pattern.rstrip("\0") + "\0"  # "0"# puts a zero before a number of any length.
    # A single 0 pads nothing, and what stands beside it is a unit.
    return pattern if pattern.count("\0") > 1 or re.fullmatch("0+\0", pattern) else None


@dataclass
class SheetFacts:
    bad: dict[int, dict[int, BadCell]] = field(default_factory=lambda: defaultdict(dict))
    """By row and column: cells that calamine takes for empty, or for a false result."""
    padded: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """By row and column: a pattern such as `\\0\\0\\0-\\0\\0`, in which each NUL stands for a digit."""
    merges: list[tuple[Position, Position]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    knows_merges: bool = False

    def corrected(self, rows: Iterable[list[Any]], first_column: int, width: int) -> Iterator[Line]:
        """The filled rows. Faulty cells that calamine left outside its range widen it to the right and below."""
        beyond = max((column for cells in self.bad.values() for column in cells), default=0) + 1 - first_column - width
        last_bad = max(self.bad, default=-1)
        for number, row in enumerate(chain(rows, repeat(None))):
            if row is None:
                if number > last_bad:
                    return
                row = [""] * width
            if beyond > 0:
                row += [""] * beyond
            if number in self.padded:
                for column, pattern in self.padded[number].items():
                    if 0 <= column - first_column < len(row):
                        row[column - first_column] = _pad(row[column - first_column], pattern)
            if number in self.bad:
                for column, cell in self.bad[number].items():
                    if column >= first_column:
                        row[column - first_column] = cell
            if any(row) or row.count("") < len(row):
                yield number + 1, row

    def merged(self, lines: Iterator[Line], first_column: int) -> Iterator[Line]:
        """A merged cell's value goes to each row that it spans. The other columns that it covers are absent."""
        starts = defaultdict(list)
        for (top, left), (bottom, right) in self.merges:
            if left >= first_column:
                starts[top + 1].append((bottom + 1, left - first_column, right + 1 - first_column))
        spans: list[tuple[int, int, int, Any]] = []
        for line, row in lines:
            if spans or line in starts:
                spans = [span for span in spans if span[0] >= line]
                spans += [(last, left, end, row[left]) for last, left, end in starts.get(line, ()) if left < len(row)]
                for _, left, end, value in spans:
                    row[left:end] = [value if column == left else None for column in range(left, min(end, len(row)))]
            yield line, row


def _pad(value: Any, pattern: str) -> Any:
    if type(value) not in (int, float) or not 0 <= value < 10**EXACT_DIGITS or value != int(value):
        return value
    digits = str(int(value)).zfill(pattern.count("\0"))
    surplus = len(digits) - pattern.count("\0")
    places = iter([digits[: surplus + 1], *digits[surplus + 1 :]])
    return re.sub("\0", lambda _: next(places), pattern) if pattern.strip("\0") else digits
