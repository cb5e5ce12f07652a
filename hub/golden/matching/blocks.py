"""Records that share a blocking key, and the pairs among them that are worth comparing."""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from itertools import pairwise

import numpy as np

from hub.golden.matching.arrays import (
    Array,
    Result,
    among,
    distinct,
    firsts,
    mix,
    more_often_than,
    places,
    runs,
    side_by_side,
    sort_in_place,
    steps,
)

Pairs = tuple[Array, Array]
"""Rows, the lower one first."""

Sieve = Callable[[Array], Callable[[Array, Array], Array]]
"""Given some rows, a quick test of pairs of places among them. Fetching each row only once saves most of its time."""

NONE_UNLISTED = np.zeros(1, np.uint32), np.zeros(1, np.int64)
_ANCHORS = 4
_SLICE = 120_000
"""Small enough that the records' sketches stay in the processor's cache while they are paired."""
_MOST_HOLDERS = 300
"""`nearest` follows a record's keys, the rarest first, until they have led to this many holders."""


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


def keys_with_copies(whole: Array, keys_of: Callable[[Array], Iterable[Array]]) -> Iterator[tuple[Array, Array]]:
    """A key for each record's `whole` hash, and the columns of keys that `keys_of` makes for some rows."""
    yield to_keys(whole, Reach.ANCHORED), np.arange(len(whole))
    # Exact copies of one record would fill its blocks and make its values look common. Only thousands of them do count
    # as common.
    copy = np.zeros(len(whole), np.int64)
    if len(copied := np.flatnonzero(more_often_than(whole, 3))):
        copied = copied[np.argsort(whole[copied], kind="stable")]
        copy[copied] = places(runs(whole[copied])[1])
    rows = np.flatnonzero((copy < 3) | (copy >= 1000))
    parts = [rows[part] for part in steps(len(rows), 50_000)]
    for part, columns in zip(parts, side_by_side(lambda part: list(keys_of(part)), parts), strict=True):
        for column in columns:
            yield column, part


class Blocks:
    def __init__(self, keys: Iterable[tuple[Array, Array]], unlisted: tuple[Array, Array] = NONE_UNLISTED) -> None:
        """From columns of keys with their rows; and sorted keys with how many further stored records hold each."""
        self.entries = np.concatenate([pack(column, rows)[column != 0] for column, rows in keys])
        sort_in_place(self.entries)
        self.unlisted = unlisted

    def holders(self, keys: Array) -> Array:
        wanted, where = np.unique(keys, return_inverse=True)
        # A key's end is sought right after its start, while the way there is still in the processor's cache.
        ends = np.searchsorted(self.entries, pack(wanted[:, None], np.array([0, 0xFFFFFFFF])))
        return (ends[:, 1] - ends[:, 0] + self._unlisted(wanted))[where]

    def keep_shared(self, other: "Blocks") -> None:
        """Drop the keys that the other lacks."""
        self.entries = self.entries[among(unpack(self.entries)[0], unpack(other.entries)[0])]

    def slices(self) -> Iterator[tuple[Array, Array]]:
        """Keys and their rows in order, cut where a key's first byte changes."""
        return self.of_slices(lambda keys, rows: (keys, rows))

    def of_slices(self, work: Callable[[Array, Array], Result]) -> Iterator[Result]:
        """What `work` makes of each of the slices."""

        def of(entries: Array) -> Result:
            # A record holds a key twice if, say, its first and last name start alike.
            return work(*unpack(entries[firsts(entries)]))

        count = min(len(self.entries) // _SLICE + 1, 256)
        cuts = np.searchsorted(self.entries, (np.arange(count) * 256 // count).astype(np.uint64) << np.uint64(56))
        return side_by_side(of, np.split(self.entries, cuts[1:]))

    def pairs(self, asked: Array, linked: Array, sieve: Sieve) -> Pairs:
        """The pairs that share a key, hold an asked row and pass the sieve."""
        are_all_asked = asked.all()

        def of(keys: Array, rows: Array) -> Array:
            members, sharing = self._sharing(keys, rows, asked, linked)
            kept, passes, is_asked = [np.zeros(0, np.uint64)], sieve(members), asked[members]
            for one, other in sharing:
                if not are_all_asked:
                    wanted = is_asked[one] | is_asked[other]
                    one, other = one[wanted], other[wanted]
                at = np.flatnonzero(passes(one, other))
                left, right = members[one[at]], members[other[at]]
                kept.append(pack(np.minimum(left, right), np.maximum(left, right)))
            return distinct(np.concatenate(kept))

        found = [np.zeros(0, np.uint64)]
        for more in self.of_slices(of):
            found.append(more)
            if sum(map(len, found[1:])) > len(found[0]):
                found = [distinct(np.concatenate(found))]
        return unpack(distinct(np.concatenate(found)))

    def nearest(self, asked: Array, groups: Array, most: int) -> Pairs:
        """Pairs each asked row with the `most` rows of each group that share the most and the rarest keys with it."""
        members, starts, sizes, holdings = self._holdings(asked)
        found = [np.zeros(0, np.uint64)]
        # Each step packs its numbers into one integer, since sorting those is many times as fast as an argsort.
        bounds = np.arange(0, len(asked) + 2**13, 2**13)
        for first, (start, end) in zip(bounds, pairwise(np.searchsorted(holdings, bounds << 36)), strict=False):
            held = holdings[start:end]
            row, holders, block = (held >> 36) - first, held >> 29 & 127, held & 2**29 - 1
            reached, (begins, lengths) = np.cumsum(sizes[block]), runs(row)
            followed = reached - np.repeat(reached[begins], lengths) <= _MOST_HOLDERS
            row, holders, block = row[followed], holders[followed], block[followed]
            other = members[np.repeat(starts[block], sizes[block]) + places(sizes[block])].astype(np.int64)
            votes = np.repeat(row << 40 | (1000 / np.sqrt(holders)).astype(np.int64), sizes[block]) | other << 10
            votes.sort()

            begins = runs(votes >> 10)[0]
            total = np.add.reduceat(votes & 1023, begins).clip(max=2**14 - 1)
            row, other = votes[begins] >> 40, votes[begins] >> 10 & 2**30 - 1
            ranked = (row << 50 | groups[other] % 256 << 42 | (2**14 - 1 - total) << 28 | other)[row + first != other]
            ranked.sort()
            ranked = ranked[places(runs(ranked >> 42)[1]) < most]
            row, other = (ranked >> 50) + first, ranked & 2**28 - 1
            found.append(pack(np.minimum(row, other), np.maximum(row, other)))
        return unpack(distinct(np.concatenate(found)))

    def _holdings(self, asked: Array) -> tuple[Array, Array, Array, Array]:
        """The rows of each key that pairs any, with where they start and their number. And in order, for each such
        key of an asked row: that row (28 bits), the key's holders (7) and its place in the other arrays (29)."""
        members, sizes, holdings, count = [], [], [], 0
        for keys, rows in self.slices():
            starts, lengths = runs(keys)
            reach, holders = reach_of(keys[starts]), lengths + self._unlisted(keys[starts])
            few = holders <= LISTED_UP_TO[reach]
            kept = (lengths > 1) & (few | (reach == Reach.ANCHORED)) & np.logical_or.reduceat(asked[rows], starts)
            size = np.where(few, lengths, np.minimum(lengths, 2 * _ANCHORS))[kept]
            members.append(rows[np.repeat(starts[kept], size) + places(size)])
            sizes.append(size.astype(np.int32))
            rows = rows[np.repeat(kept, lengths)]
            of_key = np.minimum(holders[kept], 127) << 29 | np.arange(count, count := count + len(size))
            holdings.append((rows.astype(np.int64) << 36 | np.repeat(of_key, lengths[kept]))[asked[rows]])
        size, ordered = np.concatenate(sizes), np.concatenate(holdings)
        ordered.sort()
        return np.concatenate(members), np.cumsum(size) - size, size, ordered

    def _sharing(self, keys: Array, rows: Array, asked: Array, linked: Array) -> tuple[Array, Iterator[Pairs]]:
        """The rows of the keys that pair any, and their pairs as places among those."""
        starts, lengths = runs(keys)
        holds_asked = np.logical_or.reduceat(asked[rows], starts) if not asked.all() else True
        kept = np.flatnonzero((lengths > 1) & holds_asked)
        starts, lengths = starts[kept], lengths[kept]
        reach = reach_of(keys[starts])
        small = lengths + self._unlisted(keys[starts]) <= _ALL_PAIRS_UP_TO[reach]
        sizes = lengths[small]
        of_small = rows[np.repeat(starts[small], sizes) + places(sizes)]

        anchored = ~small & (reach == Reach.ANCHORED)
        place, block = places(lengths[anchored]), np.repeat(starts[anchored], lengths[anchored])
        of_anchored = rows[block + place]
        of_anchored = of_anchored[np.lexsort((~linked[of_anchored], block))]

        def pairs() -> Iterator[Pairs]:
            yield from all_pairs(len(place) + np.cumsum(sizes) - sizes, sizes)
            for anchor in range(_ANCHORS):
                later = np.flatnonzero(place > anchor)
                yield later - place[later] + anchor, later

        return np.concatenate([of_anchored, of_small]), pairs()

    def _unlisted(self, keys: Array) -> Array:
        known, counts = self.unlisted
        at = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return np.where(known[at] == keys, counts[at], 0)


def all_pairs(starts: Array, lengths: Array) -> Iterator[Pairs]:
    """Every pair of places within each of these runs, by their distance in the run."""
    at, ends = np.repeat(starts, lengths) + places(lengths), np.repeat(starts + lengths, lengths)
    for distance in range(1, lengths.max(initial=0)):
        inside = at + distance < ends
        at, ends = at[inside], ends[inside]
        yield at, at + distance
