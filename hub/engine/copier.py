"""Sends chunks to PostgreSQL while the next one is read."""

import io
from collections import deque
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas, database

if TYPE_CHECKING:
    import polars as pl

WORTH_A_THREAD_ROWS = 500
MAX_PENDING = 3
"""A chunk may go to three tables: its faults, its new records and its other rows."""


class Copier:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="copy")
        self._pending: deque[Future[None]] = deque()

    def copy(self, table: Composable, frame: "pl.DataFrame") -> None:
        """Append a frame to the table's columns of the same names. Null stays NULL and '' stays ''."""
        if frame.is_empty():
            return
        statement = SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(table, commas(map(Identifier, frame.columns)))
        rows = io.BytesIO()
        frame.write_csv(rows, include_header=False)
        if len(self._pending) == MAX_PENDING:
            if self._pending[0].exception():
                self.wait()
            self._pending.popleft()
        if frame.height < WORTH_A_THREAD_ROWS and not self._pending:
            _send(database(), statement, rows)
        else:
            self._pending.append(self._thread.submit(_send, database(), statement, rows))

    def wait(self) -> None:
        """Raises the first error, once the connection is free."""
        pending, self._pending = self._pending, deque()
        futures.wait(pending)
        for sending in pending:
            sending.result()

    def close(self) -> None:
        self._thread.shutdown()


def _send(connection: psycopg.Connection[Any], statement: Any, rows: io.BytesIO) -> None:
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.write(rows.getbuffer())
