"""Searches an OpenDocument spreadsheet for its sheets' extents, merges, hidden rows, padded numbers and errors."""

import re
from itertools import product
from xml.parsers import expat
from zipfile import ZipFile

from uploads.readers.sheet_facts import NO_RESULT, SheetFacts, check_extent, error_cell

_VALUE_TYPES = ("office:value-type", "calcext:value-type")
_PADDED = re.compile(r"0[0-9][-0-9 ./]*")


def scan_ods(archive: ZipFile) -> dict[str, SheetFacts]:
    scan = _Scan()
    parser = expat.ParserCreate()
    parser.StartElementHandler = scan.start
    parser.buffer_text, parser.CharacterDataHandler = True, scan.text
    with archive.open("content.xml") as content:
        parser.ParseFile(content)
    return scan.sheets


class _Scan:
    def __init__(self) -> None:
        self.sheets: dict[str, SheetFacts] = {}
        self._name = ""
        self._rows = self._columns = range(0)
        self._widest = 0
        self._is_hidden = self._lacks_value = False
        self._number: str | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._name, self._rows, self._widest = attributes.get("table:name", ""), range(0), 0
            self.sheets[self._name] = SheetFacts(knows_merges=True)
        elif tag == "table:table-row":
            self._rows, self._columns = _after(self._rows, attributes.get("table:number-rows-repeated")), range(0)
            self._is_hidden = attributes.get("table:visibility", "visible") != "visible"
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self._columns = _after(self._columns, attributes.get("table:number-columns-repeated"))
            self._number = attributes.get("office:value")
            self._lacks_value = "table:formula" in attributes and attributes.keys().isdisjoint(_VALUE_TYPES)
            if "office:value-type" in attributes or "table:formula" in attributes:
                self._filled_cell(attributes)
        elif tag == "text:p" and self._lacks_value:
            # LibreOffice writes the result "" as no value, with an empty paragraph.
            for row, column in product(self._rows, self._columns):
                self.sheets[self._name].bad[row].pop(column, None)

    def text(self, shown: str) -> None:
        """A cell holds its number and the text that shows it. The text has the leading zeros."""
        if self._number and _PADDED.fullmatch(shown) and re.sub(r"\D", "", shown).lstrip("0") == self._number:
            for row in self._rows:
                self.sheets[self._name].padded[row] |= dict.fromkeys(self._columns, re.sub(r"\d", "\0", shown))

    def _filled_cell(self, attributes: dict[str, str]) -> None:
        facts, rows, columns = self.sheets[self._name], self._rows, self._columns
        self._widest = max(self._widest, columns[-1])
        check_extent(self._name, rows[-1], self._widest)
        if self._is_hidden:
            facts.hidden_rows.update(rows)
        down, across = (int(attributes.get(f"table:number-{what}-spanned", 1)) - 1 for what in ("rows", "columns"))
        if down or across:
            facts.merges += [((rows[0], column), (rows[0] + down, column + across)) for column in columns]
        is_error = attributes.get("calcext:value-type") == "error"
        if is_error or "office:value-type" not in attributes:
            for row in rows:
                facts.bad[row] |= dict.fromkeys(columns, error_cell("#…") if is_error else NO_RESULT)


def _after(previous: range, repeats: str | None) -> range:
    return range(previous.stop, previous.stop + int(repeats or 1))
