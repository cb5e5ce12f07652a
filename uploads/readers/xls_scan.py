"""Searches the records of an .xls file for its sheets' extents, zero-padded numbers and formulas without a result.

The record types are those of Microsoft's [MS-XLS].
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import olefile
from django.conf import settings
from python_calamine import PasswordError

from uploads.readers.limits import check_unpacked
from uploads.readers.sheet_facts import NO_RESULT, SheetFacts, padding, sheet_too_large

EOF, FILE_PASS, CODE_PAGE, SHEET, FORMAT, XF, RECALC_ID = 0x0A, 0x2F, 0x42, 0x85, 0x41E, 0xE0, 0x1C1
ROW, FORMULA, UNCALCULATED, MANY_NUMBERS = 0x208, 0x06, 0x5E, 0xBD
NUMBERS = {0x203, 0x27E, FORMULA}
CELLS = {*NUMBERS, MANY_NUMBERS, 0xFD, 0x204, 0x205, 0xD6}
BIFF8 = b"\x00\x06"
HIDDEN_ROW = 0x20

_HEAD = struct.Struct("<HH").unpack_from
_CELL = struct.Struct("<HHH").unpack_from


@dataclass
class _Sheet:
    offset: int
    facts: SheetFacts = field(default_factory=SheetFacts)
    last_row: int = 0
    last_column: int = 0
    filled: int = 0
    empty_results: list[tuple[int, int]] = field(default_factory=list)
    is_too_large: bool = False

    @property
    def empty_cells(self) -> int:
        return (self.last_row + 1) * (self.last_column + 1) - self.filled


class XlsScan:
    def __init__(self, file: IO[bytes]) -> None:
        check_unpacked(file.seek(0, io.SEEK_END), settings.ASSAY_MAX_WORKBOOK_BYTES)
        file.seek(0)
        self.safe_file = io.BytesIO(file.read())
        """A copy in which the sheets that are too large are empty, because calamine loads all sheets at once."""
        document = olefile.OleFileIO(self.safe_file, write_mode=True)
        if document.exists("EncryptedPackage"):
            raise PasswordError
        stream = "Workbook" if document.exists("Workbook") else "Book"
        self._data = document.openstream(stream).read()
        self._padding: dict[int, str] = {}
        self._sheets: list[tuple[str, _Sheet]] = []
        self._is_calculated = False
        self._read_globals()
        sheets = [sheet for _, sheet in self._sheets]
        if len({sheet.offset for sheet in sheets}) < len(sheets):
            raise ValueError("Two sheets share their records.")
        for sheet in sheets:
            self._read_sheet(sheet)
        if too_large := _past_the_limit(sheets):
            emptied = bytearray(self._data)
            for sheet in too_large:
                sheet.is_too_large = True
                struct.pack_into("<H", emptied, sheet.offset, EOF)
            document.write_stream(stream, bytes(emptied))

    def sheet(self, name: str) -> SheetFacts:
        sheet = dict(self._sheets).get(name)
        if sheet is None:
            return SheetFacts()
        if sheet.is_too_large:
            raise sheet_too_large(name, sheet.last_row, sheet.last_column)
        # Libraries store "" as every formula's result. It is a real result only if a spreadsheet saved the file.
        for row, column in [] if self._is_calculated else sheet.empty_results:
            sheet.facts.bad[row][column] = NO_RESULT
        return sheet.facts

    def _records(self, at: int) -> Iterator[tuple[int, int, int]]:
        """The type, start and end of each, up to the end of the sheet."""
        data = self._data
        while at + 4 <= len(data):
            kind, length = _HEAD(data, at)
            if kind == EOF:
                return
            yield kind, at + 4, (at := at + 4 + length)

    def _read_globals(self) -> None:
        formats: dict[int, str | None] = {}
        styles: list[int] = []
        is_biff8, code_page = self._data[4:6] == BIFF8, "cp1252"

        def text(record: bytes, at: int, length: int) -> str:
            if not is_biff8:
                return record[at : at + length].decode(code_page, "replace")
            is_wide = record[at] & 1
            return record[at + 1 :][: length << is_wide].decode("utf-16-le" if is_wide else "latin-1", "replace")

        for kind, start, end in self._records(0):
            record = self._data[start:end]
            if kind == FILE_PASS:
                raise PasswordError
            if kind == CODE_PAGE and 1250 <= (number := int.from_bytes(record, "little")) <= 1258:
                code_page = f"cp{number}"
            elif kind == SHEET:
                self._sheets.append((text(record, 7, record[6]), _Sheet(int.from_bytes(record[:4], "little"))))
            elif kind == FORMAT:
                number, length = _HEAD(record)
                formats[number] = padding(text(record, 4, length) if is_biff8 else text(record, 3, record[2]))
            elif kind == XF:
                styles.append(_HEAD(record)[1])
            self._is_calculated |= kind == RECALC_ID
        self._padding = {index: pattern for index, number in enumerate(styles) if (pattern := formats.get(number))}

    def _read_sheet(self, sheet: _Sheet) -> None:
        data, facts, is_stale = self._data, sheet.facts, False
        for kind, start, end in self._records(sheet.offset):
            if kind in CELLS:
                row, column, style = _CELL(data, start)
                count = (end - start) // 6 - 1 if kind == MANY_NUMBERS else 1
                sheet.filled += count
                if row > sheet.last_row or column + count > sheet.last_column:
                    sheet.last_row, sheet.last_column = (
                        max(sheet.last_row, row),
                        max(sheet.last_column, column + count - 1),
                    )
                for offset in range(count if self._padding and (kind in NUMBERS or kind == MANY_NUMBERS) else 0):
                    style = _CELL(data, start + 6 * offset)[2]
                    if style in self._padding:
                        facts.padded[row][column + offset] = self._padding[style]
                if kind == FORMULA:
                    if is_stale:
                        facts.bad[row][column] = NO_RESULT
                    elif data[start + 6] == 3 and data[start + 12 : start + 14] == b"\xff\xff":
                        sheet.empty_results.append((row, column))
                    else:
                        self._is_calculated = True
            elif kind == ROW and data[start + 12] & HIDDEN_ROW:
                facts.hidden_rows.add(_HEAD(data, start)[0])
            elif kind == UNCALCULATED:
                is_stale = True


def _past_the_limit(sheets: list[_Sheet]) -> list[_Sheet]:
    """The sheets to leave unread. All share one limit on empty cells, and the smallest are counted first."""
    spent, past = 0, []
    for sheet in sorted(sheets, key=lambda sheet: sheet.empty_cells):
        spent += sheet.empty_cells
        if spent > settings.ASSAY_MAX_SHEET_CELLS:
            past.append(sheet)
    return past
