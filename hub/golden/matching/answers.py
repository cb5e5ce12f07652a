"""A steward's answers on pairs of contributions. They bind those pairs, whatever the model says."""

import numpy as np
import polars as pl
from psycopg.sql import SQL, Composable

from hub.db.statements import execute
from hub.golden.matching.arrays import Array

NO_ANSWERS = pl.DataFrame(schema={"one": pl.Int64, "other": pl.Int64, "same": pl.Boolean})
"""Two contributions' ids. `same` is null for "cannot tell"."""
_NO_ROWS = pl.DataFrame(schema={"left": pl.UInt32, "right": pl.UInt32, "same": pl.Boolean})
_STRENGTH = 1000.0


def read_answers(select: Composable | None) -> pl.DataFrame:
    if select is None:
        return NO_ANSWERS
    rows = execute(SQL("SELECT one, other, same FROM ({}) AS answer").format(select)).fetchall()
    return pl.DataFrame(rows, NO_ANSWERS.schema, orient="row")


def partners(answers: pl.DataFrame, ids: Array) -> Array:
    """The contributions that were answered together with one of these."""
    one, other = answers["one"].to_numpy(), answers["other"].to_numpy()
    return np.concatenate([other[np.isin(one, ids)], one[np.isin(other, ids)]])


def as_rows(answers: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """`left`, `right` and `same`, for the answers on two of these contributions. A pair's last counts."""
    if answers.is_empty():
        return _NO_ROWS
    rows = ids.to_frame("one").with_row_index("row")
    found = answers.join(rows, "one", maintain_order="left")
    found = found.join(rows, left_on="other", right_on="one", maintain_order="left")
    ends = found.select(
        left=pl.min_horizontal("row", "row_right"), right=pl.max_horizontal("row", "row_right"), same="same"
    )
    return ends.filter(pl.col("left") != pl.col("right")).unique(["left", "right"], keep="last", maintain_order=True)


def bound(edges: pl.DataFrame, answered: pl.DataFrame) -> pl.DataFrame:
    """Concluded edges with the column `same`, which is null but for the answered pairs. Those are certain."""
    answered = answered.drop_nulls("same").cast({end: edges.schema[end] for end in ("left", "right")})
    edges = edges.with_columns(same=pl.lit(None, pl.Boolean))
    if answered.is_empty():
        return edges
    same = pl.col("same")
    certain = answered.join(edges.drop("same"), ["left", "right"], "left").with_columns(
        probability=same,
        rank=-1,
        strength=pl.when(same).then(_STRENGTH).otherwise(-_STRENGTH),
        held=False,
        conflict=~same,
    )
    return pl.concat(
        [edges.join(answered, ["left", "right"], "anti"), certain.select(edges.columns).cast(edges.schema)]
    )
