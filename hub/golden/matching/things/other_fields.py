"""Learns what the fields without a role are worth in a domain, such as a town, a year, a price or a description.

A field's weight is ln(m / u). Here m is how often sure matches agree so, and u how often the same records agree so
with their next best candidate. Random pairs would flatter a field: candidates are alike in most things.
"""

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array
from hub.golden.matching.things.roles import Other
from hub.golden.matching.things.words import Vocabulary, Words

EQUAL, CLOSE, LIKE, FAINT, DIFFERENT, MISSING = range(6)
_WORDS_FROM = (0.85, 0.6, 0.3, 0.1)
_RATIOS_FROM = (0.999, 0.9, 0.7, 0.4)

# By level, m and u before the domain has shown anything.
_GRADED = (0.6, 0.12, 0.1, 0.08, 0.1), (0.3, 0.1, 0.1, 0.1, 0.4)
_EXACT = (0.85, 0, 0, 0, 0.15), (0.55, 0, 0, 0, 0.45)
_BINDING = (0.98, 0, 0, 0, 0.02), (0.5, 0, 0, 0, 0.5)
_DEFAULT_PAIRS = 20
_LEAST, _MOST = -5, 3
BINDING_KINDS = ("reference", "country")
"""A difference in a field of these kinds always counts against a match, whatever the domain's data suggests."""


def levels(other: Other, ours: pl.Series, theirs: pl.Series, vocabulary: Vocabulary | None) -> Array:
    both = (ours.is_not_null() & theirs.is_not_null()).to_numpy()
    if vocabulary:
        one, another = Words(ours, vocabulary), Words(theirs, vocabulary)
        likeness = (one.share(one.found_in(another)) + another.share(another.found_in(one))) / 2
        found = (likeness[:, None] < _WORDS_FROM).sum(axis=1)
    elif other.kind == "decimal":
        sizes = np.abs([side.cast(pl.Float64, strict=False).fill_null(0).to_numpy() for side in (ours, theirs)])
        both = both & (sizes > 0).all(axis=0)
        found = ((sizes.min(axis=0) / np.maximum(sizes.max(axis=0), 1e-300))[:, None] < _RATIOS_FROM).sum(axis=1)
    else:
        found = (ours != theirs).fill_null(False).to_numpy() * DIFFERENT
    return np.where(both, found, MISSING).astype(np.int8)


def learn(other: Other, of_matches: Array, of_rivals: Array) -> list[float]:
    """The weight of each level, from the levels of these pairs."""
    is_graded = other.is_wordy or other.kind == "decimal"
    defaults = _GRADED if is_graded else _BINDING if other.kind in BINDING_KINDS else _EXACT
    if other.kind in BINDING_KINDS:
        of_matches = of_rivals = np.zeros(0, np.int8)
    counts = [
        np.bincount(seen, minlength=MISSING + 1)[:MISSING] + _DEFAULT_PAIRS * np.array(default) + 1e-9
        for seen, default in zip((of_matches, of_rivals), defaults, strict=True)
    ]
    weights = np.log(counts[0] / counts[0].sum() / (counts[1] / counts[1].sum())).clip(_LEAST, _MOST)
    # A worse level never weighs more, equal values never speak against a match, and different ones never for it.
    weights[EQUAL], weights[DIFFERENT] = max(weights[EQUAL], 0), min(weights[DIFFERENT], 0)
    return [*map(float, np.minimum.accumulate(weights) if is_graded else weights), 0.0]
