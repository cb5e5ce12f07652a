"""Searches the records of an .xlsb sheet for its extent, hidden rows and zero-padded numbers.

The record types are those of Microsoft's [MS-XLSB].
"""

import struct
from collections.abc import Iterator
from zipfile import ZipFile

from uploads.readers.limits import check_row_size
from uploads.readers.sheet_facts import SheetFacts, check_extent, padding
from uploads.readers.xlsx_scan import BLOCK_BYTES, Package

ROW, SHEET, FORMAT, XF, CELL_XFS = 0, 156, 44, 47, 617
CELLS = {*range(2, 12), 62}
HIDDEN_ROW = 0x10
NO_TEXT = 0xFFFFFFFF

_TWO_NUMBERS = struct.Struct("<II").unpack_from
_TWO_SHORTS = struct.Struct("<HH").unpack_from
_LONGEST_HEAD = 6


class XlsbScan:
    def __init__(self, archive: ZipFile) -> None:
        self._package = Package(archive, "bin")
        self._sheets: dict[str, str] = {}
        for kind, record in self._records(self._package.book):
            if kind == SHEET:
                link, end = _text(record, 8)
                self._sheets[_text(record, end)[0]] = self._package.targets.get(link, "")
        self._padding = self._padding_styles(self._package.styles) if self._package.styles else {}

    def sheet(self, name: str) -> SheetFacts:
        facts, patterns = SheetFacts(), self._padding
        row = last_row = last_column = 0
        for kind, record in self._records(self._sheets[name]):
            if kind in CELLS:
                column, style = _TWO_NUMBERS(record)
                if row > last_row or column > last_column:
                    last_row, last_column = max(row, last_row), max(column, last_column)
                    check_extent(name, last_row, last_column)
                if patterns and (pattern := patterns.get(style & 0xFFFFFF)):
                    facts.padded[row][column] = pattern
            elif kind == ROW:
                row = _TWO_NUMBERS(record)[0]
                if record[11] & HIDDEN_ROW:
                    facts.hidden_rows.add(row)
        return facts

    def _padding_styles(self, part: str) -> dict[int, str]:
        formats: dict[int, str | None] = {}
        styles: list[int] = []
        for kind, record in self._records(part):
            if kind == FORMAT:
                formats[_TWO_SHORTS(record)[0]] = padding(_text(record, 2)[0])
            elif kind == CELL_XFS:
                styles = []  # The records so far described named styles, not cells.
            elif kind == XF:
                styles.append(_TWO_SHORTS(record)[1])
        return {index: pattern for index, number in enumerate(styles) if (pattern := formats.get(number))}

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        """Each record's type and content. A record starts with its type and length, in seven bits a byte."""
        data, at = b"", 0
        with self._package.open(part) as file:
            while True:
                if len(data) - at < _LONGEST_HEAD:
                    data, at = data[at:] + file.read(BLOCK_BYTES), 0
                    if not data:
                        return
                kind, length, at = data[at], data[at + 1], at + 2
                if (kind | length) & 0x80:
                    kind, at = _number(data, at - 2)
                    length, at = _number(data, at)
                if at + length > len(data):
                    check_row_size(length)
                    data, at = data[at:] + file.read(length + BLOCK_BYTES), 0
                yield kind, data[at : at + length]
                at += length


def _number(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 28, 7):
        number, at = number | (data[at] & 0x7F) << shift, at + 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _text(record: bytes, at: int) -> tuple[str, int]:
    (length,) = struct.unpack_from("<I", record, at)
    end = at + 4 + (0 if length == NO_TEXT else 2 * length)
    return record[at + 4 : end].decode("utf-16-le", "replace"), end
