"""Reads with several queries that must agree."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from hub.db.statements import execute


@contextmanager
def one_snapshot() -> Iterator[None]:
    """All queries within see the same moment, whatever batches commit meanwhile."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield
