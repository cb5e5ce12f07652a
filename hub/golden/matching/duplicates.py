"""Golden records that may be one thing, and those that surely are."""

import numpy as np
import polars as pl

from hub.golden.matching.decide import Decision
from hub.golden.matching.edges import ends, nodes_of, without_parted
from hub.golden.matching.interface import Pool


def between_golden(pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
    """The edges from one golden record to another, with `golden_id` and the higher `other_golden_id`."""
    one, other = (pool.records["golden_id"].gather(end) for end in ends(edges))
    return edges.with_columns(
        golden_id=pl.min_horizontal(one, other), other_golden_id=pl.max_horizontal(one, other)
    ).filter(one != other)


def likeliest(pool: Pool, edges: pl.DataFrame, review_from: float) -> pl.DataFrame:
    """The best edge of each two golden records that no answer has told apart, likeliest first."""
    edges = between_golden(pool, without_parted(edges, nodes_of(pool.records)))
    edges = edges.filter(pl.col("probability") >= review_from)
    edges = edges.sort("probability", "strength", "left", "right", descending=[True, True, False, False])
    return edges.unique(["golden_id", "other_golden_id"], keep="first", maintain_order=True)


def sure_groups(pool: Pool, edges: pl.DataFrame, single_link: frozenset[str], link_from: float) -> list[list[int]]:
    """The ids of golden records that belong together. They are clustered as if each were a new record."""
    node, edges = nodes_of(pool.records), between_golden(pool, edges)
    one, other = (node[end] for end in ends(edges))
    edges = edges.with_columns(left=np.minimum(one, other), right=np.maximum(one, other))
    as_new = pool.records.with_columns(golden_id=pl.lit(None, pl.Int64))
    decision = Decision(as_new, pool.linked & (node == np.arange(len(node))), (), (), link_from, link_from)
    decision.cluster(edges)
    members = pool.records.select("golden_id", "publisher", home=decision.home[node])
    members = members.filter(pool.linked & decision.is_placed[node]).unique()
    single = pl.col("publisher").filter(pl.col("publisher").is_in(list(single_link)))
    groups = members.group_by("home").agg(pl.col("golden_id").unique().sort(), clash=single.is_duplicated().any())
    return sorted(groups.filter(pl.col("golden_id").list.len() > 1, ~pl.col("clash"))["golden_id"].to_list())
