"""In CSV, an apostrophe keeps a spreadsheet from running a value as a formula. Reading takes it off again."""

from dataclasses import replace

import polars as pl

from uploads.readers import Chunk

# A value that already looks escaped gets one more apostrophe, so that reading it back is exact.
_FORMULA = "'*[-=+@]"


def escaped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^{_FORMULA}", "'$0") if cells.str.contains(f"^{_FORMULA}").any() else cells


def unescaped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells


def unescaped_headers(headers: list[str]) -> list[str]:
    return unescaped(pl.Series(headers, dtype=pl.String)).to_list()


def unescaped_chunk(chunk: Chunk) -> Chunk:
    cells = pl.DataFrame([chunk.cells["line"], *map(unescaped, chunk.cells.drop("line"))])
    return replace(chunk, cells=cells, headers=unescaped_headers(chunk.headers))
