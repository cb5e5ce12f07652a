"""What matching asks of its three judges: of rules, of people and of things."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from threading import RLock
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import polars as pl

from hub.golden.matching.answers import NO_ANSWERS, as_rows
from hub.golden.matching.arrays import Array, side_by_side, steps
from hub.golden.matching.blocks import Blocks
from hub.golden.matching.lesson import Lesson

T = TypeVar("T")
_PAIRS_AT_ONCE = 30_000


@dataclass
class Pool:
    """The records that are in memory, their blocking keys, and what a steward said. A record is known by its row."""

    records: pl.DataFrame
    """`id`, `publisher`, `key`, `golden_id`, `filled`, and the columns that the judge prepared."""
    blocks: Blocks
    answers: pl.DataFrame = field(default_factory=NO_ANSWERS.clone)
    lesson: Lesson = field(default_factory=Lesson)
    _derived: dict[object, Any] = field(default_factory=dict)
    _deriving: AbstractContextManager[bool] = field(default_factory=RLock)

    @property
    def answered(self) -> pl.DataFrame:
        return as_rows(self.answers, self.records["id"])

    @cached_property
    def linked(self) -> Array:
        return self.records["golden_id"].is_not_null().to_numpy()

    @cached_property
    def publishers(self) -> Array:
        """Each row's publisher, as its place in `publisher_codes`."""
        return self.records["publisher"].rank("dense").to_numpy().astype(np.int64) - 1

    @cached_property
    def publisher_codes(self) -> list[str]:
        return sorted(self.records["publisher"].unique())

    def holding(self, left: Array, right: Array) -> Array:
        """For each row, whether it is in one of these pairs."""
        rows = np.zeros(len(self.records), bool)
        rows[left] = rows[right] = True
        return rows

    def release(self) -> None:
        """Free its memory, though others may still refer to it."""
        vars(self).clear()

    def derived(self, make: Callable[["Pool"], T]) -> T:
        """What a judge works out from all the records, once."""
        with self._deriving:
            if make not in self._derived:
                self._derived[make] = make(self)
        return cast(T, self._derived[make])


class Judge(Protocol):
    """An edge is a compared pair: a row with `left` and `right`, the lower row first."""

    fields: Sequence[str]
    notes: list[tuple[str, str]]
    is_learned: bool
    takes_malformed: bool
    """Whether a malformed value counts as evidence.

    It can be a hint beside other fields, but must not link a pair alone.
    """

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        """From a column for each field to the columns that are compared."""

    def survey(self, records: pl.DataFrame) -> None:
        """Sees the whole domain, before its keys are made anew."""

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        """Columns of blocking keys, each with its rows."""

    def learn(self, pool: Pool) -> dict[str, Any]:
        """The model to store."""

    def lonely(self, pool: Pool) -> Array:
        """For each unlinked row, whether it is known without comparing that it has no candidate."""

    def search(self, pool: Pool, asked: Array) -> pl.DataFrame:
        """Compares the asked rows with their candidates. It may add other pairs, which `weigh` needs."""

    def compare(self, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
        """An edge for each of these pairs, each judged on its own. Rules leave out the pairs that none holds for.

        An `unopposed` pair may score low only because its records have few fields in common."""

    def weigh(self, pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
        """Judges each edge beside the others. A learned judge adds `log_odds`; rules conclude at once."""

    def reason(self) -> list[pl.Expr]:
        """The parts of a concluded edge's explanation."""


def compare_all(judge: Judge, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
    """In parts, since a comparison takes far more memory than its edge."""
    parts = steps(len(left), _PAIRS_AT_ONCE)
    return pl.concat(side_by_side(lambda part: judge.compare(pool, left[part], right[part]), parts))
