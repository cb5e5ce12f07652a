"""The pool of database connections that a web process's threads share."""

import select
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.backends.signals import connection_created


def use_pool() -> None:
    """Call it before the first query."""
    database = settings.DATABASES["default"]
    # A call takes a connection several times, and Django's check would cost a round trip for each.
    database |= {"CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": False}
    connection_created.connect(_replace_if_ended)
    database["OPTIONS"]["pool"] = {
        "min_size": 2,
        "max_size": settings.ASSAY_WEB_CONNECTIONS,
        "timeout": 20,
        "reconnect_timeout": 2,
        # The pool takes its sessions in turn, and each must get to know every location's tables. So few are quicker.
        "max_idle": 10,
    }


def _replace_if_ended(connection: Any, **_: Any) -> None:
    """An idle session sends nothing, unless the server has ended it."""
    socket = select.poll()
    socket.register(connection.connection, select.POLLIN)
    if socket.poll(0):
        connection.connection.close()
        connection.close()
        connection.connect()


def check_idle_connections() -> None:
    """Finds those that broke without a word. Not under load, since calls would wait meanwhile and the pool grow."""
    pool = connection.pool  # type: ignore[attr-defined]
    if pool.pop_stats().get("requests_num", 0) < settings.ASSAY_WEB_CONNECTIONS:
        pool.check()
