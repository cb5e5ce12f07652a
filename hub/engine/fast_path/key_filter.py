"""A set of keys in a fixed amount of memory: the keys themselves while they are few, and then a Bloom filter."""

import polars as pl

FEW_KEYS = 20_000
BITS = 1 << 27
"""16 MB. With a million keys in it, about one other key in a hundred million is taken for one of them."""
PROBES = 6
"""In a hierarchy, one mistaken key sends all the records below it to the plan, so mistakes have to be rare."""


class KeyFilter:
    """It never misses a key that was added, but may claim one that was not."""

    def __init__(self) -> None:
        self._few = pl.Series(dtype=pl.UInt64)
        self._bits: pl.Series | None = None

    @property
    def is_empty(self) -> bool:
        return self._bits is None and self._few.is_empty()

    def add(self, keys: pl.Series) -> None:
        self._few.append(keys.drop_nulls().hash())
        if self._bits is None and len(self._few) > FEW_KEYS:
            self._bits = pl.repeat(False, BITS, eager=True)
        if self._bits is not None:
            for probe in range(PROBES):
                self._bits.scatter(_places(self._few, probe), True)
            self._few = self._few.clear()

    def may_have(self, keys: pl.Series) -> pl.Series:
        found, hashes = keys.is_not_null(), keys.hash()
        if self._bits is None:
            return found & hashes.is_in(self._few.implode())
        left = found.arg_true()
        for probe in range(PROBES):
            left = left.filter(self._bits.gather(_places(hashes.gather(left), probe)))
        return pl.repeat(False, len(keys), eager=True).scatter(left, True)


def _places(hashes: pl.Series, probe: int) -> pl.Series:
    return (hashes.hash(probe) & (BITS - 1)).cast(pl.UInt32)
