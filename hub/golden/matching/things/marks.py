"""Compares the values that should belong to one thing alone: identifiers, phones, e-mail and web addresses."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array
from hub.golden.matching.things.names import Features
from hub.schema.fields import Kind

_PLACEHOLDER = 50
"""A value that more records of one publisher have counts as missing."""
_SHORTEST, _LONG = 4, 12
"""Lengths of identifiers.

A short one, such as a running number, identifies nothing; a long one never recurs by chance.
"""


def compare_contacts(kind: Kind, columns: Sequence[str], ours: pl.DataFrame, theirs: pl.DataFrame) -> Features:
    """Any of one record's values may be any of the other's."""
    compared = [_compare(ours, theirs, one, other) for one, other in product(columns, columns)]
    same, differs = (np.max(each, axis=0) for each in zip(*compared, strict=True))
    if kind != "phone":
        # Another mailbox or page at the same host says nothing either way.
        hosts = (side[columns[0]].str.extract("^(?:.*@)?([^/]+)") for side in (ours, theirs))
        differs &= ~(next(hosts) == next(hosts)).fill_null(False).to_numpy()
    return {f"same_{kind}": same, f"other_{kind}": differs & (same == 0)}


def compare_identifiers(column: str, ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[Array, Array]:
    """How much an equal identifier says, from 0 to 1, and whether they differ."""
    same, differs = _compare(ours, theirs, column, column)
    lengths = ours[column].str.len_chars().fill_null(0).to_numpy()
    return same * np.sqrt(np.minimum(lengths / _LONG, 1)) * np.where(lengths < _SHORTEST, 0.2, 1), differs


def other_holders(column: str, ours: pl.DataFrame, theirs: pl.DataFrame) -> Array:
    """How many more records of one publisher have either's value, beside these two."""
    holders = np.maximum(ours[f"holders {column}"].to_numpy(), theirs[f"holders {column}"].to_numpy())
    together = (ours["publisher"] == theirs["publisher"]) & (ours[column] == theirs[column]).fill_null(False)
    return np.asarray(np.maximum(holders - 1 - together.to_numpy(), 0))


def _compare(ours: pl.DataFrame, theirs: pl.DataFrame, one: str, other: str) -> tuple[Array, Array]:
    holders = np.maximum(ours[f"holders {one}"].to_numpy(), theirs[f"holders {other}"].to_numpy())
    equal, telling = ours[one] == theirs[other], holders <= _PLACEHOLDER
    rarity = 1 / (1 + np.log1p(np.maximum(holders - 2, 0)))
    return equal.fill_null(False).to_numpy() * telling * rarity, (~equal).fill_null(False).to_numpy() & telling
