"""A second connection, for what must happen beside a batch's transaction or outlive its rollback."""

import threading
from typing import Any, cast

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections

from hub.db.session import prepare_session

_local = threading.local()


def connect() -> psycopg.Connection[Any]:
    """A new autocommit connection to Django's database."""
    parameters = connections[DEFAULT_DB_ALIAS].get_connection_params()
    session = psycopg.connect(**{**parameters, "cursor_factory": psycopg.Cursor}, autocommit=True)
    prepare_session(session)
    return session


def side_connection() -> psycopg.Connection[Any]:
    """This thread's second connection. It is kept open, since connecting would be much of a small batch's time."""
    if not hasattr(_local, "connection") or _local.connection.closed:
        _local.connection = connect()
        _local.connection.prepare_threshold = 5  # Django's parameters switch it off.
        # Attempts and progress need not wait for the disk. The batch's own commit flushes them too.
        _local.connection.execute("SET synchronous_commit = off")
        # PostgreSQL cannot see the deadlock of a migration that waits for the batch, which waits for this connection.
        _local.connection.execute("SET lock_timeout = '3s'")
        # It reads landing tables in the order of their index, and their statistics are always stale.
        _local.connection.execute("SET enable_sort = off; SET jit = off")
    return cast(psycopg.Connection[Any], _local.connection)


def close_side_connection() -> None:
    if hasattr(_local, "connection"):
        _local.connection.close()
