"""Sends chunks to PostgreSQL while the next one is read."""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.sql import SQL, Composable, Identifier

from hub.statements import commas, database

if TYPE_CHECKING:
    import polars as pl

WORTH_A_THREAD_ROWS = 500


class Copier:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="copy")
        self._pending: Future[None] | None = None

    def copy(self, table: Composable, frame: "pl.DataFrame") -> None:
        """Append a frame to the table's columns of the same names. Null stays NULL and '' stays ''."""
        if frame.is_empty():
            return
        statement = SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(table, commas(map(Identifier, frame.columns)))
        rows = io.BytesIO()
        frame.write_csv(rows, include_header=False)
        self.wait()
        if frame.height < WORTH_A_THREAD_ROWS:
            _send(database(), statement, rows)
        else:
            self._pending = self._thread.submit(_send, database(), statement, rows)

    def wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def close(self) -> None:
        self._thread.shutdown()


def _send(connection: psycopg.Connection[Any], statement: Any, rows: io.BytesIO) -> None:
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.write(rows.getbuffer())
