"""In CSV, an apostrophe keeps a spreadsheet from running a value as a formula. Reading takes it off again."""

from dataclasses import replace

from uploads.readers import Chunk

NEEDS_APOSTROPHE = "^'*[-=+@]"
"""A value that already looks escaped gets one more, so that reading back is exact. Also valid in PostgreSQL."""

_ESCAPED = "^'('*[-=+@])"


def unescaped_header(header: str) -> str:
    return header[1:] if header.startswith("'") and header.lstrip("'")[:1] in tuple("-=+@") else header


def unescaped(chunk: Chunk) -> Chunk:
    marked = [cells for cells in chunk.cells.drop("line") if cells.str.starts_with("'").any()]
    cells = chunk.cells.with_columns(cells.str.replace(_ESCAPED, "$1") for cells in marked)
    return replace(chunk, cells=cells, headers=list(map(unescaped_header, chunk.headers)))
