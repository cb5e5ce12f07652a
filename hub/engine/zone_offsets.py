"""Moves columns of times between local clocks and UTC, with offsets from the database.

It asks through the side connection, since the batch's own may be busy copying rows.
"""

import polars as pl
from psycopg.sql import Composable, Identifier

from hub.db.side_connection import side_connection
from hub.engine.state import statements
from hub.records.local_times import is_unclear


def instants(cells: pl.Series, zones: pl.Series) -> pl.Series:
    """Cleaned times as instants. Null where a local time has no zone, or the clocks skip or repeat it."""
    clock = cells.str.strip_suffix("Z").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    is_utc = cells.str.ends_with("Z")
    times = pl.DataFrame({"zone": zones.set(is_utc, None), "day": clock.dt.date().cast(pl.Int32), "clock": clock})
    # One answer serves a whole day, unless the clocks change around it.
    seconds = _ask(statements.compose("steady_offsets"), times.select("zone", "day"), pl.Int64)
    unsteady = times.select(pl.when(seconds.is_null()).then(pl.col("zone", "clock")))
    unclear = is_unclear(*map(Identifier, ("local", "instant", "zone")))
    seconds = seconds.fill_null(_ask(statements.compose("exact_offsets", is_unclear=unclear), unsteady, pl.Int64))
    return (clock - (seconds.set(is_utc, 0) * 1_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")


def local_days(moments: pl.Series, zones: pl.Series) -> pl.Series:
    """The day on which each instant falls in its zone, as text."""
    return _ask(statements.compose("local_days"), pl.DataFrame({"zone": zones, "instant": moments}), pl.String)


def _ask(statement: Composable, rows: pl.DataFrame, dtype: type[pl.DataType]) -> pl.Series:
    """The statement takes each column of the distinct complete rows as a list, and answers with an array."""
    asked = rows.drop_nulls().unique()
    if asked.is_empty():
        return pl.repeat(None, rows.height, dtype=dtype, eager=True)
    lists = {name: asked[name].cast(pl.String).str.join(",").item() for name in asked.columns}
    [(answers,)] = side_connection().execute(statement.as_bytes(), lists)
    known = asked.with_columns(answer=pl.Series(answers, dtype=dtype))
    return rows.join(known, on=asked.columns, how="left", maintain_order="left")["answer"]
