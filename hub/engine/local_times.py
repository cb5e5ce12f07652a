"""Local times become instants by PostgreSQL's zone database alone, so that every road agrees on them.

The plan does that in SQL. Code that holds its rows in Polars asks the database for the offsets, in `zone_offsets`.
"""

from psycopg.sql import Composable

from hub.engine.state import statements

UNCLEAR = "unclear_local_time"
MESSAGE = "'{}' is skipped or doubled when the clocks change in {}. Correct it, or add its offset, such as +02:00."


def is_unclear(local: Composable, instant: Composable, zone: Composable) -> Composable:
    """Whether the clocks skip or repeat a local time. `instant` is that time AT TIME ZONE `zone`."""
    return statements.compose("is_unclear", local=local, instant=instant, zone=zone)
