"""Small tools for sorted arrays, hashes and graphs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import process

Array = NDArray[Any]
Part = TypeVar("Part")
Result = TypeVar("Result")

_MOST_THREADS = 4
"""More threads would not help: each holds a part in memory, and only one at a time can run Python code."""
_WORTH_HALVING = 1_000_000


def firsts(ordered: Array) -> Array:
    """Whether each value starts a run of equal ones."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def runs(ordered: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(firsts(ordered))
    return starts, np.diff(starts, append=len(ordered))


def places(lengths: Array) -> Array:
    """0, 1, 2 ... within each of these runs."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def distinct(values: Array) -> Array:
    ordered = np.sort(values)
    return ordered[firsts(ordered)]


def among(values: Array, ordered: Array) -> Array:
    if not len(ordered):
        return np.zeros(len(values), bool)
    return np.asarray(ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values)


def more_often_than(values: Array, times: int) -> Array:
    """Whether each value is there more often than this."""
    if len(values) <= times:
        return np.zeros(len(values), bool)
    ordered = np.sort(values)
    return among(values, distinct(ordered[times:][ordered[times:] == ordered[:-times]]))


def sort_in_place(values: Array) -> None:
    """Many values are cut at their median, and the halves are sorted side by side."""
    if len(values) < _WORTH_HALVING:
        values.sort()
    else:
        values.partition(half := len(values) // 2)
        list(side_by_side(np.ndarray.sort, np.split(values, [half])))


def contains(texts: pl.Series, pieces: pl.Series) -> Array:
    """For each text, whether it holds its piece. False where either is null."""
    return texts.str.contains(pl.lit(pieces), literal=True).fill_null(False).to_numpy()


def scores(scorer: Callable[..., Any], left: pl.Series, right: pl.Series) -> Array:
    """One of RapidFuzz's measures, for each pair of texts."""
    return process.cpdist(left.to_list(), right.to_list(), scorer=scorer)


def steps(length: int, step: int) -> Iterator[slice]:
    """At least one slice, so that callers need no case for nothing."""
    return (slice(start, start + step) for start in range(0, max(length, 1), step))


def side_by_side(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Like `map`, on several cores. NumPy and Polars let other threads run while they compute."""
    parts, count = list(parts), min(pl.thread_pool_size(), _MOST_THREADS)
    if len(parts) < 2:
        yield from map(work, parts)
        return
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(count, thread_name_prefix="match") as threads:
        for part in parts:
            coming.append(threads.submit(work, part))
            if len(coming) > count:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def mix(hashes: Array) -> Array:
    """Spreads each bit over all 64. Zero, which stands for no value, stays zero."""
    hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


def hashed(values: pl.Series, seed: int = 0) -> Array:
    """Zero for null. Polars may change its hash, so the index's signature holds a sample of it."""
    return values.to_frame().select_seq(hash_of(pl.first(), seed)).to_series().to_numpy(writable=True)


def hash_of(values: pl.Expr, seed: int) -> pl.Expr:
    """`hashed`, for several columns in one step."""
    return values.hash(seed) * values.is_not_null()


def together(*hashes: Array) -> Array:
    """One hash of several, in any order; zero where one is missing."""
    return np.where(np.all(hashes, axis=0), mix(np.sum(hashes, axis=0)), np.uint64(0))


def sketch(values: pl.Series, positional: bool = False) -> Array:
    """64 bits for a text's pairs of letters, or for its letters in their places. Like texts share most bits."""

    def of(chunk: pl.Series) -> Array:
        padded = " " + chunk.fill_null("") + " "
        lengths = padded.str.len_chars().to_numpy().astype(np.int64)
        letters = np.frombuffer(padded.str.join("").item().encode("utf-32-le"), np.uint32)
        beside = places(lengths).astype(np.uint32) if positional else np.roll(letters, 1)
        spread = (letters * np.uint32(0x9E3779B1) ^ beside * np.uint32(0x85EBCA6B)) * np.uint32(0xC2B2AE35)
        bits = np.uint64(1) << (spread >> np.uint32(26)).astype(np.uint64)
        starts = np.cumsum(lengths) - lengths
        bits[starts] = 0
        return np.where(chunk.is_null().to_numpy(), np.uint64(0), np.bitwise_or.reduceat(bits, starts))

    return np.concatenate(list(side_by_side(of, (values[part] for part in steps(len(values), 20_000)))))


def components(size: int, left: Array, right: Array) -> Array:
    """For each node, the lowest node that these edges connect it to."""
    label = np.arange(size)
    while len(left):
        np.minimum.at(label, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(above := label[label], label):
            label = above
        left, right = label[left], label[right]
        left, right = left[left != right], right[left != right]
    return label


def probability(log_odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds.astype(np.float64) / 2))


def logistic(
    table: Array, same: Array, counts: Array, guess: Array, pulls: Array, signs: Array, offset: Array | float = 0
) -> Array:
    """Weights for the table's columns, by Newton's method. Each is pulled to its guess, and keeps its sign."""
    weights = guess.astype(float)
    for _ in range(15):
        chance = probability(table @ weights + offset)
        slope = table.T @ (counts * (same - chance)) - pulls * (weights - guess)
        free = (weights != 0) | (slope * signs >= 0)
        curve = (table.T * (counts * chance * (1 - chance))) @ table + np.diag(pulls)
        step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[free] += step / np.abs(step).max(initial=1)
        weights[weights * signs < 0] = 0
    return weights
