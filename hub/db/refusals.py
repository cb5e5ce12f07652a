"""Turns what the database refuses into the exceptions of `hub.errors`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import psycopg
from django.db import DatabaseError, connection, transaction
from psycopg import errors

from hub.db.statements import execute
from hub.errors import NotFound, Refused, Unavailable, WrongState

PATIENCE = "10s"
"""How long a call waits for a lock, which a SQL client can hold for as long as its transaction lasts."""

_RAISED_BY_FUNCTIONS = {"AS400": Refused, "AS404": NotFound, "AS409": WrongState, "AS503": Unavailable}
_patience_in_force: ContextVar[str | None] = ContextVar("patience", default=None)


def refusal_of(error: BaseException) -> Refused | None:
    """What a database error means to the caller, or None for a fault."""
    cause = error.__cause__ if isinstance(error, DatabaseError) else error
    if isinstance(cause, errors.LockNotAvailable | errors.DeadlockDetected):
        return Unavailable(
            "busy", "Another transaction, such as that of a SQL client, is in the way. Try again once it has committed."
        )
    if isinstance(cause, errors.DiskFull) or (isinstance(cause, OSError) and cause.errno == errno.ENOSPC):
        return Unavailable("disk_full", "The hub's disk is full. What it has accepted is safe. Free some space.")
    if isinstance(cause, psycopg.Error) and (kind := _RAISED_BY_FUNCTIONS.get(cause.sqlstate or "")):
        return kind(cause.diag.message_detail or "", cause.diag.message_primary or "")
    return None


@contextmanager
def refusing(patience: str | None = None) -> Iterator[None]:
    """A transaction, or a savepoint, that does not wait long for locks and raises refusals as such.

    Inside another with the same patience it makes no savepoint, so an error rolls that one back too.
    """
    patience = patience or PATIENCE
    is_outermost = not connection.in_atomic_block
    is_new = is_outermost or _patience_in_force.get() != patience
    token = _patience_in_force.set(patience)
    try:
        with transaction.atomic(savepoint=is_new):
            before = _set_patience(patience) if is_new else None
            yield
            if before and not is_outermost:
                _set_patience(before)
    except (DatabaseError, psycopg.Error) as error:
        if refusal := refusal_of(error):
            raise refusal from error
        raise
    finally:
        _patience_in_force.reset(token)


def _set_patience(patience: str) -> str:
    """Set how long to wait for a lock, and give the earlier setting."""
    setting = "SELECT current_setting('lock_timeout'), set_config('lock_timeout', %(patience)s, true)"
    return str(execute(setting, {"patience": patience}, prepare=True).fetchone()[0])
