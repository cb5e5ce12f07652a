"""Finds and judges the pairs that some records are in."""

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, components, runs
from hub.golden.matching.blocks import all_pairs, pack, unpack
from hub.golden.matching.interface import Judge, Pool, compare_all

_COMPLETED_UP_TO = 12


def find_edges(judge: Judge, pool: Pool, asked: Array) -> pl.DataFrame:
    """The asked rows, linked or not, each with its candidates in the pool. See `Judge.conclude` for the columns."""
    edges = judge.conclude(pool, judge.search(pool, asked))
    return edges.filter(asked[edges["left"].to_numpy()] | asked[edges["right"].to_numpy()])


def edges_to_decide(judge: Judge, pool: Pool, asked: Array, link_from: float, review_from: float) -> pl.DataFrame:
    """The edges that have a say in where the asked rows belong."""
    placed = asked | pool.linked

    def wanted(left: Array, right: Array) -> Array:
        return np.asarray((asked[left] | asked[right]) & placed[left] & placed[right])

    def concluded(compared: pl.DataFrame) -> pl.DataFrame:
        edges = judge.conclude(pool, compared)
        return edges.filter(wanted(*ends(edges)))

    compared = judge.search(pool, asked)
    edges = concluded(compared)
    part = components(len(asked), *ends(edges.filter(is_link(link_from))))

    # A chain of links may join two records that were never compared, and that are plainly different.
    rows = np.argsort(part, kind="stable")
    starts, lengths = runs(part[rows])
    small = (lengths > 2) & (lengths <= _COMPLETED_UP_TO)
    if small.any():
        within = np.concatenate([pack(*pairs) for pairs in all_pairs(rows, starts[small], lengths[small])])
        left, right = ends(compared)
        left, right = unpack(np.setdiff1d(within, pack(left, right)[part[left] == part[right]], assume_unique=True))
        if (at := wanted(left, right)).any():
            edges = concluded(pl.concat([compared, compare_all(judge, pool, left[at], right[at])]))

    # Of the unlikely pairs, only those within a cluster that may form have a say.
    left, right = ends(edges)
    inside = (part[left] == part[right]) | pool.linked[left] | pool.linked[right]
    return edges.filter(pl.Series(inside) | (pl.col("probability") >= review_from))


def is_link(link_from: float) -> pl.Expr:
    return (pl.col("probability") >= link_from) & ~pl.col("held")


def ends(edges: pl.DataFrame) -> tuple[Array, Array]:
    return edges["left"].to_numpy(), edges["right"].to_numpy()
