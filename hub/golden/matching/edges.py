"""Finds and judges the pairs that some records are in."""

import numpy as np
import polars as pl

from hub.golden.matching.answers import bound
from hub.golden.matching.arrays import Array, components, runs
from hub.golden.matching.blocks import all_pairs, pack, unpack
from hub.golden.matching.doubts import with_probability
from hub.golden.matching.interface import Judge, Pool, compare_all

_COMPLETED_UP_TO = 12


def weighed(judge: Judge, pool: Pool, compared: pl.DataFrame) -> pl.DataFrame:
    left, right = ends(compared)
    return judge.weigh(pool, compared).with_columns(across=pool.publishers[left] != pool.publishers[right])


def concluded(judge: Judge, pool: Pool, compared: pl.DataFrame) -> pl.DataFrame:
    """Adds `probability`, `rank` (the number of a rule), `strength` (the log-odds, or a rule's likeness), `held`
    (never linked unasked) and `conflict` (they look like two things)."""
    if not judge.is_learned:
        return judge.weigh(pool, compared)
    edges = weighed(judge, pool, compared)
    return with_probability(edges.with_columns(doubt=pool.lesson.doubts(edges)), pool.lesson.log_odds(edges))


def find_edges(judge: Judge, pool: Pool, asked: Array) -> pl.DataFrame:
    """The asked rows, linked or not, each with its candidates in the pool."""
    edges = bound(concluded(judge, pool, judge.search(pool, asked)), pool.answered)
    return edges.filter(asked[edges["left"].to_numpy()] | asked[edges["right"].to_numpy()])


def edges_to_decide(judge: Judge, pool: Pool, asked: Array, link_from: float, review_from: float) -> pl.DataFrame:
    """The edges that bear on where the asked rows belong."""
    placed = asked | pool.linked

    def wanted(left: Array, right: Array) -> Array:
        return np.asarray((asked[left] | asked[right]) & placed[left] & placed[right])

    def judged(compared: pl.DataFrame) -> pl.DataFrame:
        edges = bound(concluded(judge, pool, compared), pool.answered)
        return edges.filter(wanted(*ends(edges)))

    compared = judge.search(pool, asked)
    edges = judged(compared)
    part = components(len(asked), *ends(edges.filter(is_link(link_from))))

    # A chain of links may join two records that were never compared, and that are plainly different. So within each
    # small cluster, compare the pairs that are missing.
    rows = np.argsort(part, kind="stable")
    starts, lengths = runs(part[rows])
    small = (lengths > 2) & (lengths <= _COMPLETED_UP_TO)
    if small.any():
        places = all_pairs(starts[small], lengths[small])
        within = np.concatenate([pack(rows[one], rows[other]) for one, other in places])
        left, right = ends(compared)
        left, right = unpack(np.setdiff1d(within, pack(left, right)[part[left] == part[right]], assume_unique=True))
        if (at := wanted(left, right)).any():
            edges = judged(pl.concat([compared, compare_all(judge, pool, left[at], right[at])]))

    # Of the unlikely pairs, only those within a cluster that may form have a say.
    left, right = ends(edges)
    inside = (part[left] == part[right]) | pool.linked[left] | pool.linked[right]
    return edges.filter(pl.Series(inside) | pl.col("same").is_not_null() | (pl.col("probability") >= review_from))


def nodes_of(records: pl.DataFrame) -> Array:
    """For each row, the first row of its golden record; itself if it has none."""
    node = pl.when(pl.col("golden_id").is_null()).then("row").otherwise(pl.col("row").min().over("golden_id"))
    return records.select("golden_id").with_row_index("row").select(node).to_series().to_numpy()


def without_parted(edges: pl.DataFrame, node: Array) -> pl.DataFrame:
    """An answer "different" holds for all that is linked to its two records, so their other edges have no say."""
    is_parted = edges["same"].eq_missing(False).to_numpy()
    if not is_parted.any():
        return edges
    one, other = (node[end] for end in ends(edges))
    between = pack(np.minimum(one, other), np.maximum(one, other))
    return edges.filter(is_parted | ~np.isin(between, between[is_parted]))


def is_link(link_from: float) -> pl.Expr:
    return (pl.col("probability") >= link_from) & ~pl.col("held")


def ends(edges: pl.DataFrame) -> tuple[Array, Array]:
    return edges["left"].to_numpy(), edges["right"].to_numpy()
