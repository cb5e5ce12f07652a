"""Tells the rows that would change nothing: each record keeps a fingerprint of the row that last wrote it."""

import zlib
from concurrent.futures import Future
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier

from hub.engine.state import Run
from hub.records.read import owned
from hub.schema.entities import Entity

MAX_FINGERPRINTS = 3_000_000
"""At most this many are kept in memory. The rows of any other records go through the plan."""


def fingerprints(values: pl.DataFrame, resolved: pl.DataFrame) -> pl.Series:
    """A hash of each row and the ids that it refers to. If a new Polars hashes differently, no row is skipped."""
    # A row with a fingerprint neither deletes nor renames, so a file that gains those columns keeps its fingerprints.
    names = sorted(set(values.columns) - {"row", "line", "operation", "new_key"})
    # No cleaned value holds a NUL, so two different rows never join to one text.
    cells = (pl.nth(values.get_column_index(name)).fill_null("\0\1") for name in names)
    joined = values.select(pl.concat_str(cells, separator="\0\2")).to_series()
    hashes = joined.hash(zlib.crc32(repr(names).encode()))
    return (hashes ^ resolved.hash_rows() if resolved.width else hashes).reinterpret(signed=True)


def stored_fingerprints(run: Run, entity: Entity) -> Future[pl.Series]:
    """In order."""
    packed = SQL(
        "SELECT string_agg(int8send(fingerprint), '')"
        " FROM (SELECT fingerprint FROM {} AS stored WHERE {} LIMIT %s) AS some_records"
    ).format(Identifier(entity.table), owned(run.location, entity, "stored"))

    def read(connection: psycopg.Connection[Any]) -> pl.Series:
        [(data,)] = psycopg.Cursor(connection).execute(packed, [MAX_FINGERPRINTS], binary=True)
        return unpacked(data).sort()

    return run.copier.ask(read)


def unpacked(data: bytes | None) -> pl.Series:
    """The numbers that `int8send` has written end to end."""
    if not data:
        return pl.Series(dtype=pl.Int64)
    as_array = pl.Array(pl.Int64, len(data) // 8)
    numbers: pl.Series = pl.Series([data]).bin.reinterpret(dtype=as_array, endianness="big")[0]
    return numbers


def are_among(sought: pl.Series, ordered: pl.Series) -> pl.Series:
    """`is_in` would build a hash table for each chunk, which pays only if `ordered` is short."""
    if len(ordered) <= len(sought):
        return sought.is_in(ordered.implode(), nulls_equal=True)
    places = ordered.search_sorted(sought)
    return ordered.gather(places % len(ordered)).eq_missing(sought)
