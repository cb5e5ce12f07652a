import io
import struct
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlwt

from hub.errors import Refused
from uploads.readers import ReadOptions, read_tables


@dataclass
class Read:
    """A whole table, by line."""

    sheet: str | None
    headers: list
    header_line: int | None
    by_line: dict
    faults: dict
    typed: set
    notes: dict

    @property
    def rows(self):
        """Those without a fault."""
        return [row for line, row in self.by_line.items() if line not in self.faults]


def read_all(content, name="table.csv", **options):
    if isinstance(content, Path):
        return [_whole(table) for table in read_tables(content, content.name, ReadOptions(**options))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_all(path, **options)


def read(content, name="table.csv", **options):
    return read_all(content, name, **options)[0]


def refusal(content, name="table.csv", **options):
    with pytest.raises(Refused) as raised:
        read_all(content, name, **options)
    return raised.value


def _whole(table):
    headers, rows, faults, typed = table.headers, {}, {}, set()
    for chunk in table.chunks:
        headers, lines = chunk.headers, chunk.cells["line"].to_list()
        rows |= {line: list(cells) for line, *cells in chunk.cells.rows()}
        faults |= {lines[row]: code for row, _, code, _ in chunk.faults.rows()}
        typed |= {(lines[row], int(column)) for column, marks in chunk.typed.items() for row in marks.arg_true()}
    rows = {line: cells + [None] * (len(headers) - len(cells)) for line, cells in rows.items()}
    notes = {note.code: note.message for note in table.notes}
    return Read(table.sheet, headers, table.header_line, rows, faults, typed, notes)


def workbook(rows, edit=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_sheet_data(rows_xml, calculated=True):
    """A workbook whose sheet has exactly these rows."""
    parts = parts_of(workbook([]))
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    parts["xl/worksheets/sheet1.xml"] = f'<worksheet xmlns="{namespace}"><sheetData>{rows_xml}</sheetData></worksheet>'
    if calculated:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts)


def ods(rows_xml):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    names = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text", "calcext"))
    table = f'<table:table table:name="Sites">{rows_xml}</table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        }
    )


def old_workbook(edit=None, **sheets):
    """An .xls. A cell may be a value with its number format."""
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    if edit:
        edit(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def binary_workbook(cells, hidden_rows=()):
    """An .xlsb of numbers, each given as its row, column, value and style. Style 1 has the format 0000."""

    def record(kind, body=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    rows = b"".join(
        record(0, struct.pack("<IIHBBB", row, 0, 300, 0, 0x10 * (row in hidden_rows), 0) + bytes(4))
        + record(5, struct.pack("<IId", column, style, value))
        for row, column, value, style in cells
    )
    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + text("0000")) + record(616)
    styles = b"".join(record(47, struct.pack("<HH", 0, number) + bytes(12)) for number in (0, 164))
    link = (
        '<Relationships><Relationship Id="r1" Target="{}" Type="http://schemas.openxmlformats.org/{}"/></Relationships>'
    )
    kind = "officeDocument/2006/relationships/"
    return zipped(
        {
            "_rels/.rels": link.format("xl/workbook.bin", kind + "officeDocument"),
            "xl/_rels/workbook.bin.rels": link.format("worksheets/sheet1.bin", kind + "worksheet"),
            "xl/workbook.bin": record(156, bytes(8) + text("r1") + text("Sites")) + record(144) + record(132),
            "xl/styles.bin": formats + record(617, struct.pack("<I", 2)) + styles + record(618),
            "xl/worksheets/sheet1.bin": record(129)
            + record(148, bytes(16))
            + record(145)
            + rows
            + record(146)
            + record(130),
        }
    )


def xml_spreadsheet(rows_xml, more=""):
    names = 'xmlns="{0}" xmlns:ss="{0}"'.format("urn:schemas-microsoft-com:office:spreadsheet")
    styles = '<Styles><Style ss:ID="zip"><NumberFormat ss:Format="00000"/></Style></Styles>'
    sheet = f'<Worksheet ss:Name="Sites"><Table>{rows_xml}</Table>{more}</Worksheet>'
    return f'<?xml version="1.0"?>\n<Workbook {names}>{styles}{sheet}</Workbook>'.encode()


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()
