"""Writes large workbooks. openpyxl makes the file and its styles; the rows, where it is slow, are set by Polars."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from hub.errors import TooLarge

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
TEXT_FORMAT = "@"

_MAX_SHEET_BYTES = zipfile.ZIP64_LIMIT
_TWO_UNITS = "[\U00010000-\U0010ffff]"
_CELLS_AT_ONCE = 200_000
_ESCAPES = {
    **{chr(code): f"_x{code:04X}_" for code in (*range(0x20), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n"},
    **{"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"},
}

Styles = Mapping[int, pl.Expr]
"""By a column's position, what gives the style of each of its cells."""


def column_width(header: str) -> int:
    return min(max(len(header) + 4, 16), 50)


def too_long(text: pl.Expr) -> pl.Expr:
    """Excel counts UTF-16 units, so an emoji counts twice."""
    return text.str.len_chars() + text.str.count_matches(_TWO_UNITS) > MAX_CELL_LENGTH


def cut_to_fit(text: pl.Expr) -> pl.Expr:
    head = text.str.head(MAX_CELL_LENGTH)
    return pl.when(too_long(head)).then(head.str.head(MAX_CELL_LENGTH // 2)).otherwise(head)


def _has_long_cell(cells: pl.Series) -> bool:
    # No text has more UTF-16 units than bytes, and counting bytes is free.
    suspects = cells.filter(cells.str.len_bytes() > MAX_CELL_LENGTH)
    return not suspects.is_empty() and bool(suspects.to_frame().select(too_long(pl.first()).any()).item())


class Book:
    """Add sheets, then `save`. A cell is text unless its style is a number's, so none is ever run as a formula."""

    def __init__(self, title: str | None = None) -> None:
        self._workbook = Workbook(write_only=True)
        self._workbook.properties.title = title
        self._rows: list[Iterator[bytes]] = []
        red: dict[str, Any] = {"font": Font(color="FF9C0006"), "fill": PatternFill("solid", fgColor="FFFFC7CE")}
        self.number, self.faulty_number = self._style("General"), self._style("General", **red)
        self.text, self.faulty_text = self._style(TEXT_FORMAT), self._style(TEXT_FORMAT, **red)
        self.header = self._style(TEXT_FORMAT, font=Font(bold=True), fill=PatternFill("solid", fgColor="FFE5E7EB"))

    def add_sheet(
        self,
        name: str,
        headers: Sequence[str],
        frames: Iterable[pl.DataFrame],
        styles: Styles | None = None,
        widths: Mapping[int, int] | None = None,
        with_filter: bool = False,
    ) -> None:
        """Each frame starts with one text column for each header. They are read when the book is saved."""
        if len(headers) > MAX_COLUMNS:
            raise _too_large(f"{MAX_COLUMNS:,} columns")
        sheet = self._workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        if with_filter:
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(headers))}1"
        for position, header in enumerate(headers):
            column = sheet.column_dimensions[get_column_letter(position + 1)]
            column.width = (widths or {}).get(position, column_width(header))
        self._rows.append(self._sheet_rows(headers, frames, styles or {}))

    def save(self, out: IO[bytes]) -> None:
        empty = io.BytesIO()
        self._workbook.save(empty)
        rows = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in enumerate(self._rows, 1)}
        with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for name in parts.namelist():
                with book.open(name, "w") as part:
                    if name not in rows:
                        part.write(parts.read(name))
                        continue
                    before, after = re.split(rb"<sheetData ?/>|<sheetData></sheetData>", parts.read(name))
                    part.write(before + b"<sheetData>")
                    part.writelines(rows[name])
                    part.write(b"</sheetData>" + after)

    def _style(self, number_format: str, **style: Font | PatternFill) -> int:
        cell = Cell(Worksheet(self._workbook), 1, 1)
        cell.number_format = number_format
        for name, value in style.items():
            setattr(cell, name, value)
        return cell.style_id

    def _sheet_rows(self, headers: Sequence[str], frames: Iterable[pl.DataFrame], styles: Styles) -> Iterator[bytes]:
        width, line, size = len(headers), 2, 0
        names = pl.DataFrame({str(position): [header] for position, header in enumerate(headers)})
        yield self._render(names, 1, width, dict.fromkeys(range(width), pl.lit(self.header)))
        for frame in frames:
            for rows in frame.iter_slices(max(_CELLS_AT_ONCE // width, 1)):
                if any(map(_has_long_cell, rows.get_columns()[:width])):
                    raise _too_large(f"{MAX_CELL_LENGTH:,} characters in a cell")
                xml = self._render(rows, line, width, styles)
                line, size = line + rows.height, size + len(xml)
                if line - 1 > MAX_ROWS or size >= _MAX_SHEET_BYTES - 2**20:
                    raise _too_large(f"{MAX_ROWS:,} rows or 2 GiB")
                yield xml

    def _render(self, rows: pl.DataFrame, first_line: int, width: int, styles: Styles) -> bytes:
        line = pl.col("_line")
        cells = [self._cell(position, line, styles.get(position)) for position in range(width)]
        xml: bytes = (
            rows.with_columns(_line=pl.int_range(first_line, first_line + rows.height).cast(pl.String))
            .select(pl.concat_str(pl.lit('<row r="'), line, pl.lit('">'), *cells, pl.lit("</row>")).str.join())
            .cast(pl.Binary)
            .item()
        )
        return xml

    def _cell(self, position: int, line: pl.Expr, style: pl.Expr | None) -> pl.Expr:
        value = pl.nth(position).fill_null("")
        # Text that looks like an escape has its underscore escaped.
        escaped = value.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_$1").str.replace_many(_ESCAPES)
        content = pl.when(value == "").then(pl.lit('"/>'))
        if style is not None:
            content = content.when(style.is_in([self.number, self.faulty_number])).then('"><v>' + value + "</v></c>")  # type: ignore[assignment]
        return pl.concat_str(
            pl.lit(f'<c r="{get_column_letter(position + 1)}'),
            line,
            pl.lit('" s="'),
            pl.lit(str(self.text)) if style is None else style.cast(pl.String),
            content.otherwise('" t="inlineStr"><is><t xml:space="preserve">' + escaped + "</t></is></c>"),
        )


def _too_large(limit: str) -> TooLarge:
    return TooLarge("too_large_for_workbook", f"A workbook's sheet cannot hold more than {limit}. Ask for CSV instead.")
