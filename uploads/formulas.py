"""In CSV, an apostrophe keeps a spreadsheet from running a value as a formula. Reading takes it off again."""

import re
from dataclasses import replace

import polars as pl

from uploads.readers import Chunk

# A value that already looks escaped gets one more apostrophe, so that reading it back is exact.
_FORMULA = "'*[-=+@]"
_ESCAPED = f"^'({_FORMULA})"
# Other programs write ="00123" to keep a spreadsheet from dropping digits. It shows what is between the quotes.
_QUOTED = '^="([^"]*)"$'


def escaped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^{_FORMULA}", "'$0") if cells.str.contains(f"^{_FORMULA}").any() else cells


def unescaped_headers(headers: list[str]) -> list[str]:
    return [re.sub(_ESCAPED, r"\1", header) for header in headers]


def unescaped_chunk(chunk: Chunk) -> Chunk:
    texts = pl.col(pl.String).str
    marked = chunk.cells.select((texts.starts_with("'") | texts.starts_with('="')).any())
    cells = chunk.cells.with_columns(
        pl.col(has.name).str.replace(f"{_QUOTED}|{_ESCAPED}", "${1}${2}") for has in marked if has.item()
    )
    return replace(chunk, cells=cells, headers=unescaped_headers(chunk.headers))
