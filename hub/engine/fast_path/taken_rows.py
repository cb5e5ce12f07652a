"""Keeps the rows that took a shortcut, to take back those that a later row puts in doubt."""

from collections.abc import Callable
from itertools import accumulate

import polars as pl

from hub.engine.fast_path.doubts import Doubts
from hub.engine.fast_path.fingerprints import are_among
from hub.engine.fast_path.new_records import NewRecords
from hub.engine.shelf import Pile, Shelf
from hub.schema.fields import Field

Marks = list[pl.Series]
"""A mask for each frame of a pile."""


class TakenRows:
    def __init__(self, shelf: Shelf, doubts: Doubts, new: NewRecords, to_plan: Callable[[pl.DataFrame], None]) -> None:
        self.doubts, self.new, self.to_plan = doubts, new, to_plan
        self.created, self.skipped = Pile(shelf), Pile(shelf)
        self.again = Pile(shelf)
        """The new rows whose key seems to have been on an earlier row. They have taken no road yet."""

    def settle(self, parent: Field | None) -> int:
        """Send the rows in doubt to the plan. Gives how many rows only repeat one that stays, and so are dropped."""
        if not (self.created.rows or self.skipped.rows or self.again.rows):
            return 0
        repeated = self._repeated_fingerprints()
        differ = [~marks for marks in self._again_among(repeated)]
        for rows in self.again.picked(differ):
            self._take_back(rows)
        if self.doubts.keys.is_empty and not self.doubts.references and not parent:
            return self.again.rows + self._skipped_twice(None)
        # Both are judged before any row goes back, since that puts more keys in doubt.
        created, skipped = self._in_doubt(self.created), self._in_doubt(self.skipped)
        if parent and created:
            created = self._with_descendants(created, parent.name)
        gone = [repeated.clear()]
        for rows in self.created.picked(created):
            self.new.remove(rows)
            gone.append(rows["fingerprint"].filter(are_among(rows["fingerprint"], repeated)))
            self._take_back(rows)
        for rows in self.skipped.picked(skipped):
            self._take_back(rows)
        follow = self._again_among(pl.concat(gone).sort())
        for rows in self.again.picked(follow):
            self._take_back(rows)
        return self.again.rows - sum(int(marks.sum()) for marks in (*differ, *follow)) + self._skipped_twice(skipped)

    def _skipped_twice(self, taken_back: Marks | None) -> int:
        """A record has one fingerprint, so the skipped rows of a key are all the same."""
        if not self.skipped.rows:
            return 0
        prints = pl.concat(rows.to_series() for rows in self.skipped.columns("fingerprint"))
        staying = prints if taken_back is None else prints.filter(~pl.concat(taken_back))
        return len(staying) - staying.n_unique()

    def _repeated_fingerprints(self) -> pl.Series:
        """Those of the rows that made a record and then came again, in order."""
        found = [pl.Series(dtype=pl.Int64)]
        if self.again.rows:
            again = pl.concat(rows.to_series().unique() for rows in self.again.columns("fingerprint")).sort()
            created = (rows.to_series() for rows in self.created.columns("fingerprint"))
            found += (prints.filter(are_among(prints, again)) for prints in created)
        return pl.concat(found).sort()

    def _again_among(self, fingerprints: pl.Series) -> Marks:
        return [are_among(rows.to_series(), fingerprints) for rows in self.again.columns("fingerprint")]

    def _in_doubt(self, taken: Pile) -> Marks:
        frames = taken.columns("key", *(field.name for field, _ in self.doubts.references))
        return [self.doubts.keys.may_have(rows["key"]) | self.doubts.are_named(rows) for rows in frames]

    def _with_descendants(self, marks: Marks, parent: str) -> Marks:
        """A record that is taken back loses its id, so those below it go too. The plan also gets any circle."""
        hashed = (rows.select(pl.all().hash()) for rows in self.created.columns("key", parent))
        edges = pl.concat([pl.DataFrame(schema={"key": pl.UInt64, parent: pl.UInt64}), *hashed], how="diagonal")
        lost = _lack_a_root(edges["key"], edges[parent], pl.concat(marks))
        starts = accumulate(map(len, marks), initial=0)
        return [lost.slice(start, len(of_frame)) for start, of_frame in zip(starts, marks, strict=False)]

    def _take_back(self, rows: pl.DataFrame) -> None:
        # A fingerprint covers the ids and time zones that the row was resolved with, and those may change.
        self.to_plan(rows.drop("fingerprint") if self.doubts.entity.references else rows)


def _lack_a_root(keys: pl.Series, parents: pl.Series, is_lost: pl.Series) -> pl.Series:
    """Which of these records are lost or in a circle, or below one that is. A parent need not be among them."""
    places = keys.to_frame("key").with_row_index("place")
    above = parents.to_frame("key").join(places, on="key", how="left", maintain_order="left")["place"]
    # Each pass doubles how far up `above` points, so a chain of a million takes twenty.
    for _ in range(len(keys).bit_length()):
        if above.null_count() == len(above):
            break
        is_lost |= is_lost.gather(above).fill_null(False)
        above = above.gather(above)
    return is_lost | above.is_not_null()
