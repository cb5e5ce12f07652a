"""The comparison itself, in temporary tables of the current transaction."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, database, execute
from hub.engine.copier import Copier
from hub.engine.shelf import Shelf
from hub.engine.state import hashed_joins

statements = Statements(__file__)

DIFFERENCES = Identifier("diff_differences")
"""key, status (new, updated or removed), old_row, new_row, and the fingerprint: high, low."""

FETCHED_ROWS = 50_000
FRAMES_A_COPY = 4
HASHES_IN_MEMORY = 1_500_000
HASHED = {"high": pl.Int64, "low": pl.Int64, "key": pl.UInt64, "row": pl.Int32}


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
        self._keyed: list[Path] = []
        self._hashed: list[Path] = []
        self._excluded: list[Path] = []
        self._may_repeat = False
        statements.run("create_side", side=self.table, repeats=self.repeats)

    def add(self, keys: pl.Series, fingerprints: pl.DataFrame) -> None:
        """A row whose key is null is compared with none."""
        rows = fingerprints.with_columns(key=keys, row=pl.int_range(self.rows, self.rows + len(keys), dtype=pl.Int32))
        self.rows += len(keys)
        self._keyed.append(self._shelf.put(rows))
        self._hashed.append(self._shelf.put(rows.drop_nulls("key").with_columns(pl.col("key").hash())))

    def exclude(self, keys: pl.Series) -> None:
        """Count these keys among those whose rows contradict each other."""
        self._excluded.append(self._shelf.put(keys.to_frame("key").with_columns(differs=True)))

    def single_rows(self, remainder: int, passes: int) -> pl.DataFrame:
        """The rows whose key occurs once, with the key's hash. Each pass takes a part of them, to save memory."""
        every = pl.scan_ipc(self._hashed, glob=False) if self._hashed else pl.LazyFrame(schema=HASHED)
        rows = every.filter(pl.col("key") % passes == remainder).collect()
        if rows["key"].n_unique() == rows.height:
            return rows
        self._may_repeat = True
        return rows.filter(pl.col("key").is_unique())

    def send(self, shared: pl.Series, last_wins: bool) -> None:
        """Copy the rows that are not marked. Those of a repeated key go to `repeats`, and one stands for them all."""
        with closing(Copier()) as copier:
            for path in self._excluded:
                copier.copy(self.repeats, pl.read_ipc(path))
            for start in range(0, len(self._keyed), FRAMES_A_COPY):
                rows = pl.scan_ipc(self._keyed[start : start + FRAMES_A_COPY], glob=False).collect()
                copier.copy(self.table, rows.filter(~shared.gather(rows["row"])))
            copier.wait()
        if self._may_repeat:
            statements.run("settle_repeats", {"last_wins": last_wins}, side=self.table, repeats=self.repeats)


@hashed_joins()
def compare(old: Side, new: Side, last_wins: bool = False) -> None:
    """Fill DIFFERENCES. Most rows are equal on both sides, so those are never sent to PostgreSQL."""
    in_old, in_new = (pl.repeat(False, side.rows, eager=True) for side in (old, new))
    passes = (old.rows + new.rows) // HASHES_IN_MEMORY + 1
    for remainder in range(passes):
        earlier, later = (side.single_rows(remainder, passes).lazy() for side in (old, new))
        is_same = (pl.col("high") == pl.col("high_right")) & (pl.col("low") == pl.col("low_right"))
        shared = earlier.join(later, on="key").filter(is_same).select("row", "row_right").collect()
        in_old.scatter(shared["row"].sort(), True)
        in_new.scatter(shared["row_right"].sort(), True)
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
    marked = pl.repeat(False, rows, eager=True)
    for positions in fetch(SQL("SELECT * FROM ({}) AS found (position) WHERE position IS NOT NULL").format(query)):
        marked.scatter(positions.sort(), True)
    return marked
