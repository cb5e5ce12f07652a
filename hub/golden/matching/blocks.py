"""Records that share a blocking key, and the pairs among them that are worth comparing."""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from itertools import pairwise

import numpy as np

from hub.golden.matching.arrays import Array, distinct, mix, places, runs

Pairs = tuple[Array, Array]
"""Rows, the lower one first."""

NONE_UNLISTED = np.zeros(1, np.uint32), np.zeros(1, np.int64)
_ANCHORS = 4
_SLICE = 500_000


class Reach(IntEnum):
    """What a key does when many records hold it. It is kept in the key's last two bits."""

    NARROW = 0
    """It pairs all of up to 20 holders, and none of more."""
    WIDE = 1
    """The same, up to 100."""
    ANCHORED = 2
    """Of more than 20, it pairs each with the first few: a thing may well be described that often."""


_ALL_PAIRS_UP_TO = np.array([20, 100, 20])
LISTED_UP_TO = np.array([20, 100, 100])


def to_keys(hashes: Array, reach: Reach) -> Array:
    """32-bit keys, zero for no value. A collision only costs a comparison."""
    keys = (mix(hashes) >> np.uint64(32)).astype(np.uint32) & ~np.uint32(3) | np.uint32(reach)
    return np.where(hashes == 0, np.uint32(0), keys)


def reach_of(keys: Array) -> Array:
    return keys & 3


def pack(high: Array, low: Array) -> Array:
    return high.astype(np.uint64) << np.uint64(32) | low.astype(np.uint64)


def unpack(packed: Array) -> Pairs:
    return (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.uint32)


class Blocks:
    def __init__(self, keys: Iterable[tuple[Array, Array]], unlisted: tuple[Array, Array] = NONE_UNLISTED) -> None:
        """From columns of keys with their rows; and sorted keys with how many further stored records hold each."""
        self.entries = np.concatenate([pack(column, rows)[column != 0] for column, rows in keys])
        self.entries.sort()
        self.unlisted = unlisted

    def holders(self, keys: Array) -> Array:
        wanted, where = np.unique(keys, return_inverse=True)
        first = wanted.astype(np.uint64) << np.uint64(32)
        here = np.searchsorted(self.entries, first | np.uint64(0xFFFFFFFF)) - np.searchsorted(self.entries, first)
        return (here + self._unlisted(wanted))[where]

    def slices(self) -> Iterator[tuple[Array, Array]]:
        """Keys and their rows in order, cut where a key's first byte changes."""
        count = min(len(self.entries) // _SLICE + 1, 256)
        cuts = np.searchsorted(self.entries, (np.arange(count) * 256 // count).astype(np.uint64) << np.uint64(56))
        for start, end in pairwise([*cuts, len(self.entries)]):
            keys, rows = unpack(self.entries[start:end])
            # A record holds a key twice if, say, its first and last name start alike.
            once = runs(self.entries[start:end])[0]
            yield keys[once], rows[once]

    def pairs(self, asked: Array, linked: Array, plausible: Callable[[Array, Array], Array]) -> Pairs:
        """The plausible pairs that share a key and hold an asked row."""
        found = [np.zeros(0, np.uint64)]
        for keys, rows in self.slices():
            kept = [np.zeros(0, np.uint64)]
            for left, right in self._sharing(keys, rows, linked):
                wanted = asked[left] | asked[right]
                left, right = left[wanted], right[wanted]
                wanted = plausible(left, right)
                left, right = left[wanted], right[wanted]
                kept.append(pack(np.minimum(left, right), np.maximum(left, right)))
            found.append(distinct(np.concatenate(kept)))
            if sum(map(len, found[1:])) > len(found[0]):
                found = [distinct(np.concatenate(found))]
        return unpack(distinct(np.concatenate(found)))

    def _sharing(self, keys: Array, rows: Array, linked: Array) -> Iterator[Pairs]:
        starts, lengths = runs(keys)
        starts, lengths = starts[lengths > 1], lengths[lengths > 1]
        reach = reach_of(keys[starts])
        small = lengths + self._unlisted(keys[starts]) <= _ALL_PAIRS_UP_TO[reach]
        yield from all_pairs(rows, starts[small], lengths[small])

        anchored = ~small & (reach == Reach.ANCHORED)
        starts, lengths = starts[anchored], lengths[anchored]
        place, block = places(lengths), np.repeat(starts, lengths)
        members = rows[block + place]
        members = members[np.lexsort((~linked[members], block))]
        for anchor in range(_ANCHORS):
            later = np.flatnonzero(place > anchor)
            yield members[later - place[later] + anchor], members[later]

    def _unlisted(self, keys: Array) -> Array:
        known, counts = self.unlisted
        at = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return np.where(known[at] == keys, counts[at], 0)


def all_pairs(rows: Array, starts: Array, lengths: Array) -> Iterator[Pairs]:
    """Every pair within each of these runs of rows, by their distance in the run."""
    at, ends = np.repeat(starts, lengths) + places(lengths), np.repeat(starts + lengths, lengths)
    for distance in range(1, lengths.max(initial=0)):
        inside = at + distance < ends
        at, ends = at[inside], ends[inside]
        yield rows[at], rows[at + distance]
