"""Sends chunks to PostgreSQL while the next one is read."""

import io
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

import psycopg
from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas, database

if TYPE_CHECKING:
    import polars as pl

FEW_CELLS = 500
WORTH_A_THREAD_ROWS = 500
MAX_PENDING_BYTES = 8 << 20
MAX_GATHERED_BYTES = 1 << 20
ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}

Answer = TypeVar("Answer")


class Copier:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="copy")
        self._pending: deque[tuple[Future[Any], int]] = deque()
        """Each copy that is under way, with its size."""
        self._gathered: dict[str, bytearray] = defaultdict(bytearray)
        """By statement, the rows of small frames that came meanwhile. A COPY for each would hold up the large ones."""

    def copy(self, table: Composable, frame: "pl.DataFrame") -> None:
        """Append a frame to the table's columns of the same names. Null stays NULL and '' stays ''."""
        if frame.is_empty():
            return
        statement, rows = _statement(table, frame), _as_text(frame)
        while sum(size for _, size in self._pending) > MAX_PENDING_BYTES or (
            self._pending and self._pending[0][0].done()
        ):
            if self._pending[0][0].exception():
                self.wait()
            self._pending.popleft()
        if frame.height >= WORTH_A_THREAD_ROWS:
            self._submit(statement, rows)
        elif not (self._pending or self._gathered):
            _send(database(), statement, rows)
        else:
            self._gathered[statement] += rows
            if len(self._gathered[statement]) > MAX_GATHERED_BYTES:
                self._submit(statement, self._gathered.pop(statement))

    def _submit(self, statement: str, rows: bytes | bytearray) -> None:
        self._pending.append((self._thread.submit(_send, database(), statement, rows), len(rows)))

    def ask(self, question: Callable[[psycopg.Connection[Any]], Answer]) -> Future[Answer]:
        """Let the thread use the connection for a query that does not depend on the copies so far."""
        answer = self._thread.submit(question, database())
        self._pending.append((answer, 0))
        return answer

    def wait(self) -> None:
        """Raises the first error, once the connection is free."""
        while self._gathered:
            self._submit(*self._gathered.popitem())
        pending, self._pending = [sending for sending, _ in self._pending], deque()
        futures.wait(pending)
        for sending in pending:
            sending.result()

    def close(self) -> None:
        self._thread.shutdown()


def copy_all(frames: Iterable[tuple[Composable, "pl.DataFrame"]]) -> int:
    """Append each frame to its table, and count the rows. Making the frames must not need the connection.

    Frames of one shape share a COPY, so PostgreSQL stores one while the next is made. A `Copier` would wait for
    Python's lock at each step, where the frames are made in plain Python.
    """
    rows = 0
    for statement, alike in groupby(frames, lambda each: _statement(*each)):
        with database().cursor() as cursor, cursor.copy(statement) as copy:
            for _, frame in alike:
                copy.write(memoryview(_as_text(frame)))
                rows += frame.height
    return rows


def _statement(table: Composable, frame: "pl.DataFrame") -> str:
    return SQL("COPY {} ({}) FROM STDIN").format(table, commas(map(Identifier, frame.columns))).as_string()


def _as_text(frame: "pl.DataFrame") -> bytes:
    """In COPY's text format, which PostgreSQL reads a sixth faster than CSV."""
    import polars as pl

    # Starting Polars' writer takes as long as writing this many cells in Python.
    if frame.height * frame.width <= FEW_CELLS and all(kind in (pl.String, pl.Int64) for kind in frame.dtypes):
        escapes = str.maketrans(ESCAPES)
        lines = (("\\N" if cell is None else str(cell).translate(escapes) for cell in row) for row in frame.rows())
        return "".join("\t".join(line) + "\n" for line in lines).encode()

    def written(cells: pl.DataFrame) -> bytes:
        text = io.BytesIO()
        cells.write_csv(text, include_header=False, separator="\t", null_value="\\N", quote_style="never")
        return text.getvalue()

    rows = written(frame)
    # Escaping is slow, and changes nothing unless the text has more of these characters than were just put there.
    put_there = (sum(column.null_count() for column in frame), frame.height * (frame.width - 1), frame.height, 0)
    marks = zip(map(str.encode, ESCAPES), put_there, strict=True)
    if all(mark not in rows or rows.count(mark) == count for mark, count in marks):
        return rows
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    return written(frame.with_columns(texts.str.replace_many(ESCAPES)))


def _send(connection: psycopg.Connection[Any], statement: str, rows: bytes | bytearray) -> None:
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.write(memoryview(rows))
