"""What web applications save as .xls: the tables of an HTML page, or an XML Spreadsheet 2003."""

import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from tempfile import TemporaryFile
from typing import IO, Any

from lxml import etree

from hub.errors import Refused
from uploads.readers.grids import sheet_table
from uploads.readers.limits import check_columns
from uploads.readers.sheet_facts import NO_RESULT, SheetFacts, check_extent, error_cell, padding
from uploads.readers.tables import ReadOptions, Table
from uploads.readers.text import Text
from uploads.readers.xml_records import local_name, parse_xml

_SPACE = re.compile(r"[ \t\r\n\f]+")
_BREAKS = ("br", "p", "div", "li")


@dataclass
class _Sheet:
    """Its rows wait on disk, because its width and whether it is hidden show only at its end."""

    name: str
    file: IO[bytes]
    start: int
    facts: SheetFacts = field(default_factory=SheetFacts)
    height: int = 0
    width: int = 0
    is_hidden: bool = False

    def add(self, row: list[Any]) -> None:
        self.height, self.width = self.height + 1, max(self.width, len(row))
        check_extent(self.name, self.height - 1, self.width - 1, self.width)
        pickle.dump(row, self.file)

    def merge(self, column: int, down: int, across: int) -> None:
        if down or across:
            self.facts.merges.append(((self.height, column), (self.height + down, column + across)))

    def table(self, options: ReadOptions, text: Text) -> Table:
        lines = self.facts.merged(self.facts.corrected(self._rows(), 0, self.width), 0)
        table = sheet_table(self.name, lines, self.height, self.facts.hidden_rows, options)
        table.notes.extend(text.notes)
        return replace(table, hidden=self.is_hidden)

    def _rows(self) -> Iterator[list[Any]]:
        self.file.seek(self.start)
        for _ in range(self.height):
            row = pickle.load(self.file)
            yield row + [""] * (self.width - len(row))


def read_html(text: Text, name: str, options: ReadOptions) -> Iterator[Table]:
    with TemporaryFile() as file:
        page = _Page(file)
        parser, is_open, end = etree.HTMLParser(target=page, encoding="utf-8"), False, b""
        for block in text.blocks():
            parser.feed(block)
            # The parser closes what the page leaves open, so only the text shows that it was cut off.
            end = (end[-10:] + block).lower()
            if (last := max(end.rfind(b"<td"), end.rfind(b"</table"))) >= 0:
                is_open = end.startswith(b"<td", last)
        with suppress(etree.XMLSyntaxError):
            parser.close()
        if is_open:
            raise Refused("damaged_file", f"The HTML table in '{name}' does not end, so it is cut off. Send it again.")
        if not page.sheets:
            message = f"'{name}' is an HTML page without a table. Save the table itself as .xlsx, CSV or JSON."
            raise Refused("wrong_format", message)
        yield from (sheet.table(options, text) for sheet in page.sheets)


class _Page:
    """Each table is a sheet. But a title's table, and a table that repeats the header, join the one beside them."""

    def __init__(self, file: IO[bytes]) -> None:
        self.sheets: list[_Sheet] = []
        self._file = file
        self._is_new_table = True
        self._first_full_row: list[str] | None = None
        self._full_rows = 0
        self._cells: list[tuple[list[str], int, int]] = []
        """The cells of the current row: each one's text, and how far it spans down and across."""
        self._pieces: list[str] | None = None
        self._is_code = False
        self._covered: dict[int, int] = {}
        """The last row that a cell from above spans, by column."""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("td", "th"):
            self._pieces = []
            self._cells.append((self._pieces, _span(attributes.get("rowspan")), _span(attributes.get("colspan"))))
            check_columns(len(self._cells))
        elif tag == "table":
            # A row that holds a table only lays out the page.
            self._cells, self._pieces, self._is_new_table = [], None, True
        elif tag == "tr":
            self._end_row()
        elif tag in _BREAKS and self._pieces is not None:
            self._pieces.append("\n")
        self._is_code = tag in ("script", "style")

    def data(self, text: str) -> None:
        if self._pieces is not None and not self._is_code:
            self._pieces.append(_SPACE.sub(" ", text))

    def end(self, tag: str) -> None:
        self._is_code = False
        if tag in ("td", "th"):
            self._pieces = None
        elif tag in ("tr", "table"):
            self._end_row()

    def close(self) -> None:
        pass

    def _end_row(self) -> None:
        cells, self._cells, self._pieces = self._cells, [], None
        if not cells:
            return
        texts = [re.sub(" *\n *", "\n", "".join(pieces)).strip(" \n\xa0") for pieces, _, _ in cells]
        if self._is_new_table:
            self._is_new_table, self._covered = False, {}
            if not self.sheets or (self._full_rows > 1 and texts != self._first_full_row):
                self.sheets.append(_Sheet(f"Table {len(self.sheets) + 1}", self._file, self._file.tell()))
                self._first_full_row, self._full_rows = None, 0
        if len(texts) > 1:
            self._first_full_row, self._full_rows = self._first_full_row or texts, self._full_rows + 1
        sheet, row = self.sheets[-1], list[str]()
        for text, (_, down, across) in zip(texts, cells, strict=True):
            while self._covered.get(len(row), -1) >= sheet.height:
                row.append("")
            sheet.merge(len(row), down, across)
            if down:
                self._covered |= dict.fromkeys(range(len(row), len(row) + across + 1), sheet.height + down)
            row += [text, *[""] * across]
        sheet.add(row)


def _span(count: str | None) -> int:
    """How many further rows or columns a cell covers."""
    return max(int(count) - 1, 0) if count and re.fullmatch("[0-9]{1,3}", count) else 0


def read_xml_spreadsheet(text: Text, options: ReadOptions) -> Iterator[Table]:
    with TemporaryFile() as file:
        book = _XmlSpreadsheet(file)
        try:
            for _ in parse_xml(text, book):
                pass
        except (ValueError, IndexError) as error:
            raise Refused("damaged_file", "The XML spreadsheet is damaged. Save it again as .xlsx.") from error
        yield from (sheet.table(options, text) for sheet in book.sheets)


class _XmlSpreadsheet:
    def __init__(self, file: IO[bytes]) -> None:
        self.sheets: list[_Sheet] = []
        self._file = file
        self._padding: dict[str, str | None] = {}
        self._style = ""
        self._column_styles: dict[int, str] = {}
        self._next_column = 0
        self._row: list[Any] = []
        self._cell: dict[str, str] = {}
        self._value: Any = None
        self._type = ""
        self._pieces: list[str] | None = None
        self._in_comment = False

    def start(self, tag: str, qualified: dict[str, str]) -> None:
        tag, attributes = local_name(tag), {local_name(name): value for name, value in qualified.items()}
        if tag == "Cell":
            self._cell, self._value = attributes, NO_RESULT if "Formula" in attributes else ""
        elif tag in ("Data", "Visible") and not self._in_comment:
            self._type, self._pieces = attributes.get("Type", ""), []
        elif tag == "Row":
            self._start_row(attributes)
        elif tag == "Worksheet":
            self.sheets.append(_Sheet(attributes.get("Name", ""), self._file, self._file.tell()))
            self._column_styles, self._next_column = {}, 0
        elif tag == "Column":
            first = int(attributes.get("Index", self._next_column + 1)) - 1
            self._next_column = first + int(attributes.get("Span", 0)) + 1
            if "StyleID" in attributes:
                self._column_styles |= dict.fromkeys(range(first, self._next_column)[:1000], attributes["StyleID"])
        elif tag == "Style":
            self._style = attributes.get("ID", "")
        elif tag == "NumberFormat":
            self._padding[self._style] = padding(attributes.get("Format", ""))
        self._in_comment |= tag == "Comment"

    def data(self, text: str) -> None:
        if self._pieces is not None:
            self._pieces.append(text)

    def end(self, tag: str) -> None:
        tag = local_name(tag)
        if tag == "Data" and self._pieces is not None:
            self._value, self._pieces = _typed("".join(self._pieces), self._type), None
        elif tag == "Cell":
            self._end_cell()
        elif tag == "Row":
            self.sheets[-1].add(self._row)
        elif tag == "Visible" and self._pieces is not None:
            self.sheets[-1].is_hidden, self._pieces = "Hidden" in "".join(self._pieces), None
        self._in_comment &= tag != "Comment"

    def close(self) -> None:
        pass

    def _start_row(self, attributes: dict[str, str]) -> None:
        sheet, self._row = self.sheets[-1], []
        number = int(attributes.get("Index", 0)) - 1
        check_extent(sheet.name, number, sheet.width)
        while sheet.height < number:
            sheet.add([])
        if attributes.get("Hidden") == "1":
            sheet.facts.hidden_rows.add(sheet.height)

    def _end_cell(self) -> None:
        sheet, cell = self.sheets[-1], self._cell
        column, across = max(int(cell.get("Index", 0)) - 1, len(self._row)), int(cell.get("MergeAcross", 0))
        check_columns(column + across + 1)
        sheet.merge(column, int(cell.get("MergeDown", 0)), across)
        if pattern := self._padding.get(cell.get("StyleID") or self._column_styles.get(column, "")):
            sheet.facts.padded[sheet.height][column] = pattern
        self._row += [*[""] * (column - len(self._row)), self._value, *[""] * across]


def _typed(text: str, kind: str) -> Any:
    with suppress(ValueError):
        if kind == "Number":
            # Whole numbers keep every digit here, and an application may call a code such as 0042 a number.
            return text if re.fullmatch(r"0\d+|\d{16,}", text) else float(text)
        if kind == "DateTime":
            moment = datetime.fromisoformat(text)
            return moment.time() if moment.year == 1899 else moment.date() if moment.time() == time() else moment
    if kind == "Boolean":
        return text.strip().lower() in ("1", "true")
    return error_cell(text) if kind == "Error" else text
