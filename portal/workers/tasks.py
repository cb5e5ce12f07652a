"""The tasks that the supervisor hands out. Each only says where to look, so losing or repeating one is harmless."""

import logging

from django.db import InterfaceError, OperationalError, connection
from psycopg import OperationalError as DriverError

from hub.errors import Unavailable
from hub.queues.continuous import poll
from hub.queues.turns import take_turn
from portal.db import database

logger = logging.getLogger(__name__)


def look_at(kind: str, id: int) -> bool:
    """Run a queue's oldest batch, or poll a continuous load. False if there was nothing to do, or it has to wait."""
    try:
        database.connect()
        return take_turn(id) if kind == "queue" else poll(id) is not None
    except (Unavailable, OperationalError, InterfaceError, DriverError) as error:
        cause = error.code if isinstance(error, Unavailable) else "the database is away"
        logger.warning("The %s %s has to wait: %s", kind, id, cause)
        connection.close()
        return False
