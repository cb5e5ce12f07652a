"""Compares records with a domain's stored ones outside a batch. Nothing is written."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from psycopg.sql import Composable

from hub.golden.matching.arrays import Array
from hub.golden.matching.blocks import Blocks
from hub.golden.matching.edges import ends, find_edges
from hub.golden.matching.evidence import evidence_for, prepared
from hub.golden.matching.interface import Judge, Pool
from hub.golden.matching.match import Matching, judge_for, learn, stored_index, with_stored
from hub.models import Location


class Probe:
    """`contributions` selects what `match` takes. A domain without a current index is read whole and learned."""

    def __init__(self, location: Location, domain: Matching, contributions: Composable) -> None:
        self.index = stored_index(location, domain)
        self.judge: Judge = judge_for(domain, self.index.model if self.index else None)
        self.evidence = evidence_for(self.judge, contributions)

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
        pool = self.pool_around(prepared(own, values, self.judge.prepare))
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
            .select("record", "id", "golden_id", "held", *self.judge.reason())
        )

    def edges(self, ids: Array | None = None) -> tuple[Pool, pl.DataFrame]:
        """These stored contributions or all, linked or not, each with its candidates. An edge's ends are rows."""
        pool = self.pool_around(self.evidence.read(ids)) if ids is not None else self._whole(self.evidence.read())
        asked = np.ones(len(pool.records), bool) if ids is None else np.isin(pool.records["id"].to_numpy(), ids)
        return pool, find_edges(self.judge, pool, asked)

    def pool_around(self, records: pl.DataFrame) -> Pool:
        """These records, and the stored ones that share a key with them."""
        if not self.index:
            return self._whole(pl.concat([records.filter(pl.col("id") < 0), self.evidence.read()]))
        records, unlisted = with_stored(self.index, self.evidence, records, Blocks(self.judge.keys(records)))
        return Pool(records, Blocks(self.judge.keys(records), unlisted))

    def _whole(self, records: pl.DataFrame) -> Pool:
        return Pool(records, Blocks(self.judge.keys(records))) if self.index else learn(self.judge, records)[0]
