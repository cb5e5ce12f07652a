"""The tasks that the supervisor hands out. Each only says where to look, so losing or repeating one is harmless."""

import logging
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection
from psycopg import OperationalError as DriverError

from hub.errors import Unavailable
from hub.queues.continuous import poll
from hub.queues.turns import take_turn
from portal.db import database
from uploads.exports import write_if_due
from uploads.feeds.schedule import look
from uploads.push.sender import send_backlog

logger = logging.getLogger(__name__)

_TASKS: dict[str, Callable[[int], object]] = {
    "queue": take_turn,
    "continuous load": poll,
    "feed": look,
    "export": write_if_due,
    "endpoint": send_backlog,
}


def look_at(kind: str, id: int) -> bool:
    """Do a piece of the work that `find_work.sql` lists. False if there was nothing to do, or it has to wait."""
    try:
        database.connect()
        return bool(_TASKS[kind](id))
    except (Unavailable, OperationalError, InterfaceError, DriverError) as error:
        cause = error.code if isinstance(error, Unavailable) else "the database is away"
        logger.warning("The %s %s has to wait: %s", kind, id, cause)
        connection.close()
        return False
