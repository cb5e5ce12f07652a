"""Recognises passing faults, such as a lost connection. After one a batch runs again; any other fault fails it."""

import errno

import psycopg

from hub.errors import StorageAway

# Lost connections, deadlocks, exhausted resources, shutdowns and cancels, I/O errors, lock timeouts.
TRANSIENT_STATES = ("08", "40", "53", "57", "58", "55P03")


def database_error(error: BaseException) -> psycopg.Error | None:
    """Django wraps psycopg's errors, and COPY raises them bare."""
    return next((found for found in (error, error.__cause__) if isinstance(found, psycopg.Error)), None)


def is_transient(error: BaseException) -> bool:
    if cause := database_error(error):
        if cause.sqlstate is None:
            return isinstance(cause, psycopg.OperationalError | psycopg.InterfaceError)
        return cause.sqlstate.startswith(TRANSIENT_STATES)
    return isinstance(error, StorageAway) or (isinstance(error, OSError) and error.errno == errno.ENOSPC)
