"""What matching asks of its two methods: rules, and the learned model."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import polars as pl

from hub.golden.matching.arrays import Array
from hub.golden.matching.blocks import Blocks

LIKELY = 0.5


class Judge(Protocol):
    fields: Sequence[str]
    notes: list[tuple[str, str]]

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        """From a column for each field to the columns that are compared."""

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        """Columns of blocking keys, each with its rows."""

    def survey(self, records: pl.DataFrame) -> None:
        """Sees the whole domain, before its keys are made anew."""

    def learn(self, records: pl.DataFrame, blocks: Blocks) -> dict[str, Any] | None:
        """The model to store."""

    def plausible(self, records: pl.DataFrame) -> Callable[[Array, Array], Array]:
        """A test of pairs of rows that costs far less than comparing them, and passes all that could match."""

    def compare(self, records: pl.DataFrame, blocks: Blocks, left: Array, right: Array) -> pl.DataFrame:
        """Edges: `left`, `right`, `probability`, `rank` (a lower one wins outright), `strength` (within a rank),
        `conflict` (they look like two things) and what `reason` needs."""

    def reason(self) -> list[pl.Expr]:
        """The parts of an edge's explanation."""
