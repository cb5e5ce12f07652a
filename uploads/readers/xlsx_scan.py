"""Searches the XML of an .xlsx sheet for its extent, formulas without a result, and zero-padded numbers."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, reduce
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from uploads.readers.limits import check_row_size
from uploads.readers.sheet_facts import NO_RESULT, SheetFacts, check_extent, column_letters

BLOCK_BYTES = 4 << 20

_PREFIX = r"<(?:[A-Za-z0-9_]+:)?"
_CELL = rf"{_PREFIX}c\s(?:[^>]*\s)?"
_OPENS = r"(?:[^>]*[^>/])?>\s*"
_FORMULA = rf"{_PREFIX}f(?:\s[^>]*)?(?:/>|>[^<]*</[^>]+>)\s*"
_CUTS = (b"<mergeCell ", b"<c ", b":c ", b"<row", b":row ")
_HAS_FORMULA = r"[<:]f[\s/>]"
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)')


class XlsxScan:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book = min((name for name in self._parts if name.endswith("workbook.xml")), key=len)
        folder = posixpath.dirname(book)
        links = self._parse(posixpath.join(folder, "_rels/workbook.xml.rels"))
        targets = {link.get("Id"): posixpath.join("/", folder, link.get("Target", "")) for link in links}
        workbook = self._parse(book)
        self._sheets = {
            sheet.get("name"): posixpath.normpath(targets.get(value, "")).lstrip("/").lower()
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.items()
            if attribute.endswith("}id")
        }
        # Libraries that write formulas set this, and store 0 for a result.
        self._never_calculated = any(
            element.get("fullCalcOnLoad") in ("1", "true") for element in workbook.iterfind("{*}calcPr")
        )
        styles = posixpath.join(folder, "styles.xml")
        self._padding = _padding_styles(self._parse(styles)) if styles in self._parts else {}

    def sheet(self, name: str) -> SheetFacts:
        facts = SheetFacts(knows_merges=True)
        last_row = last_column = 0
        for xml in _with_positions(self._blocks(self._sheets[name])):
            filled = _cells(_outermost(xml), rf"{_CELL}r={_OPENS}{_PREFIX}(?:v|is|f)\b")
            if filled.height:
                last_row = max(last_row, filled.select(pl.max("row")).item())
                last_column = max(last_column, filled.select(pl.max("column")).item())
                check_extent(name, last_row, last_column)
            if xml.str.contains(_HAS_FORMULA).item():
                for row, column in self._without_result(xml).select("row", "column").iter_rows():
                    facts.bad[row][column] = NO_RESULT
            for style, pattern in self._padding.items():
                styled = _cells(xml, rf"""{_CELL}s=["']{style}["']{_OPENS}""")
                for row, column in styled.select("row", "column").iter_rows():
                    facts.padded[row][column] = pattern
            ranges = xml.str.extract_all(rf"{_PREFIX}mergeCell\s[^>]*").item()
            for corners in (
                ranges.str.extract_groups(r"([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)").struct.unnest().drop_nulls().rows()
            ):
                left, top, right, bottom = corners
                facts.merges.append(((int(top) - 1, _column(left)), (int(bottom) - 1, _column(right))))
        return facts

    def _without_result(self, xml: pl.Series) -> pl.DataFrame:
        formula = rf"{_PREFIX}c\s{_OPENS}{_FORMULA}"
        if self._never_calculated:
            return _cells(xml, formula)
        empty_value = rf"(?:{_PREFIX}v\s*(?:/>|></[^>]+>)\s*)?</"
        # A formula may rightly give an empty text.
        return _cells(xml, formula + empty_value).filter(~pl.col("xml").str.contains(r"""\st=["']str["']"""))

    def _parse(self, part: str) -> ElementTree.Element:
        check_row_size(self._archive.getinfo(self._parts[part]).file_size)
        return ElementTree.fromstring(self._archive.read(self._parts[part]))

    def _blocks(self, part: str) -> Iterator[pl.Series]:
        """Each a single text that ends between two cells."""
        rest = b""
        with self._archive.open(self._parts[part]) as file:
            while block := file.read(BLOCK_BYTES):
                rest += block
                end = next((at for tag in _CUTS if (at := rest.rfind(tag, len(rest) // 2)) >= 0), -1)
                end = max(0, rest.rfind(b"<", 0, end + 1))
                yield _as_text(rest[:end])
                rest = rest[end:]
                check_row_size(len(rest))
        yield _as_text(rest)


def _as_text(xml: bytes) -> pl.Series:
    try:
        return pl.Series([xml]).cast(pl.String)
    except pl.exceptions.ComputeError:
        return pl.Series([xml.decode(errors="replace")])


def _ends(xml: pl.Series) -> pl.Series:
    return xml.str.head(BLOCK_BYTES // 100) + xml.str.tail(BLOCK_BYTES // 100)


def _outermost(xml: pl.Series) -> pl.Series:
    """Where all cells lie within Z99999, a block's two ends tell its extent well enough."""
    if xml.str.contains(r""" r=["'](?:[A-Za-z]{2}|[A-Za-z][0-9]{6})""").item():
        return xml
    return _ends(xml)


def _cells(xml: pl.Series, pattern: str) -> pl.DataFrame:
    """The `xml`, `row` and `column` of each match, which starts with a cell's tag."""
    found = xml.str.extract_all(pattern).item().to_frame("xml")
    position = pl.col("xml").str.extract(r"""\sr=["']([A-Za-z]{1,6}[0-9]{1,9})""").str.to_uppercase()
    found = found.with_columns(position=position).drop_nulls()
    letters = found["position"].str.strip_chars_end("0123456789")
    return found.with_columns(
        row=pl.col("position").str.slice(letters.str.len_bytes()).cast(pl.Int64) - 1,
        column=letters.replace_strict({name: _column(name) for name in letters.unique()}, return_dtype=pl.Int64),
    )


@cache
def _column(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0) - 1


def _with_positions(blocks: Iterator[pl.Series]) -> Iterator[pl.Series]:
    """A cell may leave out its position, if it follows the one before. Few writers do; theirs are filled in."""
    row = column = 0

    def number(tag: re.Match[str]) -> str:
        nonlocal row, column
        stated = re.search(r"""\sr=["']([A-Za-z]*)([0-9]+)""", tag["rest"])
        if tag["name"] == "row":
            row, column = int(stated[2]) if stated else row + 1, -1
            return tag[0]
        column = _column(stated[1]) if stated else column + 1
        return tag[0] if stated else f'<c r="{column_letters(column)}{row}"{tag["rest"]}'

    for xml in blocks:
        # Its writer shows itself anywhere, so only a block with formulas is worth searching whole.
        searched = xml if xml.str.contains(_HAS_FORMULA).item() else _ends(xml)
        if searched.str.contains(rf"""{_PREFIX}c(?:\s+[a-qs-z][a-z:]*=["'][^"']*["'])*\s*/?>""").item():
            xml = pl.Series([re.sub(rf"{_PREFIX}(?P<name>row|c)\b(?P<rest>[^>]*)", number, xml.item())])
        yield xml


def _padding_styles(styles: ElementTree.Element) -> dict[int, str]:
    formats = {
        element.get("numFmtId"): _padding(element.get("formatCode", ""))
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {index: pattern for index, pattern in enumerate(used) if pattern}


def _padding(format_code: str) -> str | None:
    """For a format such as `000000` or `00000\\-0000`, its text with a NUL for each digit."""
    pattern = ""
    for quoted, escaped, plain in _FORMAT_PART.findall(format_code.split(";")[0]):
        if plain not in ("", "0", "#", "-", " ", "(", ")", "+", "/"):
            return None
        pattern += quoted + escaped + {"0": "\0", "#": ""}.get(plain, plain)
    # A single 0 pads nothing, and what stands beside it is a unit.
    return pattern if pattern.count("\0") > 1 else None
