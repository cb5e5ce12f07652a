"""The workbooks that Assay writes for people."""

from collections.abc import Iterable, Sequence
from typing import IO

import polars as pl

from uploads.error_workbook import write_errors
from uploads.template import write_template
from uploads.xlsx import Book

__all__ = ["write_errors", "write_table", "write_template"]


def write_table(headers: Sequence[str], frames: Iterable[pl.DataFrame], out: IO[bytes], sheet: str = "Table") -> None:
    """One sheet, in which all text stays text. Each frame has a text column for each header."""
    book = Book()
    book.add_sheet(sheet, headers, frames)
    book.save(out)
