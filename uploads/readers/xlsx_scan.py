"""Searches the XML of an .xlsx sheet for its extent, hidden rows, zero-padded numbers and missing results."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property, reduce
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from hub.engine.prefetch import one_ahead
from uploads.readers.limits import check_row_size
from uploads.readers.sheet_facts import NO_RESULT, Position, SheetFacts, check_extent, column_letters, padding

BLOCK_BYTES = 4 << 20
END_BYTES = 20_000

_PREFIX = r"<(?:[A-Za-z0-9_]+:)?"
_CELL = rf"{_PREFIX}c\s(?:[^>]*\s)?"
_OPENS = r"(?:[^>]*[^>/])?>\s*"
_FILLED = rf"{_OPENS}{_PREFIX}(?:v|is|f)(?-u:\b)"
_FORMULA = rf"{_PREFIX}f(?:\s[^>]*)?(?:/>|>[^<]*</[^>]+>)\s*"
_CUTS = (b"<mergeCell ", b"<c ", b":c ", b"<row", b":row ")


class Block:
    """A piece of a sheet that ends between two cells, as a single text."""

    def __init__(self, data: bytes) -> None:
        self.xml = _as_text(data)
        # The filler keeps a tag cut at the end of the first piece from joining one in the second.
        self.ends = _as_text(data[:END_BYTES] + b"\0></>" + data[-END_BYTES:])

    @cached_property
    def has_formulas(self) -> bool:
        return bool(self.xml.str.contains(r"[<:]f[\s/>]").item())


class Package:
    """The parts of an .xlsx or .xlsb file. Their names are in lower case, as writers disagree on case."""

    def __init__(self, archive: ZipFile, ending: str) -> None:
        self._archive = archive
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        self.book = min((name for name in self._parts if name.endswith(f"workbook.{ending}")), key=len)
        folder = posixpath.dirname(self.book)
        self.targets = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/").lower()
            for link in self.parse(posixpath.join(folder, f"_rels/workbook.{ending}.rels"))
        }
        styles = posixpath.join(folder, f"styles.{ending}")
        self.styles = styles if styles in self._parts else None

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._parts[part])

    def parse(self, part: str) -> ElementTree.Element:
        check_row_size(self._archive.getinfo(self._parts[part]).file_size)
        return ElementTree.fromstring(self._archive.read(self._parts[part]))


class XlsxScan:
    def __init__(self, archive: ZipFile) -> None:
        self._package = package = Package(archive, "xml")
        workbook = package.parse(package.book)
        self._sheets = {
            sheet.get("name"): package.targets.get(value, "")
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.items()
            if attribute.endswith("}id")
        }
        # Libraries that write formulas set this, and store 0 for a result.
        self._never_calculated = any(
            element.get("fullCalcOnLoad") in ("1", "true") for element in workbook.iterfind("{*}calcPr")
        )
        self._padding = _padding_styles(package.parse(package.styles)) if package.styles else {}

    def sheet(self, name: str) -> SheetFacts:
        facts = SheetFacts(knows_merges=True)
        extent = (0, 0)
        for block in _with_positions(one_ahead(self._blocks(self._sheets[name]))):
            xml, extent = block.xml, _extent(block, extent)
            check_extent(name, *extent)
            if block.has_formulas:
                for row, column in self._without_result(xml).select("row", "column").iter_rows():
                    facts.bad[row][column] = NO_RESULT
            for style, pattern in self._padding.items():
                styled = _cells(xml, rf"""{_CELL}s=["']{style}["']{_OPENS}""")
                for row, column in styled.select("row", "column").iter_rows():
                    facts.padded[row][column] = pattern
            if xml.str.contains("mergeCell", literal=True).item():
                facts.merges += _merges(xml)
            if xml.str.contains("hidden=", literal=True).item():
                facts.hidden_rows.update(_hidden_rows(xml))
        return facts

    def _without_result(self, xml: pl.Series) -> pl.DataFrame:
        formula = rf"{_PREFIX}c\s{_OPENS}{_FORMULA}"
        if self._never_calculated:
            return _cells(xml, formula)
        empty_value = rf"(?:{_PREFIX}v\s*(?:/>|></[^>]+>)\s*)?</"
        # A formula may rightly give an empty text.
        return _cells(xml, formula + empty_value).filter(~pl.col("xml").str.contains(r"""\st=["']str["']"""))

    def _blocks(self, part: str) -> Iterator[Block]:
        rest = b""
        with self._package.open(part) as file:
            while block := file.read(BLOCK_BYTES):
                rest += block
                end = next((at for tag in _CUTS if (at := rest.rfind(tag, len(rest) // 2)) >= 0), -1)
                end = max(0, rest.rfind(b"<", 0, end + 1))
                yield Block(rest[:end])
                rest = rest[end:]
                check_row_size(len(rest))
        yield Block(rest)


def _as_text(xml: bytes) -> pl.Series:
    try:
        return pl.Series([xml]).cast(pl.String)
    except pl.exceptions.ComputeError:
        return pl.Series([xml.decode(errors="replace")])


def _extent(block: Block, known: Position) -> Position:
    """The farthest filled row and column. A block's two ends nearly always have them, and one search shows if not."""
    row, column = known = _farthest(block.ends, known)
    beyond = f"(?i:{_greater(column_letters(column), 'A', 'Z')})[0-9]|[A-Za-z]+(?:{_greater(str(row + 1), '0', '9')})"
    if block.xml.str.contains(f"""r=["'](?:{beyond}){_FILLED}""").item():
        return _farthest(block.xml, known)
    return known


def _farthest(xml: pl.Series, known: Position) -> Position:
    filled = _cells(xml, f"{_CELL}r={_FILLED}")
    return max([known[0], *filled["row"].top_k(1)]), max([known[1], *filled["column"].top_k(1)])


def _greater(number: str, first: str, last: str) -> str:
    """A pattern for the greater numbers in these digits: the longer ones, and those with a higher digit."""
    digit = f"[{first}-{last}]"
    higher = (
        f"{number[:at]}[{chr(ord(own) + 1)}-{last}]{digit}{{{len(number) - at - 1}}}"
        for at, own in enumerate(number)
        if own != last
    )
    return "|".join([f"{digit}{{{len(number) + 1},}}", *higher])


def _merges(xml: pl.Series) -> Iterator[tuple[Position, Position]]:
    ranges = xml.str.extract_all(rf"{_PREFIX}mergeCell\s[^>]*").item()
    corners = ranges.str.extract_groups(r"([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)").struct.unnest().drop_nulls()
    for left, top, right, bottom in corners.rows():
        yield (int(top) - 1, _column(left)), (int(bottom) - 1, _column(right))


def _hidden_rows(xml: pl.Series) -> pl.Series:
    rows = xml.str.extract_all(rf"""{_PREFIX}row\s[^>]*hidden=["'](?:1|true)[^>]*""").item()
    numbers: pl.Series = rows.str.extract(r"""\sr=["']([0-9]{1,9})""").cast(pl.Int64).drop_nulls()
    return numbers - 1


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


def _with_positions(blocks: Iterator[Block]) -> Iterator[Block]:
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

    for block in blocks:
        # A writer that omits positions does so throughout, so the block's ends show it. Formulas need certainty.
        searched = block.xml if block.has_formulas else block.ends
        if searched.str.contains(rf"""{_PREFIX}c(?:\s+[a-qs-z][a-z:]*=["'][^"']*["'])*\s*/?>""").item():
            block = Block(re.sub(rf"{_PREFIX}(?P<name>row|c)\b(?P<rest>[^>]*)", number, block.xml.item()).encode())
        yield block


def _padding_styles(styles: ElementTree.Element) -> dict[int, str]:
    formats = {
        element.get("numFmtId"): padding(element.get("formatCode", ""))
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {index: pattern for index, pattern in enumerate(used) if pattern}
