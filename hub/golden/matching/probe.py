"""Compares records with a domain's stored ones outside a batch. Nothing is written."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from psycopg.sql import SQL

from hub.db.packed import read_ids
from hub.golden.matching import duplicates, training
from hub.golden.matching.arrays import Array
from hub.golden.matching.edges import ends, find_edges
from hub.golden.matching.evidence import prepared
from hub.golden.matching.interface import Pool
from hub.golden.matching.match import Matcher

_SAMPLE = 5000
"""In a domain of over five times as many, questions and precision come from this many and their candidates."""


class Probe(Matcher):
    """A domain without a current index is read whole and learned."""

    def candidates(self, records: Sequence[Mapping[str, str | None]], publisher: str = "") -> pl.DataFrame:
        """For records that are not stored, given as cleaned values: the stored ones like them, likeliest first.

        The columns are `record` (its place among those given), `id`, `golden_id` (null for one that waits), `held`,
        and the parts of the judge's reason.
        """
        values = pl.DataFrame(
            {name: pl.Series([record.get(name) for record in records], dtype=pl.String) for name in self.judge.fields}
        )
        own = pl.select(id=-1 - pl.int_range(len(records))).with_columns(
            publisher=pl.lit(publisher), key=pl.lit(""), golden_id=pl.lit(None, pl.Int64)
        )
        pool = self.pool_around(prepared(own, values, self.judge.prepare), bound=False)
        ids = pool.records["id"].to_numpy()
        edges = find_edges(self.judge, pool, ids < 0)
        left, right = ends(edges)
        given, stored = np.where(ids[left] < 0, left, right), np.where(ids[left] < 0, right, left)
        return (
            edges.with_columns(
                record=-1 - ids[given], id=ids[stored], golden_id=pool.records["golden_id"].gather(stored)
            )
            .filter(pl.col("id") > 0, pl.col("probability") > 0)
            .sort("record", "probability", "strength", "id", descending=[False, True, True, False])
            .select("record", "id", "golden_id", "held", *self._reason())
        )

    def edges(self, ids: Array | None = None) -> tuple[Pool, pl.DataFrame]:
        """These stored contributions or all, linked or not, each with its candidates. An edge's ends are rows."""
        pool, asked = self._pool_of(ids)
        return pool, find_edges(self.judge, pool, asked)

    def questions(self, limit: int) -> pl.DataFrame:
        """The unanswered pairs that teach most, as the ids `one` and `other`, with the judge's reason."""
        pool, edges = self.edges(self._sample())
        if not self.judge.is_learned:
            # Rules learn nothing, so only the pairs that they match and that are not linked are worth an answer.
            edges = edges.with_columns(doubt=0).filter(~_same_golden(pool, edges), pl.col("probability") > 0)
        return self._named(pool, training.questions(pool, edges, limit, self.domain.link_from))

    def expected_precision(self) -> pl.DataFrame:
        """See `training.expected_precision`. A small domain is learned again first, as it is in a rematch."""
        if (sample := self._sample()) is None:
            pool, _ = self.learn(self.evidence.read())
            asked = np.ones(len(pool.records), bool)
        else:
            pool, asked = self._pool_of(sample)
        is_drawn = pool.records["id"].to_numpy() % self._step == 0
        return training.expected_precision(self.judge, pool, asked, is_drawn * self._step)

    def duplicates(self, ids: Array | None = None) -> pl.DataFrame:
        """`golden_id` and `other_golden_id`, likeliest first, with their best pair as `questions` gives it."""
        pool, edges = self.edges(ids)
        found = duplicates.likeliest(pool, edges, self.domain.review_from)
        return found.select("golden_id", "other_golden_id").hstack(self._named(pool, found))

    def merges(self) -> list[list[int]]:
        """The ids of golden records that are now surely one."""
        return duplicates.sure_groups(*self.edges(), self.domain.single_link, self.domain.link_from)

    def pool_around(self, records: pl.DataFrame, bound: bool = True) -> Pool:
        """These records, and the stored ones that share a key with them."""
        if not self.index:
            return self._whole(pl.concat([records.filter(pl.col("id") < 0), self.evidence.read()]))
        return self.with_stored(self.index, records, bound)

    def _pool_of(self, ids: Array | None) -> tuple[Pool, Array]:
        if ids is None:
            pool = self._whole(self.evidence.read())
            return pool, np.ones(len(pool.records), bool)
        pool = self.pool_around(self.evidence.read(ids))
        return pool, np.isin(pool.records["id"].to_numpy(), ids)

    def _whole(self, records: pl.DataFrame) -> Pool:
        return self.pool(records) if self.index else self.learn(records)[0]

    @property
    def _step(self) -> int:
        """One record in this many is drawn into the sample."""
        size = self.index.built_from if self.index else 0
        return size // _SAMPLE if size > 5 * _SAMPLE else 1

    def _sample(self) -> Array | None:
        """The answered records are always in it. None stands for all."""
        if self._step == 1:
            return None
        ids = read_ids(
            SQL("SELECT id FROM ({}) AS every WHERE mod(id, {}) = 0").format(self.evidence.contributions, self._step)
        )
        return np.union1d(ids, self.answers.tail(_SAMPLE)["one"])

    def _named(self, pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
        one, other = (pool.records["id"].gather(end) for end in ends(edges))
        return edges.select(one.alias("one"), other.alias("other"), "held", *self._reason())

    def _reason(self) -> list[pl.Expr]:
        return self.judge.reason() if self.judge.is_learned else [pl.col("probability"), *self.judge.reason()]


def _same_golden(pool: Pool, edges: pl.DataFrame) -> pl.Series:
    one, other = (pool.records["golden_id"].gather(end) for end in ends(edges))
    return (one == other).fill_null(False)
