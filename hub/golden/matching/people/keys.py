"""The blocking keys of learned matching: two descriptions of one thing nearly always share one."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, hashed, together
from hub.golden.matching.blocks import Reach, to_keys
from hub.golden.matching.people.features import Family, Feature

_PARTS = 6
"""How many of a record's best parts are combined in pairs.

Six give 15 keys, so any two parts without a typo share one.
"""
_WORDY: tuple[Family, ...] = ("organisation", "address", "text")
_WORD = r"[^\s\d]{3,}"


def common_words(features: Sequence[Feature], sample: pl.DataFrame) -> list[int]:
    """Hashes of words such as 'street' and 'restaurant', which make poor keys."""
    found: set[int] = set()
    for feature in features:
        if feature.family in _WORDY:
            words = sample[feature.column].str.extract_all(_WORD).explode().drop_nulls().alias("word").value_counts()
            found.update(words.filter(pl.col("count") > max(20, len(sample) / 100))["word"].hash())
    return sorted(found)


def value_keys(feature: Feature, values: pl.Series) -> Array:
    """The blocking key of a whole value. The number of records under it is also the value's frequency."""
    telling = feature.family in ("email", "phone", "identifier")
    return to_keys(hashed(values, feature.seed), Reach.ANCHORED if telling else Reach.NARROW)


def record_hashes(features: Sequence[Feature], records: pl.DataFrame) -> Array:
    return np.sum([hashed(records[feature.column], feature.seed) for feature in features], axis=0)


def keys(features: Sequence[Feature], records: pl.DataFrame, common: Sequence[int]) -> Iterator[Array]:
    parts: list[tuple[int, Array]] = []
    for place, feature in enumerate(features):
        values = records[feature.column]
        yield value_keys(feature, values)
        repeat = [other.family for other in features[:place]].count(feature.family)
        for priority, part in _parts(feature, values, common):
            parts.append((priority + 2 * repeat, hashed(part, feature.seed + 1000)))
            if feature.family in (*_WORDY, "name", "email"):
                yield to_keys(parts[-1][1], Reach.NARROW)
    # Where a record has blanks, its next best parts take their place.
    ranked = np.array([part for _, part in sorted(parts, key=lambda part: part[0])])
    best = np.take_along_axis(ranked, np.argsort(ranked == 0, axis=0, kind="stable")[:_PARTS], axis=0)
    for one, other in combinations(best, 2):
        yield to_keys(together(one, other), Reach.NARROW)
    # A name as a whole stays rare in a large domain, where its first letters do not.
    if names := [hashed(records[feature.column]) for feature in features if feature.family == "name"]:
        yield to_keys(together(*names[:2]), Reach.ANCHORED)


def _parts(feature: Feature, values: pl.Series, common: Sequence[int]) -> list[tuple[int, pl.Series]]:
    """Short pieces that a typo elsewhere in the value leaves alone; the lower their number, the more telling."""
    match feature.family:
        case "name":
            return [(0, values.str.head(3))]
        case "organisation":
            first, second = _rare_words(values, common)
            return [(0, first), (3, second)]
        case "address":
            return [(2, _rare_words(values, common)[0]), (5, values.str.extract(r"(\d+)"))]
        case "text":
            first, second = _rare_words(values, common)
            return [(4, first), (8, second)]
        case "date":
            return [(1, values.str.tail(4)), (5, values.str.head(4))]
        case "postcode":
            return [(1, values)]
        case "email":
            return [(6, values.str.replace("@.*", ""))]
        case "phone":
            return [(7, values.str.tail(4))]
        case "identifier":
            return [(7, values.str.tail(4))]
        case "category":
            return [(9, values)]


def _rare_words(values: pl.Series, common: Sequence[int]) -> tuple[pl.Series, pl.Series]:
    """The start of the first two words, taking common ones last."""
    words = values.str.extract_all(_WORD)
    is_common = pl.element().hash().is_in(pl.Series(common, dtype=pl.UInt64).implode())
    ordered = words.list.filter(~is_common).list.concat(words.list.filter(is_common))
    first, second = (ordered.list.get(place, null_on_oob=True).str.head(5) for place in range(2))
    return first, second
