"""Moves many ids between PostgreSQL and NumPy, without a Python object for each."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from psycopg.sql import SQL, Composable

from hub.db.statements import execute

Ids = NDArray[np.int64]


def unpacked(packed: bytes | None) -> Ids:
    """The numbers that `int8send` has written end to end."""
    return np.frombuffer(packed or b"", ">i8").astype(np.int64)


def read_ids(select: Composable) -> Ids:
    return unpacked(execute(SQL("SELECT string_agg(int8send(id), '') FROM ({}) AS ids").format(select)).fetchone()[0])


def as_array(ids: Ids) -> str:
    """The text of a `bigint[]`."""
    return f"{{{pl.Series(ids).cast(pl.String).str.join(',').item()}}}"
