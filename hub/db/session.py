"""The settings that each of Assay's database sessions relies on, whatever the server's defaults are."""

from typing import Any
from weakref import WeakSet

import psycopg

SETTINGS = {
    "default_transaction_isolation": "read committed",
    # How values are written as text, and how statements are read.
    "DateStyle": "ISO, MDY",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "standard_conforming_strings": "on",
    "array_nulls": "on",
    "transform_null_equals": "off",
    # A batch, an export or a backup takes as long as its data needs.
    "statement_timeout": "0",
    "lock_timeout": "0",
    "transaction_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "idle_session_timeout": "0",
}

# They cannot be options of the connection: PgBouncer refuses those, and so does a server too old to know one.
_SET_ALL = """
SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS wanted (name, value)
WHERE current_setting(name, true) IS NOT NULL
UNION ALL
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""

_prepared: WeakSet[psycopg.Connection[Any]] = WeakSet()


def prepare_session(session: psycopg.Connection[Any]) -> None:
    """Once for each session, although a pool hands it out many times."""
    if session not in _prepared:
        session.execute(_SET_ALL, [list(SETTINGS), list(SETTINGS.values())])
        _prepared.add(session)
