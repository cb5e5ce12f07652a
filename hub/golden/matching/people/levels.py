"""How alike two values are, in levels from equal to different."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, JaroWinkler

from hub.golden.matching.arrays import Array, scores
from hub.golden.matching.people.features import CROSSED, Family, Feature

EQUAL, TYPO, CLOSE, LIKE, FAINT, DIFFERENT, MISSING = range(7)


def compare(features: Sequence[Feature], left: pl.DataFrame, right: pl.DataFrame) -> Array:
    """A level for each feature (first axis) and pair. Fields are taken crossed where they agree better so."""
    levels = np.array([_levels(each.family, left[each.column], right[each.column]) for each in features])
    for (i, one), (j, other) in combinations(enumerate(features), 2):
        if one.family == other.family and one.family in CROSSED:
            at = np.flatnonzero((levels[i] > CLOSE) & (levels[j] > CLOSE))
            there = _levels(one.family, left[one.column].gather(at), right[other.column].gather(at))
            back = _levels(one.family, left[other.column].gather(at), right[one.column].gather(at))
            better = np.minimum(there, back) <= CLOSE
            levels[i, at[better]], levels[j, at[better]] = there[better], back[better]
    return levels


def _other_number(left: pl.Series, right: pl.Series) -> Array:
    """Both hold numbers, and neither has the other's first."""
    frame = pl.DataFrame({"ours": left.str.extract_all(r"\d+"), "theirs": right.str.extract_all(r"\d+")})
    us, them = pl.col("ours"), pl.col("theirs")
    shared = us.list.contains(them.list.first()) | them.list.contains(us.list.first())
    return frame.select(((us.list.len() > 0) & (them.list.len() > 0) & ~shared).fill_null(False)).to_series().to_numpy()


def _levels(family: Family, left: pl.Series, right: pl.Series) -> Array:
    levels: Array = (left != right).cast(pl.Int8).fill_null(MISSING).to_numpy().copy()
    at = np.flatnonzero(levels == 1)
    if family == "category":
        levels[at] = DIFFERENT
    elif len(at):
        levels[at] = _UNEQUAL[family](left.gather(at), right.gather(at))
    return levels


def _first(*conditions: Array | bool) -> Array:
    """The level of the first condition that holds, from TYPO on."""
    return np.select(np.broadcast_arrays(*conditions), range(TYPO, TYPO + len(conditions)), DIFFERENT)


def _names(left: pl.Series, right: pl.Series) -> Array:
    likeness = scores(JaroWinkler.similarity, left, right)
    shortened = (left.str.starts_with(pl.lit(right)) | right.str.starts_with(pl.lit(left))).to_numpy()
    ours, theirs = left.str.len_chars().to_numpy(), right.str.len_chars().to_numpy()
    edits = scores(OSA.distance, left, right)
    shuffled = (ours == theirs) & (ours > 3) & (edits == 2)
    at = np.flatnonzero(shuffled)
    shuffled[at] = (left[at].str.split("").list.sort() == right[at].str.split("").list.sort()).to_numpy()
    typo = (edits == 1) & (ours + theirs > 6)
    return _first(typo, (likeness >= 0.88) | shortened | shuffled, likeness >= 0.8, likeness >= 0.7)


def _codes(left: pl.Series, right: pl.Series) -> Array:
    edits = scores(OSA.distance, left, right)
    return _first(edits == 1, False, edits == 2)


def _dates(left: pl.Series, right: pl.Series) -> Array:
    levels = _codes(left, right)
    ours, theirs = (side.str.head(4).cast(pl.Int32, strict=False) for side in (left, right))
    return np.where((levels == DIFFERENT) & ((ours - theirs).abs() <= 1).fill_null(False).to_numpy(), FAINT, levels)


def _identifiers(left: pl.Series, right: pl.Series) -> Array:
    # A difference in the last character is no typo: consecutive numbers go to twins, or to the branches of a chain.
    return np.where((left.str.head(-1) == right.str.head(-1)).to_numpy(), DIFFERENT, _codes(left, right))


def _emails(left: pl.Series, right: pl.Series) -> Array:
    edits = scores(OSA.distance, left, right)
    likeness = scores(fuzz.ratio, *(side.str.replace("@.*", "") for side in (left, right)))
    lengths = np.minimum(left.str.len_chars().to_numpy(), right.str.len_chars().to_numpy())
    numbered = (left.str.replace_all(r"\d+", "") == right.str.replace_all(r"\d+", "")).to_numpy()
    return np.where(numbered, LIKE, _first(edits <= 2, (edits <= 4) & (edits * 4 <= lengths), likeness >= 70))


def _texts(left: pl.Series, right: pl.Series) -> Array:
    letters = scores(fuzz.ratio, left, right)
    words, at = np.zeros_like(letters), np.flatnonzero(letters < 88)
    words[at] = scores(fuzz.token_set_ratio, left.gather(at), right.gather(at))
    either = np.maximum(letters, words)
    levels = _first(letters >= 88, words >= 95, either >= 75, either >= 55)
    at = np.flatnonzero(levels < FAINT)
    levels[at[_other_number(left.gather(at), right.gather(at))]] = FAINT
    return levels


_UNEQUAL: dict[Family, Callable[[pl.Series, pl.Series], Array]] = {
    "name": _names,
    "organisation": _texts,
    "address": _texts,
    "text": _texts,
    "email": _emails,
    "postcode": _codes,
    "phone": _codes,
    "date": _dates,
    "identifier": _identifiers,
}
