"""What speaks for a pair beside its own likeness: how far it leads its rivals, and how much the publishers overlap."""

import json
from collections.abc import Mapping

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, components, runs
from hub.golden.matching.interface import Pool

HOPELESS = -4
"""A pair with a lower score is nobody's rival."""
SURE = 1.5
_FAIR, _CLEAR_LEAD, _WIDEST_LEAD = -0.5, 1, 4
# The share of records with a partner, before any are counted, and how many records that guess counts for.
_OVERLAP_ACROSS, _OVERLAP_WITHIN, _GUESS_RECORDS = 0.3, 0.1, 20


def leads(pool: Pool, left: Array, right: Array, score: Array) -> tuple[Array, Array]:
    """For either end of each pair: its score, less that of the end's best rival in the other end's publisher.

    The other end's own duplicates are no rivals.
    """
    at = np.flatnonzero(score > HOPELESS)
    thing = _things(pool, left[at], right[at], score[at])
    own, far = np.concatenate([left[at], right[at]]), np.concatenate([right[at], left[at]])
    contest, scores = own.astype(np.int64) * len(pool.publisher_codes) + pool.publishers[far], np.tile(score[at], 2)
    order = np.lexsort((-scores, contest))
    scores, thing = scores[order], thing[far[order]]
    starts, lengths = runs(contest[order])
    with_best = thing == np.repeat(thing[starts], lengths)
    runner_up = np.maximum.reduceat(np.where(with_best, HOPELESS, scores), starts)
    rival = np.where(with_best, np.repeat(runner_up, lengths), np.repeat(scores[starts], lengths))
    lead = np.empty(len(order), np.float32)
    lead[order] = np.clip(scores - rival, -_WIDEST_LEAD, _WIDEST_LEAD)
    both = np.full((2, len(score)), -_WIDEST_LEAD, np.float32)
    both[:, at] = lead.reshape(2, -1)
    return both[0], both[1]


def is_sure(pool: Pool, left: Array, right: Array, score: Array) -> Array:
    """Two publishers may word everything differently. Between them, a fair score will do if it leads clearly."""
    across = pool.publishers[left] != pool.publishers[right]
    leading = np.minimum(*leads(pool, left, right, score)) > _CLEAR_LEAD
    return np.asarray((score > SURE) | across & leading & (score > _FAIR))


def count_overlaps(pool: Pool, counted: Array, left: Array, right: Array, score: Array) -> dict[str, float]:
    """For each two publishers, the share of the counted records that have a sure partner in the other.

    It is the larger of their two shares, as a small list may lie wholly within a large one.
    """
    sure = is_sure(pool, left, right, score)
    own, far = np.concatenate([left[sure], right[sure]]), np.concatenate([right[sure], left[sure]])
    partners = pl.DataFrame({"row": own, "own": pool.publishers[own], "far": pool.publishers[far]})
    found = partners.filter(counted[own]).unique().group_by("own", "far").len()
    sizes = np.bincount(pool.publishers[counted], minlength=len(pool.publisher_codes))
    hits = {(one, other): count for one, other, count in found.iter_rows()}
    overlaps: dict[str, float] = {}
    for one, other in [*hits, *((each, each) for each in np.flatnonzero(sizes).tolist())]:
        share = (hits.get((one, other), 0) + _guess(one, other) * _GUESS_RECORDS) / (sizes[one] + _GUESS_RECORDS)
        name = _name(pool, one, other)
        overlaps[name] = max(float(share), overlaps.get(name, 0))
    return overlaps


def overlap_of(pool: Pool, overlaps: Mapping[str, float], left: Array, right: Array) -> Array:
    count = len(pool.publisher_codes)
    both, where = np.unique(pool.publishers[left] * count + pool.publishers[right], return_inverse=True)
    pairs = (divmod(each, count) for each in both.tolist())
    return np.array([overlaps.get(_name(pool, *pair), _guess(*pair)) for pair in pairs], np.float32)[where]


def _things(pool: Pool, left: Array, right: Array, score: Array) -> Array:
    """For each row, a number that it shares with the rest of its golden record and its publisher's duplicates of it."""
    duplicates = (pool.publishers[left] == pool.publishers[right]) & (score > SURE)
    # Two golden records are two things until a steward merges them.
    duplicates &= ~(pool.linked[left] & pool.linked[right])
    linked = np.flatnonzero(pool.linked)
    _, first, golden = np.unique(pool.records["golden_id"].drop_nulls(), return_index=True, return_inverse=True)
    one, other = np.concatenate([left[duplicates], linked]), np.concatenate([right[duplicates], linked[first[golden]]])
    return components(len(pool.records), one, other)


def _guess(one: int, other: int) -> float:
    return _OVERLAP_WITHIN if one == other else _OVERLAP_ACROSS


def _name(pool: Pool, one: int, other: int) -> str:
    return json.dumps(sorted([pool.publisher_codes[one], pool.publisher_codes[other]]))
