"""Workbooks, through calamine. It holds a whole sheet in memory, so a scan first checks the sheet's size."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from django.conf import settings
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from hub.errors import Refused
from uploads.readers.cells import EXACT_DIGITS, BadCell, Format, lost_digits, write_boolean
from uploads.readers.header import (
    SEARCHED_ROWS,
    Row,
    check_header,
    data_rows,
    find_header,
    shown_rows,
    stated_header_line,
)
from uploads.readers.limits import check_unpacked
from uploads.readers.ods_scan import scan_ods
from uploads.readers.sheet_facts import Line, SheetFacts, check_extent, error_cell
from uploads.readers.tables import Chunk, Note, ReadOptions, Table
from uploads.readers.xlsx_scan import XlsxScan

CELLS_PER_CHUNK = 200_000
ENCRYPTED_PART = "EncryptedPackage".encode("utf-16-le")


def _write_number(number: float) -> str | BadCell:
    text = repr(number)
    if not abs(number) < 10**EXACT_DIGITS:
        return lost_digits(text)
    return format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")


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


def read_workbook(file: BinaryIO, name: str, options: ReadOptions) -> Iterator[Table]:
    with _refusing_damage(name):
        facts_of = _scanner(file, name)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
    with workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                with _refusing_damage(name):
                    table = _table(workbook, sheet.name, facts_of(sheet.name), name, options)
                yield replace(table, hidden=sheet.visible != SheetVisibleEnum.Visible)


def _scanner(file: BinaryIO, name: str) -> Callable[[str], SheetFacts]:
    """A function that gives a sheet's facts. The binary formats have none but those that calamine tells."""
    if file.read(2) != b"PK":
        if ENCRYPTED_PART in file.read():
            raise PasswordError
        return lambda sheet: SheetFacts()
    archive = zipfile.ZipFile(file)
    parts = archive.namelist()
    check_unpacked(sum(part.file_size for part in archive.infolist()), settings.ASSAY_MAX_WORKBOOK_BYTES)
    if "content.xml" in parts and b"spreadsheet" in archive.read("mimetype"):
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise PasswordError
        sheets = scan_ods(archive)
        return lambda sheet: sheets.get(sheet) or SheetFacts()
    if any(part.lower().endswith("workbook.bin") for part in parts):
        return lambda sheet: SheetFacts()
    if any(part.lower().endswith("workbook.xml") for part in parts):
        return XlsxScan(archive).sheet
    what = "a Word document" if "word/document.xml" in parts else "a zip archive, and no workbook"
    raise Refused("wrong_format", f"'{name}' is {what}. Send the table itself, as .xlsx, CSV or JSON.")


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    damaged = Refused("damaged_file", f"'{name}' is damaged, cut off or no workbook. Save it again as .xlsx.")
    try:
        yield
    except PasswordError:
        message = f"'{name}' is password-protected. Save a copy without the password, and send that."
        raise Refused("password_protected", message) from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError, EOFError, OSError) as error:
        raise damaged from error
    except (LookupError, ValueError, OverflowError, RuntimeError) as error:
        raise damaged from error
    except BaseException as error:
        # Rust's panics arrive as a class that cannot be imported.
        if type(error).__name__ == "PanicException":
            raise damaged from None
        raise


def _table(workbook: CalamineWorkbook, sheet: str, facts: SheetFacts, name: str, options: ReadOptions) -> Table:
    loaded = workbook.get_sheet_by_name(sheet, load_merged_cells=not facts.knows_merges)
    if loaded.start is None or loaded.end is None:
        return Table(sheet, [], None, iter(()))
    check_extent(sheet, *loaded.end, loaded.width)
    if not facts.knows_merges:
        facts.merges = loaded.merged_cell_ranges
    rows = loaded.iter_rows(preserve_errors=True)
    lines = facts.merged(facts.corrected(rows, loaded.start[1], loaded.width), loaded.start[1])
    stated_line = stated_header_line(options, sheet)
    top = list(islice(lines, (stated_line or 0) + SEARCHED_ROWS))
    top_rows = [Row(line, [WORKBOOK.text(value) for value in values]) for line, values in top]
    header = find_header(top_rows, options.known_headers, stated_line)
    if header is None:
        message = f"`header_row` is {stated_line}, but that row is empty. Correct the mapping."
        return Table(sheet, [], None, iter(()), [Note("warning", "no_header", message)] if stated_line else [])
    notes = check_header(header, top_rows)
    body = chain((line for line in top if line[0] > header.line), lines)
    chunks = _chunks(body, list(header.cells), loaded.end[0] + 1, name, notes)
    return Table(sheet, list(header.cells), header.line, chunks, notes, first_rows=shown_rows(top_rows))


def _chunks(lines: Iterator[Line], headers: list[str], last_line: int, name: str, notes: list[Note]) -> Iterator[Chunk]:
    while True:
        with _refusing_damage(name):
            some = list(islice(lines, CELLS_PER_CHUNK // len(headers) + 1))
        if not some:
            return
        numbers, rows = zip(*some, strict=True)
        columns = list(zip(*rows, strict=True))
        chunk = data_rows(WORKBOOK.chunk(numbers, columns, headers, min(1.0, numbers[-1] / last_line)), notes)
        if chunk.cells.height:
            yield chunk
