"""Learns from a steward's answers, picks the next pairs to ask about, and says what precision to expect."""

import numpy as np
import polars as pl

from hub.config.match_rules import LINK_FROM
from hub.golden.matching.arrays import Array, mix
from hub.golden.matching.blocks import pack, unpack
from hub.golden.matching.doubts import DOUBTS
from hub.golden.matching.edges import concluded, ends, nodes_of, weighed
from hub.golden.matching.interface import Judge, Pool, compare_all
from hub.golden.matching.lesson import Lesson

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_TELLING = 0.7
"""The log-odds at which an answer teaches most: a little short of a link."""
_HOPELESS, _SURE = -4, 4
_MODEL_ANSWERS = 10
"""How many answers the model's own probability counts for, between two thresholds."""


def teach(judge: Judge, pool: Pool) -> Lesson:
    """From the answers whose records are both in the pool."""
    answered = pool.answered.drop_nulls("same")
    if answered.is_empty() or not judge.is_learned:
        return Lesson()
    compared = judge.search(pool, pool.holding(*ends(answered)))
    further = unpack(np.setdiff1d(pack(*ends(answered)), pack(*ends(compared))))
    edges = weighed(judge, pool, pl.concat([compared, compare_all(judge, pool, *further)]))
    return Lesson.learn(edges.join(answered, ["left", "right"]).sort("left", "right"))


def questions(pool: Pool, edges: pl.DataFrame, limit: int, link_from: float) -> pl.DataFrame:
    """Of these concluded edges, those whose answers teach most, with each record and golden record in one at most.

    Two in three are pairs that the model is unsure of. The third is a likely pair that a doubt holds back.
    """
    node = nodes_of(pool.records)

    def between(left: Array, right: Array) -> Array:
        return pack(np.minimum(node[left], node[right]), np.maximum(node[left], node[right]))

    left, right = ends(edges)
    answered = np.isin(between(left, right), between(*ends(pool.answered)))
    # Records that others have brought together need not be alike.
    settled = (node[left] == node[right]) & (edges["probability"] < link_from).to_numpy()
    conflict = pl.col("doubt").is_in([place for place, doubt in enumerate(DOUBTS) if doubt.scale < 1])
    strength = pl.col("strength")
    open_ = edges.with_columns(lot=mix(pack(left, right))).filter(~answered & ~settled, strength > _HOPELESS, ~conflict)
    is_held = pl.col("held") & (strength > np.log(LINK_FROM / (1 - LINK_FROM)))
    unsure = open_.filter(~is_held).sort((strength - _MOST_TELLING).abs(), "lot")
    held = open_.filter(is_held).sort("conflict", "lot")
    turn = pl.int_range(pl.len())
    # Where the model is sure of all the others, the held pairs come first.
    behind = (strength > _SURE) * 2 * len(held)
    ranked = pl.concat([unsure.with_columns(turn=turn + behind), held.with_columns(turn=2 * turn + 1)])
    ranked = ranked.sort("turn", maintain_order=True).head(50 * limit)

    chosen, seen = [], set[int]()
    for place, pair in enumerate(zip(*(node[end].tolist() for end in ends(ranked)), strict=True)):
        if seen.isdisjoint(pair):
            chosen.append(place)
            seen.update(pair)
    return ranked[chosen[:limit]].drop("lot", "turn")


def expected_precision(judge: Judge, pool: Pool, asked: Array, stands_for: Array) -> pl.DataFrame:
    """For each threshold: the `pairs` that it would link, their `precision`, and the `answers` among them.

    `stands_for` says for each row how many of the domain's records it represents, which is 1 unless it is a sample.
    Between two thresholds, the share of true pairs is the model's mean probability, drawn towards the answers there.
    """
    edges = concluded(judge, pool, judge.search(pool, asked)).filter(~pl.col("held"))
    edges = edges.with_columns(in_domain=sum(stands_for[end] for end in ends(edges)) / 2)
    edges = edges.join(pool.answered, ["left", "right"], "left")
    rows, pairs, right, answers = [], 0, 0.0, 0
    for threshold, below in reversed(list(zip(THRESHOLDS, [*THRESHOLDS[1:], 2], strict=True))):
        band = edges.filter(pl.col("probability").is_between(threshold, below, "left"))
        same, believed = band["same"].drop_nulls().to_numpy(), band["probability"].to_numpy().sum() / max(len(band), 1)
        share = (same.sum() + _MODEL_ANSWERS * believed) / (len(same) + _MODEL_ANSWERS)
        pairs, answers = pairs + len(band), answers + len(same)
        right += same.sum() + share * (len(band) - len(same))
        in_domain = round(edges.filter(pl.col("probability") >= threshold)["in_domain"].sum())
        rows.append((threshold, in_domain, float(right / pairs) if pairs else None, answers))
    schema = {"threshold": pl.Float64, "pairs": pl.Int64, "precision": pl.Float64, "answers": pl.Int64}
    return pl.DataFrame(rows[::-1], schema, orient="row")
