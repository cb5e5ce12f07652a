"""A domain's blocking keys in PostgreSQL, so that a new record is compared with a few others and not with all.

An entry is 64 bits: the last 24 of its key, and a contribution's id or, for a key that too many hold to
list them, their number. An entry that a change or a delete has outdated only costs a comparison, because
candidates are read afresh. It goes when the index is built again.
"""

from collections.abc import Iterable, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from psycopg.copy import Copy, FileWriter

from hub.db.statements import Statements, database
from hub.golden.matching.arrays import Array, distinct, places, runs
from hub.golden.matching.blocks import LISTED_UP_TO, NONE_UNLISTED, Blocks, Reach, reach_of
from hub.models import Location, MatchBucket, MatchIndex

SQL = Statements(__file__)

_WRITE = SQL.compose("write_buckets").as_string()

Entries = tuple[Array, Array]
"""Keys, each with a holder: a contribution's id, or minus the number of holders that are not listed."""

_PER_BUCKET = 200  # Under 2 kB, from which PostgreSQL would try to compress a row.
_BYTES_AT_ONCE = 1 << 20
_HOLDER_BITS = 40
_UNLISTED = 1 << (_HOLDER_BITS - 1)


class NewIndex:
    """Replaces a domain's index. Any thread may `pack` it, which is most of the work, before `save` stores it."""

    def __init__(
        self, location: Location, domain: str, signature: str, model: dict[str, Any] | None, blocks: Blocks, ids: Array
    ) -> None:
        drop(location, domain)
        bits = max(8, (len(blocks.entries) // _PER_BUCKET).bit_length())
        self._index = MatchIndex.unscoped.create(
            location=location, domain=domain, signature=signature, model=model, bucket_bits=bits, built_from=len(ids)
        )
        self._entries = blocks.of_slices(lambda keys, rows: _compact(keys, ids[rows]))
        self._cursor, self._packed = database().cursor(), SpooledTemporaryFile(_BYTES_AT_ONCE)  # noqa: SIM115

    def pack(self) -> None:
        with Copy(self._cursor, binary=True, writer=FileWriter(self._packed)) as copy:
            _write_rows(copy, self._index, False, self._entries)
        del self._entries

    def save(self) -> None:
        with self._packed as packed, self._cursor.copy(_WRITE) as copy:
            packed.seek(0)
            while block := packed.read(_BYTES_AT_ONCE):
                copy.write(block)


def add(index: MatchIndex, blocks: Blocks, ids: Array) -> None:
    for keys, rows in blocks.slices():
        stored_keys, holders = _decode(index, _run("take_recent_buckets", index, keys))
        merged = _in_order(np.concatenate([stored_keys, keys]), np.concatenate([holders, ids[rows]]))
        _write(index, True, [_compact(*merged)])
    index.added += len(ids)
    index.save(update_fields=["added"])


def look_up(index: MatchIndex, blocks: Blocks) -> tuple[Array, Entries]:
    """The contributions that are listed under these keys, and the keys with further holders, with their number."""
    ids, crowded, counts = [], [NONE_UNLISTED[0]], [NONE_UNLISTED[1]]
    for wanted, _ in blocks.slices():
        keys, holders = _decode(index, _run("read_buckets", index, wanted))
        asked = wanted[np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)] == keys
        keys, holders = _compact(*_in_order(keys[asked], holders[asked]), anchored_in_full=True)
        ids.append(distinct(holders[holders > 0]))
        crowded.append(keys[holders < 0])
        counts.append(-holders[holders < 0])
    return distinct(np.concatenate(ids)), (np.concatenate(crowded), np.concatenate(counts))


def forget(location: Location, domain: str, contribution_ids: Sequence[int]) -> None:
    """Takes out every entry of these contributions, also those of values that they held earlier."""
    for index in MatchIndex.objects.of(location).filter(domain=domain):
        patterns = [id.to_bytes(_HOLDER_BITS // 8, "little") for id in contribution_ids]
        values = {"location": location.pk, "index": index.pk, "patterns": patterns}
        buckets = SQL.run("take_buckets_of_contributions", values).fetchall()
        for recent in (False, True):
            keys, holders = _decode(index, sorted(bucket[1:] for bucket in buckets if bucket[0] == recent))
            kept = ~np.isin(holders, contribution_ids)
            _write(index, recent, [(keys[kept], holders[kept])])


def drop(location: Location, domain: str) -> None:
    for index in MatchIndex.objects.of(location).filter(domain=domain):
        MatchBucket.objects.of(location).filter(index=index).delete()
        index.delete()


def _in_order(keys: Array, holders: Array) -> Entries:
    order = np.lexsort((holders, keys))
    keys, holders = keys[order], holders[order]
    once = np.ones(len(keys), bool)
    once[1:] = (keys[1:] != keys[:-1]) | (holders[1:] != holders[:-1]) | (holders[1:] < 0)
    return keys[once], holders[once]


def _compact(keys: Array, holders: Array, anchored_in_full: bool = False) -> Entries:
    """Replaces the holders that would pair with no new record by their number."""
    starts, lengths = runs(keys)
    weights = np.where(holders < 0, -holders, 1)
    reach = reach_of(keys)
    limit = LISTED_UP_TO[reach]
    few = np.repeat(np.add.reduceat(weights, starts), lengths) <= limit
    anchors = (reach == Reach.ANCHORED) & (anchored_in_full | (places(lengths) <= limit))
    listed = (holders > 0) & (few | anchors)
    others = np.add.reduceat(weights * ~listed, starts)
    keys, crowded = keys[listed], keys[starts][others > 0]
    at = np.searchsorted(keys, crowded)
    return np.insert(keys, at, crowded), np.insert(holders[listed], at, -others[others > 0])


def _run(statement: str, index: MatchIndex, keys: Array) -> list[tuple[int, bytes]]:
    numbers = distinct(keys >> (32 - index.bucket_bits)).tolist()
    values = {"location": index.location_id, "index": index.pk, "numbers": numbers}
    buckets: list[tuple[int, bytes]] = SQL.run(statement, values).fetchall()
    return buckets


def _decode(index: MatchIndex, buckets: Sequence[tuple[int, bytes]]) -> Entries:
    entries = np.frombuffer(b"".join(packed for _, packed in buckets), "<u8")
    numbers = np.array([number for number, _ in buckets], np.uint32)
    first_bits = np.repeat(numbers << (32 - index.bucket_bits), [len(packed) // 8 for _, packed in buckets])
    holders = (entries & np.uint64(_UNLISTED - 1)).astype(np.int64)
    keys = first_bits | (entries >> np.uint64(_HOLDER_BITS)).astype(np.uint32)
    return keys, np.where(entries & np.uint64(_UNLISTED), -holders, holders)


def _write(index: MatchIndex, recent: bool, parts: Iterable[Entries]) -> None:
    with database().cursor().copy(_WRITE) as copy:
        _write_rows(copy, index, recent, parts)


def _write_rows(copy: Copy, index: MatchIndex, recent: bool, parts: Iterable[Entries]) -> None:
    copy.set_types(["int8", "int8", "bool", "int4", "bytea"])
    for keys, holders in parts:
        last_bits = np.where(holders < 0, _UNLISTED - holders, holders).astype(np.uint64)
        packed = (keys.astype(np.uint64) << np.uint64(_HOLDER_BITS) | last_bits).astype("<u8").tobytes()
        numbers = keys >> (32 - index.bucket_bits)
        starts, lengths = runs(numbers)
        for number, start, length in np.column_stack([numbers[starts], starts * 8, lengths * 8]).tolist():
            copy.write_row((index.location_id, index.pk, recent, number, packed[start : start + length]))
