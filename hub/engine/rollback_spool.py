"""Rows that outlive a rollback."""

import tempfile
from contextlib import ExitStack
from typing import IO

from psycopg.sql import SQL, Composable

from hub.db.statements import database

BLOCK_BYTES = 1 << 20


class Kept(ExitStack):
    """Copies rows to temporary files before a rollback to a savepoint, and writes them back after it."""

    def __init__(self) -> None:
        super().__init__()
        self._files: list[tuple[Composable, IO[bytes]]] = []

    def keep(self, table: Composable, query: Composable) -> None:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with database().cursor().copy(SQL("COPY ({}) TO STDOUT (FORMAT binary)").format(query)) as copy:
            file.writelines(copy)
        self._files.append((table, file))

    def write_back(self) -> None:
        for table, file in self._files:
            file.seek(0)
            with database().cursor().copy(SQL("COPY {} FROM STDIN (FORMAT binary)").format(table)) as copy:
                while block := file.read(BLOCK_BYTES):
                    copy.write(block)
