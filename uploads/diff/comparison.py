"""The comparison itself, in temporary tables of the current transaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from psycopg.sql import SQL, Composable, Identifier

from hub.engine.context import hashed_joins
from hub.engine.copier import Copier
from hub.statements import Statements, database, execute
from uploads.diff.shelf import Shelf

statements = Statements(__file__)

DIFFERENCES = Identifier("diff_differences")
"""key, status (new, updated or removed), old_row, new_row, and the fingerprint: high, low."""

FETCHED_ROWS = 50_000
HASHES_IN_MEMORY = 2_000_000


@dataclass(frozen=True)
class Counts:
    old: int
    new: int
    added: int
    updated: int
    deleted: int


class Side:
    """One file's keys and fingerprints. A row is known by its position in the file, from 0."""

    def __init__(self, label: str, copier: Copier, shelf: Shelf) -> None:
        self.table, self.repeats = Identifier(f"diff_{label}"), Identifier(f"diff_{label}_repeats")
        self.rows = 0
        self._copier, self._shelf = copier, shelf
        self._key_hashes: list[Path] = []
        copier.wait()
        statements.run("create_side", side=self.table, repeats=self.repeats)

    def add(self, keys: pl.Series, fingerprints: pl.DataFrame) -> None:
        """A row whose key is null is compared with none."""
        rows = pl.int_range(self.rows, self.rows + len(keys))
        self.rows += len(keys)
        self._take(fingerprints.with_columns(key=keys, row=rows))
        self._key_hashes.append(self._shelf.put(keys.drop_nulls().hash().to_frame("hash")))

    def exclude(self, keys: pl.Series) -> None:
        """Count these keys among those whose rows contradict each other."""
        self._copier.copy(self.repeats, keys.to_frame("key").with_columns(differs=True))

    def finish(self, last_wins: bool = False) -> None:
        """Move the rows of a repeated key to `repeats`, and leave one that stands for them all."""
        may_repeat = self.may_repeat
        self._copier.wait()
        if may_repeat:
            with hashed_joins():
                statements.run("settle_repeats", {"last_wins": last_wins}, side=self.table, repeats=self.repeats)

    def _take(self, rows: pl.DataFrame) -> None:
        self._copier.copy(self.table, rows)

    @cached_property
    def may_repeat(self) -> bool:
        """A tenth of the time of a GROUP BY, in passes that keep memory flat."""
        passes = self.rows // HASHES_IN_MEMORY + 1
        for remainder in range(passes if self._key_hashes else 0):
            frames = (pl.read_ipc(path)["hash"] for path in self._key_hashes)
            hashes = pl.concat(some.filter(some % passes == remainder) for some in frames).sort()
            if (hashes == hashes.shift()).any():
                return True
        return False


class WaitingSide(Side):
    """Its rows wait on the shelf until `send_unshared` has seen the other file, so any thread may add them."""

    def __init__(self, label: str, copier: Copier, shelf: Shelf) -> None:
        super().__init__(label, copier, shelf)
        self._waiting: list[Path] = []
        self._excluded: list[Path] = []

    def exclude(self, keys: pl.Series) -> None:
        self._excluded.append(self._shelf.put(keys.to_frame("key")))

    def _take(self, rows: pl.DataFrame) -> None:
        self._waiting.append(self._shelf.put(rows))

    def fingerprints(self, remainder: int, passes: int) -> pl.LazyFrame:
        frames = (pl.read_ipc(path) for path in self._waiting)
        of_pass = pl.col("key").is_not_null() & (pl.col("high") % passes == remainder)
        return pl.concat(some.filter(of_pass).drop("key") for some in frames).lazy()

    def send(self, shared: pl.Series) -> None:
        for path in self._excluded:
            super().exclude(pl.read_ipc(path)["key"])
        for path in self._waiting:
            rows = pl.read_ipc(path)
            super()._take(rows.filter(~shared.gather(rows["row"])))


def send_unshared(old: WaitingSide, new: WaitingSide) -> None:
    """Spare PostgreSQL the rows that both files have, which most are. Their fingerprints must cover their keys."""
    in_old, in_new = (pl.repeat(False, side.rows, eager=True) for side in (old, new))
    if old.rows and new.rows and not (old.may_repeat or new.may_repeat):
        passes = 2 * max(old.rows, new.rows) // HASHES_IN_MEMORY + 1
        for remainder in range(passes):
            earlier, later = (side.fingerprints(remainder, passes) for side in (old, new))
            shared = earlier.join(later, on="high").filter(pl.col("low") == pl.col("low_right")).collect()
            in_old.scatter(shared["row"].sort(), True)
            in_new.scatter(shared["row_right"].sort(), True)
    for side, marks in ((old, in_old), (new, in_new)):
        side.send(marks)
        side.finish()


def compare(old: Composable, new: Composable) -> None:
    """Fill DIFFERENCES from two relations of key, row, high and low, in each of which a key stands once."""
    with hashed_joins():
        statements.run("compare", old=old, new=new, differences=DIFFERENCES)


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
