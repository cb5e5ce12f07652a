"""The grammar of delimited text, as patterns that Polars runs over whole blocks."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

_END = r"(?:\r\n|\n|\r)"
_INSIDE_QUOTES = r'[^"]*(?:""[^"]*)*'


@dataclass(frozen=True)
class Dialect:
    separator: str

    def is_regular(self, block: bytes, width: int) -> bool:
        """Whether each line is one row of that width, which Polars' own parser is sure to read right."""
        field = self._strict_field(r'[^"\r\n]*(?:""[^"\r\n]*)*')
        pattern = rf"\A(?:{field}(?:{self._mark}{field}){{{width - 1}}}\r?\n)*\z"
        return bool(_as_series(block).str.contains(pattern).item())

    def regular(self, text: pl.Expr, width: int) -> pl.Expr:
        """The same for single records, whose quoted cells may hold line breaks."""
        field = self._strict_field(_INSIDE_QUOTES)
        return text.str.contains(rf"\A{field}(?:{self._mark}{field}){{{width - 1}}}\z")

    def parse_regular(self, block: bytes, width: int) -> pl.DataFrame:
        # Our own header keeps Polars from renaming repeated names, and from taking `x^` for compressed data.
        header = self.separator.join(map(str, range(width))).encode() + b"\n"
        return pl.read_csv(header + block, separator=self.separator, infer_schema=False, empty_string_is_null=False)

    def records(self, block: bytes, first_line: int, final: bool) -> tuple[pl.DataFrame, bytes]:
        """`line`, `lines` and `text` of each record; and the last one, if its quote may close in the next block.

        Where quotes do not pair up, the line alone is a record, so that it swallows no others.
        """
        unfinished = rf'(?:{self._field}{self._mark})* *"{_INSIDE_QUOTES}\z'
        choices = [self._record + _END, *([] if final else [unfinished]), rf"[^\r\n]*{_END}"]
        texts = _as_series(block).str.extract_all("|".join(choices)).item()
        rest = b""
        if not final and texts.tail(1).str.contains(rf"\A{unfinished}").item():
            texts, rest = texts.head(-1), texts[-1].encode()
        text = pl.col("text")
        spanned = pl.col("lines")
        records = (
            texts.to_frame("text")
            .select(text.str.strip_suffix("\n").str.strip_suffix("\r"))
            .with_columns(lines=text.str.count_matches(_END).cast(pl.Int64) + 1)
            .with_columns(line=spanned.cum_sum() - spanned + first_line)
        )
        return records, rest

    def well_quoted(self, text: pl.Expr) -> pl.Expr:
        return text.str.contains(rf"\A{self._record}\z")

    def cells(self, text: pl.Expr) -> pl.Expr:
        """Each record as a list, of any length. A cell with unpaired quotes stays as it was written."""
        pieces = (text + self.separator).str.extract_all(f"{self._field}{self._mark}|[^{self._mark}]*{self._mark}")
        cell = pl.element().str.strip_suffix(self.separator)
        unquoted = cell.str.strip_chars(" ").str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        return pieces.list.eval(pl.when(cell.str.contains(rf"\A{self._quoted}\z")).then(unquoted).otherwise(cell))

    def swallows_rows(self, text: pl.Expr, width: int) -> pl.Expr:
        """Whether each of a record's lines is a whole row by itself, as between two stray quotes.

        In prose a space follows a comma, so an address of several lines is not mistaken for rows.
        """
        cell = rf"[^{self._mark}\r\n]*"
        row = rf"{cell}(?:{self._mark}(?:[^{self._mark}\r\n ]{cell})?){{{width - 1}}}"
        return text.str.contains(rf"\A{row}(?:{_END}{row})+\z") & pl.lit(width > 2)

    @cached_property
    def _mark(self) -> str:
        return rf"\x{ord(self.separator):02x}"

    @cached_property
    def _quoted(self) -> str:
        return rf' *"{_INSIDE_QUOTES}" *'

    @cached_property
    def _field(self) -> str:
        """A quote is special only at a cell's start: `5" pipe` is plain text."""
        return rf'(?:{self._quoted}| *(?:[^ "{self._mark}\r\n][^{self._mark}\r\n]*)?)'

    @cached_property
    def _record(self) -> str:
        return f"{self._field}(?:{self._mark}{self._field})*"

    def _strict_field(self, inside_quotes: str) -> str:
        return rf'(?:[^"{self._mark}\r\n]*|"{inside_quotes}")'


def stated_separator(block: bytes) -> re.Match[bytes] | None:
    """Excel's `sep=;` line. Saved again, it gains quotes or empty cells."""
    return re.match(rb'"?sep=([\t!#-/:-@^|~])"?[,;\t ]*(?:\r\n|\n|\r)', block, re.IGNORECASE)


def _as_series(block: bytes) -> pl.Series:
    return pl.Series([block], dtype=pl.Binary).cast(pl.String)
