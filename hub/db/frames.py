"""Reads a query's rows into Polars, with flat memory."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.sql import SQL, Composable

from hub.db.statements import database

if TYPE_CHECKING:
    import polars as pl

_BLOCK_BYTES = 2 << 20


def read_frames(query: Composable, schema: Mapping[str, Any]) -> Generator["pl.DataFrame"]:
    """The connection is busy until the last frame has been taken."""
    with closing(copied(query, "FORMAT csv")) as blocks:
        for block in blocks:
            yield _parsed(block, schema)


def read_frame(connection: psycopg.Connection[Any], query: Composable, schema: Mapping[str, Any]) -> "pl.DataFrame":
    """All rows at once. Any thread may call it with the batch's connection, which takes one statement at a time."""
    with connection.cursor().copy(SQL("COPY ({}) TO STDOUT (FORMAT csv)").format(query)) as copy:
        rows = b"".join(_arriving(copy))
    return _parsed(rows, schema)


def _parsed(rows: bytes, schema: Mapping[str, Any]) -> "pl.DataFrame":
    import polars as pl

    # Polars would take rows that start like a compressed file for one, so they get a header.
    numbered = {str(place): kind for place, kind in enumerate(schema.values())}
    header = ",".join(numbered).encode() + b"\n"
    return pl.read_csv(header + rows, schema=numbered).rename(dict(zip(numbered, schema, strict=True)))


def copied(query: Composable, options: str) -> Generator[bytes]:
    """Whole rows, as COPY writes them with these options."""
    with database().cursor().copy(SQL("COPY ({}) TO STDOUT ({})").format(query, SQL(options))) as copy:
        block = bytearray()
        for rows in _arriving(copy):
            block += rows
            if len(block) >= _BLOCK_BYTES:
                yield bytes(block)
                block.clear()
        if block:
            yield bytes(block)


def _arriving(copy: psycopg.Copy) -> Iterator[bytes]:
    """As many rows at a time as have arrived. psycopg takes a microsecond over each, which is more than PostgreSQL."""
    session = copy.connection.pgconn
    for first in copy:
        rows = [first]
        while (read := session.get_copy_data(1))[0] > 0:
            rows.append(read[1])
        # If the end was among them, psycopg has not seen how the statement ended.
        results = list(iter(session.get_result, None)) if read[0] < 0 else []
        if results and results[0].status != ExecStatus.COMMAND_OK:
            raise error_from_result(results[0])
        yield b"".join(rows)
        if results:
            return
