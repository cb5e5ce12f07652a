"""Workbooks, through calamine. It holds a whole sheet in memory, so a scan first checks the sheet's size."""

import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from django.conf import settings
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum, ZipError

from hub.errors import Refused
from uploads.readers.grids import sheet_table, unread_sheet
from uploads.readers.limits import check_unpacked
from uploads.readers.ods_scan import scan_ods
from uploads.readers.sheet_facts import Line, SheetFacts, SheetTooLarge, check_extent
from uploads.readers.tables import ReadOptions, Table
from uploads.readers.xls_scan import XlsScan
from uploads.readers.xlsb_scan import XlsbScan
from uploads.readers.xlsx_scan import XlsxScan


def read_workbook(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[Table]:
    with _refusing_damage(name):
        checked, facts_of = _scanned(file)
        workbook = _opened(checked)
    with workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                try:
                    with _refusing_damage(name):
                        table = _table(workbook, sheet.name, facts_of(sheet.name), name, options)
                except SheetTooLarge as refusal:
                    table = unread_sheet(sheet.name, refusal)
                yield replace(table, hidden=sheet.visible != SheetVisibleEnum.Visible)


def _scanned(file: IO[bytes]) -> tuple[IO[bytes], Callable[[str], SheetFacts]]:
    """The file that calamine may open, and a function that gives a sheet's facts."""
    file.seek(0)
    if file.read(2) != b"PK":
        scan = XlsScan(file)
        return scan.safe_file, scan.sheet
    archive = zipfile.ZipFile(file)
    parts = archive.namelist()
    check_unpacked(sum(part.file_size for part in archive.infolist()), settings.ASSAY_MAX_WORKBOOK_BYTES)
    if "content.xml" in parts:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise PasswordError
        sheets = scan_ods(archive)
        return file, lambda sheet: sheets.get(sheet) or SheetFacts()
    is_binary = any(part.lower().endswith("workbook.bin") for part in parts)
    return file, (XlsbScan if is_binary else XlsxScan)(archive).sheet


def _opened(file: IO[bytes]) -> CalamineWorkbook:
    file.seek(0)
    try:
        return CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
        if not isinstance(error, ZipError) and not zipfile.is_zipfile(file):
            raise
    # calamine refuses a zip whose two headers for a part disagree, as on its time. Excel does not mind.
    with zipfile.ZipFile(file) as archive, TemporaryFile() as copy:
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as repacked:
            for part in dict.fromkeys(archive.namelist()):
                with archive.open(part) as old, repacked.open(part, "w") as new:
                    shutil.copyfileobj(old, new)
        copy.seek(0)
        return CalamineWorkbook.from_filelike(copy)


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
    except (LookupError, ValueError, OverflowError, RuntimeError, struct.error) as error:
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
    first_column = loaded.start[1]

    def lines() -> Iterator[Line]:
        with _refusing_damage(name):
            rows = loaded.iter_rows(preserve_errors=True)
            yield from facts.merged(facts.corrected(rows, first_column, loaded.width), first_column)

    return sheet_table(sheet, lines(), loaded.end[0] + 1, facts.hidden_rows, options, first_column)
