"""Single quotes and backslash escapes. A block is rewritten as standard CSV, and its cells are then put right."""

import re
from dataclasses import dataclass

import polars as pl

from uploads.readers.dialect import Dialect

_SWAP_QUOTES = bytes.maketrans(b"'\"", b"\"'")
_FIRST_STAND_IN = 0xFDD0
"""Unicode keeps the code points from here for a program's internal use."""


@dataclass(frozen=True)
class Quoting:
    separator: str
    single: bool = False
    backslash: bool = False

    def standard(self, block: bytes) -> bytes:
        if self.backslash:
            stand_ins = {escape: chr(_FIRST_STAND_IN + number) for number, escape in enumerate(self._escapes)}
            block = pl.Series([block]).cast(pl.String).str.replace_many(stand_ins).cast(pl.Binary).item()
        return block.translate(_SWAP_QUOTES) if self.single else block

    def restored(self, cells: pl.Expr) -> pl.Expr:
        originals = {"'": '"', '"': "'"} if self.single else {}
        if self.backslash:
            originals |= {chr(_FIRST_STAND_IN + number): text for number, text in enumerate(self._escapes.values())}
        return cells.str.replace_many(originals) if originals else cells

    @property
    def _escapes(self) -> dict[str, str]:
        """Each escape and its text, as MySQL, PostgreSQL and Python write them. `\\N` is NULL."""
        literal = {f"\\{character}": character for character in f"\\\"'\n\r{self.separator}"}
        return literal | {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\N": ""}


def find_quoting(block: bytes, separator: str) -> Quoting:
    """Standard quoting, unless the block is plainly written otherwise."""
    mark = re.escape(separator.encode())
    starts, ends = rb"(?:^|[\r\n%b]) ?" % mark, rb"(?=[\r\n%b])" % mark
    quoting = Quoting(separator)
    if b"'" in block:
        enclosed = len(re.findall(starts + rb"'(?:[^'\\]|''|\\.)*+'" + ends, block, re.DOTALL))
        # 's-Hertogenbosch opens a quote and does not close it, and one 'nickname' among many rows is no style.
        if enclosed and 10 * enclosed >= 9 * len(re.findall(starts + rb"'(?!%b|[\r\n])" % mark, block)):
            single = Quoting(separator, single=True)
            gain = _whole_rows(block, single) - _whole_rows(block, quoting)
            is_style = enclosed >= max(2, len(block.splitlines()) - 1) and not re.search(starts + b'"', block)
            quoting = single if gain > 0 or (gain == 0 and is_style) else quoting
    # A path such as C:\data shows that backslashes are plain text.
    if b"\\" in block and b"\\" not in re.sub(rb"\\([\\\"'\r\nnrtN]|%b)" % mark, b"", block):
        escaped = Quoting(separator, quoting.single, backslash=True)
        gain = _whole_rows(block, escaped) - _whole_rows(block, quoting)
        # A file that has empty cells, as Assay's own exports do, does not need \N for "no value". There it is text.
        has_nulls = re.search(starts + rb"\\N" + ends, block) and not re.search(mark + ends, block)
        if gain > 0 or (gain == 0 and has_nulls):
            return escaped
    return quoting


def _whole_rows(block: bytes, quoting: Quoting) -> int:
    """How many records are well quoted, and of the usual width."""
    dialect, text = Dialect(quoting.separator), pl.col("text")
    records = dialect.records(quoting.standard(block), 1, final=True)[0].filter(text != "", dialect.well_quoted(text))
    widths = records.select(dialect.cells(text).list.len()).to_series()
    return max(widths.filter(widths > 1).unique_counts(), default=0)
