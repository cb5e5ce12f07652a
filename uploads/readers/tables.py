"""What every reader gives: tables of text, a chunk at a time. Values are neither trimmed nor normalised."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePosixPath

import polars as pl

from hub.errors import Refused
from hub.schema.fields import fold

FAULT_SCHEMA = pl.Schema({"row": pl.UInt32, "column": pl.String, "code": pl.String, "message": pl.String})

NO_HEADER = 0
"""The header's line in a table that has none, or whose names stand on no line."""

Fault = tuple[int, str | None, str, str]
"""The row's position in its chunk, the column (None for the whole row), a code and a message."""


def fault_frame(faults: Iterable[Fault] = ()) -> pl.DataFrame:
    return pl.DataFrame(rows, FAULT_SCHEMA, orient="row") if (rows := list(faults)) else _no_faults().clone()


@cache
def _no_faults() -> pl.DataFrame:
    return FAULT_SCHEMA.to_frame()


def empty_file() -> Refused:
    return Refused("empty_file", "The file is empty. Check the export that made it.")


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    """What the sender stated. It is used for a file that is not UTF-8."""
    usual_encoding: str | None = None
    """The location's `encoding`. It is used when several encodings fit the file."""
    header_rows: Mapping[str | None, int] = field(default_factory=dict)
    """The header's line, or NO_HEADER, by sheet name. The key None stands for any other table."""
    known_headers: Set[str] = frozenset()
    """Folded names, which tell the header from the titles above it."""


@dataclass(frozen=True)
class Note:
    """What a report should say about a whole table."""

    level: str
    code: str
    message: str
    line: int | None = None


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """`line`, and a String column for each header, named for its position. Null is absent and '' is empty."""
    headers: list[str]
    """JSON may meet new names late, so a later chunk can have more. Positions never change."""
    share: float | None = None
    """The share of the file that has been read so far, from 0 to 1."""
    typed: Mapping[str, pl.Series] = field(default_factory=dict)
    """Per column, the cells that came as numbers or dates: their text is plain decimal or ISO."""
    faults: pl.DataFrame = field(default_factory=fault_frame)
    """A row with a fault must not be loaded. If the whole row is at fault, even its key may be misplaced."""

    def only(self, keep: pl.Series) -> "Chunk":
        """The rows that a mask marks."""
        faults = self.faults
        if faults.height:
            faults = faults.filter(keep.gather(faults["row"]))
            faults = faults.with_columns(row=(keep.cum_sum().gather(faults["row"]) - 1).cast(pl.UInt32))
        typed = {name: marks.filter(keep) for name, marks in self.typed.items()}
        return replace(self, cells=self.cells.filter(keep), typed=typed, faults=faults)


@dataclass(frozen=True)
class Table:
    """Read its chunks before asking for the next table, or not at all."""

    sheet: str | None
    """A sheet's name, or the name of a list in a JSON object. None in a file with one table."""
    headers: list[str]
    """The headers as written: one may be empty, or repeat another."""
    header_line: int | None
    """None for JSON and XML, whose later records may bring more names."""
    chunks: Iterator[Chunk]
    notes: list[Note] = field(default_factory=list)
    """May grow while the chunks are read."""
    separator: str | None = None
    hidden: bool = False
    nested: bool = False
    """Its rows stood inside those of the table before it, as sources may in their site's JSON."""
    first_rows: Sequence[tuple[int, Sequence[str]]] = ()
    """The line and cells of the file's first filled rows, titles included, so that a person can pick the header."""
    member: str | None = None
    """The file in a zip archive that it comes from. If that file has only one table, this is also its `sheet`."""
    refusal: Refused | None = None
    """Why the sheet could not be read. That matters only if the sheet is wanted."""

    def is_called(self, name: str) -> bool:
        """A file in an archive also goes by its name without folder or ending."""
        names = [self.sheet or "", self.shown_sheet or ""]
        if self.member and self.sheet == self.member:
            names += [PurePosixPath(self.member).name, PurePosixPath(self.member).stem]
        return _folded(name) in map(_folded, names)

    @property
    def shown_sheet(self) -> str | None:
        """As messages name it. One file may have both nested sources and a list of them, each counted from 1."""
        name = f"sites.{self.sheet}" if self.nested else self.sheet
        return f"{self.member}/{name}" if self.member and self.member != name else name


def _folded(name: str) -> str:
    return fold(unicodedata.normalize("NFC", name))
