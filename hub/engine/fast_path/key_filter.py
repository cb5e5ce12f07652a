"""A set of keys in a fixed amount of memory: the keys themselves while they are few, and then a Bloom filter."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from numpy import uint64
    from numpy.typing import NDArray

FEW_KEYS = 20_000
WORDS = 1 << 21
"""16 MB. With a million keys in it, about one other key in a hundred million is taken for one of them.

In a hierarchy, one mistaken key sends all the records below it to the plan, so mistakes have to be rare.
"""
WORDS_A_KEY = 2
BITS_A_WORD = 5


class KeyFilter:
    """It never misses a key that was added, but may claim one that was not."""

    def __init__(self) -> None:
        self._few = pl.Series(dtype=pl.UInt64)
        self._words: NDArray[uint64] | None = None

    @property
    def is_empty(self) -> bool:
        return self._words is None and self._few.is_empty()

    def add(self, keys: pl.Series) -> None:
        self._few.append(keys.drop_nulls().hash())
        if self._words is None and len(self._few) > FEW_KEYS:
            import numpy as np

            self._words = np.zeros(WORDS, np.uint64)
        if self._words is not None:
            for places, bits in _marks(self._few):
                # Where two keys share a word, one write undoes the other, which is then repeated.
                while len(places):
                    self._words[places] |= bits
                    is_lost = self._words[places] & bits != bits
                    places, bits = places[is_lost], bits[is_lost]
            self._few = self._few.clear()

    def may_have(self, keys: pl.Series) -> pl.Series:
        found, hashes = keys.is_not_null(), keys.hash()
        if self._words is None:
            return found & hashes.is_in(self._few.implode())
        for places, bits in _marks(hashes):
            found &= pl.Series(self._words[places] & bits == bits)
        return found


def _marks(hashes: pl.Series) -> Iterator[tuple["NDArray[uint64]", "NDArray[uint64]"]]:
    """For each of a key's words: its place, and the key's bits in it."""
    for seed in range(WORDS_A_KEY):
        mixed = hashes.hash(seed).to_numpy()
        bits = mixed & 0
        for shift in range(0, 6 * BITS_A_WORD, 6):
            bits |= 1 << (mixed >> shift & 63)
        yield mixed >> 6 * BITS_A_WORD & WORDS - 1, bits
