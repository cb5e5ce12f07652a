"""Compares where two things are: by coordinates, by address and by postcode."""

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from hub.golden.matching.arrays import Array, scores
from hub.golden.matching.numbering import DIGITS, lacking
from hub.golden.matching.things.names import Features
from hub.golden.matching.things.words import Vocabulary, Words, covers

METRES_A_DEGREE = 111_200
_SAME_SPOT, _FAR = 25, 6400
"""In metres. A distance below the first or above the second counts as that limit."""
_SAME_STREET = 0.6


def metres(ours: pl.DataFrame, theirs: pl.DataFrame) -> Array:
    """NaN where either has no coordinates. Flat geometry is exact enough within a town."""
    if "latitude" not in ours.columns:
        return np.full(len(ours), np.nan)
    north, east = ((ours[axis] - theirs[axis]).to_numpy() for axis in ("latitude", "longitude"))
    east = np.minimum(np.abs(east), 360 - np.abs(east)) * np.cos(np.radians(ours["latitude"].to_numpy()))
    return np.asarray(np.hypot(north, east) * METRES_A_DEGREE)


def doublings(distance: Array) -> Array:
    """How often the distance has doubled since `_SAME_SPOT`."""
    return np.asarray(np.nan_to_num(np.log2(np.clip(distance, _SAME_SPOT, _FAR) / _SAME_SPOT)))


def compare_addresses(ours: pl.DataFrame, theirs: pl.DataFrame, streets: Vocabulary) -> Features:
    sides = Words(ours["street"], streets), Words(theirs["street"], streets)
    both = (sides[0].counts > 0) & (sides[1].counts > 0)
    shares = [words.share(cover) for words, cover in zip(sides, covers(*sides), strict=True)]
    numbered = (ours["house"].is_not_null() & theirs["house"].is_not_null()).to_numpy()
    other_house = np.logical_and(*lacking(ours["house"], theirs["house"], DIGITS))
    same_house = numbered & ~other_house
    same_street = both & (np.maximum(*shares) >= np.where(same_house, _SAME_STREET / 2, _SAME_STREET))
    return {
        "same_address": same_street & same_house,
        "same_street": same_street & ~numbered,
        "other_house": same_street & other_house,
        "same_house": both & ~same_street & same_house,
        "other_street": both & ~same_street & ~same_house,
    }


def compare_postcodes(ours: pl.Series, theirs: pl.Series) -> Features:
    both = (ours.is_not_null() & theirs.is_not_null()).to_numpy()
    one, other = ours.fill_null(""), theirs.fill_null("")
    same = both & (one.str.starts_with(pl.lit(other)) | other.str.starts_with(pl.lit(one))).to_numpy()
    near = (scores(OSA.distance, one, other) <= 1) | (one.str.head(3) == other.str.head(3)).to_numpy()
    return {"same_postcode": same, "near_postcode": both & ~same & near, "other_postcode": both & ~same & ~near}
