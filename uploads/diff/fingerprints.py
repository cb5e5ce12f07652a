"""A row's fingerprint: xxh3-128 of its cells, joined. Feeds store it, so this layout must never change."""

import io
from itertools import repeat

import numpy as np
import polars as pl
from xxhash import xxh3_128_digest

from hub.db.packed import unpacked

HALVES = ["high", "low"]

_BETWEEN_CELLS, _BETWEEN_ROWS, _ABSENT, _ESCAPE = "\x1f", "\x1e", "\x1d", "\x1b"
_ESCAPES = {
    mark: f"{_ESCAPE}{number}" for number, mark in enumerate(("\0", _ESCAPE, _ABSENT, _BETWEEN_ROWS, _BETWEEN_CELLS))
}


def fingerprints(cells: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Each row's 128-bit hash, as `high` and `low`. An absent cell differs from an empty one."""
    joined = _joined(cells)
    # Escaping is slow, and changes nothing unless some cell holds one of the marks itself.
    if _holds_marks(cells, joined):
        joined = _joined(cells.select(pl.all().str.replace_many(_ESCAPES)))
    rows = joined.split(_BETWEEN_ROWS.encode())[:-1]
    return halves(b"".join(map(xxh3_128_digest, rows, repeat(seed))))


def passing_fingerprints(cells: pl.DataFrame) -> pl.DataFrame:
    """Five times as quick, but not to be stored: another version of Polars may hash differently."""
    return pl.DataFrame({half: cells.hash_rows(seed).reinterpret(signed=True) for seed, half in enumerate(HALVES)})


def halves(digests: bytes) -> pl.DataFrame:
    numbers = unpacked(digests)
    return pl.DataFrame({half: numbers[offset::2] for offset, half in enumerate(HALVES)})


def joined_key(cells: pl.DataFrame) -> pl.Series:
    """Several columns as one text that PostgreSQL can hold, and null where all are blank."""
    parts = pl.all().fill_null("")
    if any(column.str.contains(r"[\x00\x1b-\x1f]").any() for column in cells):
        parts = parts.str.replace_many(_ESCAPES)
    is_filled = pl.any_horizontal(pl.all().str.contains(r"\S"))
    return cells.select(key=pl.when(is_filled).then(pl.concat_str(parts, separator=_BETWEEN_CELLS))).to_series()


def _joined(cells: pl.DataFrame) -> bytes:
    text = io.BytesIO()
    cells.write_csv(
        text,
        include_header=False,
        separator=_BETWEEN_CELLS,
        line_terminator=_BETWEEN_ROWS,
        null_value=_ABSENT,
        quote_style="never",
    )
    return text.getvalue()


def _holds_marks(cells: pl.DataFrame, joined: bytes) -> bool:
    """Whether a cell itself holds one of the control characters that are used to join cells."""
    put_there = cells.height * cells.width + sum(column.null_count() for column in cells)
    if np.count_nonzero(np.frombuffer(joined, np.uint8) < ord(" ")) == put_there:
        return False
    return len(joined) - len(joined.translate(None, "".join(_ESCAPES).encode())) > put_there
