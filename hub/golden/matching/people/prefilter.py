"""A rough score of a pair from 64 bits a field, which spares most candidates the real comparison."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, more_often_than, sketch
from hub.golden.matching.blocks import Sieve
from hub.golden.matching.people.features import CODES, Feature

_PLACE = ("address", "postcode", "text", "category")
_LARGE, _COMMON = 50_000, 0.7
_UNKNOWN = 12
"""The bits granted to a field that has had one value or none."""
_DIFFERENCE = 4
"""The bits that a field costs if it differs."""


def _alike() -> Array:
    """From 0 to 1, by the number of bits that two sketches share and that either has: the overlap beyond chance."""
    shared, either = np.ogrid[:65, :65]
    by_chance = np.minimum((shared + either) ** 2 / 256, shared * 0.9)
    overlap = (shared - by_chance) / np.maximum(either - by_chance, 1e-9)
    return np.asarray(np.clip((overlap - 0.15) / 0.55, 0, 1), np.float32).ravel()


_ALIKE = _alike()


def information(features: Sequence[Feature], records: pl.DataFrame) -> list[float]:
    """The bits that each feature's value tells about a record, on average."""
    counts = (records[feature.column].drop_nulls().hash().unique_counts() for feature in features)
    return [max(each.entropy(base=2) or 0, 3) if len(each) > 1 else _UNKNOWN for each in counts]


def common_bits(features: Sequence[Feature], sample: pl.DataFrame, domain_size: int) -> dict[str, int]:
    """By column, the bits that most sketches have, as those of "street" or "19". They make strangers look alike.

    Only in a large domain are those pairs many enough to matter.
    """
    found = {}
    for feature in features if domain_size >= _LARGE else ():
        sketches = _sketch(feature, sample[feature.column].drop_nulls())
        holders = (np.count_nonzero(sketches & np.uint64(1 << bit)) for bit in range(64))
        found[feature.column] = sum(1 << bit for bit, count in enumerate(holders) if count > _COMMON * len(sketches))
    return found


def _sketch(feature: Feature, values: pl.Series) -> Array:
    return sketch(values, positional=feature.family in CODES)


def sieve(
    features: Sequence[Feature],
    bits: Sequence[float],
    common: Mapping[str, int],
    domain_size: int,
    records: pl.DataFrame,
) -> Sieve:
    """Passes pairs whose agreement is worth a fair part of what it takes to single out a record in the domain."""
    # Features that may be crossed are pooled.
    pools = [[at for at, each in enumerate(features) if each.seed == seed] for seed in {each.seed for each in features}]
    sketches = np.zeros((len(records), len(pools)), np.uint64)
    for place, pool in enumerate(pools):
        for feature in (features[at] for at in pool):
            # A value that a good part of a large domain shares would let every pair of its holders pass.
            values = records[feature.column]
            is_telling = ~more_often_than(values.hash().to_numpy(), max(domain_size // 20, 1000))
            sketches[:, place] |= _sketch(feature, values) * is_telling & ~np.uint64(common.get(feature.column, 0))
    worth = np.array([sum(bits[at] for at in pool) for pool in pools], np.float32)
    # Street, postcode and town say much the same, so each counts half as much as the one before.
    of_place = [place for place in np.argsort(-worth) if features[pools[place][0]].family in _PLACE]
    worth[of_place] /= 2.0 ** np.arange(len(of_place))
    worth += _DIFFERENCE
    to_single_out = np.log2(max(domain_size, 1))
    needed = min(4 * (to_single_out - 14), to_single_out - 2)
    if common:
        needed -= 2  # Without the common bits, two descriptions of one person look a little less alike too.

    def among(rows: Array) -> Callable[[Array, Array], Array]:
        near = sketches.take(rows, axis=0)
        filled = np.packbits(near != 0, axis=1)

        def test(one: Array, other: Array) -> Array:
            ours, theirs = near.take(one, axis=0), near.take(other, axis=0)
            shared, either = np.bitwise_count(ours & theirs), np.bitwise_count(ours | theirs)
            alike = _ALIKE.take(shared.astype(np.uint16) * 65 + either)
            compared = np.bitwise_count(filled.take(one, axis=0) & filled.take(other, axis=0)).sum(axis=1)
            return np.asarray(alike @ worth >= needed + _DIFFERENCE * compared)

        return test

    return among
