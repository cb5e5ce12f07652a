"""The comparison itself, in temporary tables of the current transaction."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from psycopg.sql import SQL, Composable, Identifier

from hub.db.packed import unpacked
from hub.db.statements import Statements, database, execute
from hub.engine.copier import Copier
from hub.engine.shelf import Shelf, from_shelf
from hub.engine.state import hashed_joins

statements = Statements(__file__)

DIFFERENCES = Identifier("diff_differences")
"""key, status (new, updated or removed), old_row, new_row, and the fingerprint: high, low."""

FETCHED_ROWS = 50_000
BLOCKS_A_FETCH = 8
FRAMES_A_COPY = 4
HASHES_IN_MEMORY = 1_500_000
HASHED = {"high": pl.Int64, "low": pl.Int64, "row": pl.Int32, "hash": pl.UInt64}

Marks = NDArray[np.bool]


@dataclass(frozen=True)
class Counts:
    old: int
    new: int
    added: int
    updated: int
    deleted: int


class Side:
    """One table's keys and fingerprints. A row is known by its position, from 0.

    They wait on the shelf until the other side is known, so any thread may add them.
    """

    def __init__(self, label: str, shelf: Shelf) -> None:
        self.table, self.repeats = Identifier(f"diff_{label}"), Identifier(f"diff_{label}_repeats")
        self.rows = 0
        self._shelf = shelf
        self._kept: list[Path] = []
        self._excluded: list[Path] = []
        self._repeated: list[pl.Series] = []
        """The positions of the rows whose key has the hash of another's."""
        statements.run("create_side", side=self.table, repeats=self.repeats)

    def add(self, keys: pl.Series, fingerprints: pl.DataFrame) -> None:
        """A row whose key is null is compared with none."""
        rows = pl.Series("row", np.arange(self.rows, self.rows + len(keys), dtype=np.int32))
        hashes = keys.hash().set(keys.is_null(), None).alias("hash")
        self.rows += len(keys)
        self._kept.append(self._shelf.put(fingerprints.hstack([keys.alias("key"), rows, hashes])))

    def exclude(self, keys: pl.Series) -> None:
        """Count these keys among those whose rows contradict each other."""
        self._excluded.append(self._shelf.put(keys.to_frame("key").with_columns(differs=True)))

    def single_rows(self, remainder: int, passes: int) -> pl.DataFrame:
        """The rows whose key occurs once, with the key's hash. Each pass takes a part of them, to save memory."""
        frames = (from_shelf(path, [*HASHED]) for path in self._kept)
        of_pass = (frame.filter(frame["hash"] % passes == remainder) for frame in frames)
        rows = pl.concat([pl.DataFrame(schema=HASHED), *of_pass])
        hashes = rows["hash"].sort()
        repeated = hashes[1:].filter(hashes[1:] == hashes[:-1])
        if repeated.is_empty():
            return rows
        is_repeated = rows["hash"].is_in(repeated.implode())
        self._repeated.append(rows["row"].filter(is_repeated))
        return rows.filter(~is_repeated)

    def send(self, shared: Marks, last_wins: bool) -> None:
        """Copy the rows that are not marked. Those of a repeated key go to `repeats`, and one stands for them all."""
        may_repeat = np.zeros(self.rows, bool)
        for positions in self._repeated:
            may_repeat[positions] = True
        with closing(Copier()) as copier:
            for path in self._excluded:
                copier.copy(self.repeats, from_shelf(path))
            for start in range(0, len(self._kept), FRAMES_A_COPY):
                rows = pl.concat(map(from_shelf, self._kept[start : start + FRAMES_A_COPY])).drop("hash")
                rows = rows.filter(~shared[rows["row"]])
                copier.copy(self.table, rows.hstack([pl.Series("may_repeat", may_repeat[rows["row"]])]))
            copier.wait()
        if self._repeated:
            statements.run("settle_repeats", {"last_wins": last_wins}, side=self.table, repeats=self.repeats)


@hashed_joins()
def compare(old: Side, new: Side, last_wins: bool = False) -> None:
    """Fill DIFFERENCES. Most rows are equal on both sides, so those are never sent to PostgreSQL."""
    in_old, in_new = (np.zeros(side.rows, bool) for side in (old, new))
    passes = (old.rows + new.rows) // HASHES_IN_MEMORY + 1
    for remainder in range(passes):
        earlier, later = (side.single_rows(remainder, passes).lazy() for side in (old, new))
        is_same = (pl.col("high") == pl.col("high_right")) & (pl.col("low") == pl.col("low_right"))
        shared = earlier.join(later, on="hash").filter(is_same).select("row", "row_right").collect()
        in_old[shared["row"]] = in_new[shared["row_right"]] = True
    old.send(in_old, last_wins)
    new.send(in_new, last_wins)
    statements.run("compare", old=old.table, new=new.table, differences=DIFFERENCES)


def count_differences(old: int, new: int) -> Counts:
    found = dict(execute(SQL("SELECT status, count(*) FROM {} GROUP BY status").format(DIFFERENCES)))
    return Counts(old, new, *(found.get(status, 0) for status in ("new", "updated", "removed")))


def fetch(query: Composable) -> Iterator[pl.Series]:
    """The values of a query of one column, some at a time."""
    with database().cursor("diff_fetch", binary=True, row_factory=lambda _: lambda values: values[0]) as cursor:
        cursor.execute(query)  # type: ignore[arg-type]
        while values := cursor.fetchmany(FETCHED_ROWS):
            yield pl.Series(values)


def mask(rows: int, query: Composable) -> pl.Series:
    """One bit for each row of a file: whether the query gives its position."""
    marked = np.zeros(rows, bool)
    with database().cursor("diff_mask", binary=True) as cursor:
        cursor.itersize = BLOCKS_A_FETCH
        for (packed,) in cursor.execute(statements.compose("packed_positions", found=query).as_bytes(cursor)):
            marked[unpacked(packed)] = True
    return pl.Series(marked)
