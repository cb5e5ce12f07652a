"""A web process has many more threads than database connections."""

from django.db import connection


def release_connection() -> None:
    """Hand this thread's connection back before waiting for something slow. The next query takes another."""
    if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block:
        connection.close()
