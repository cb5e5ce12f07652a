"""Learns the model of a domain of people, and judges pairs by it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from hub.golden.matching import doubts
from hub.golden.matching.arrays import Array, probability
from hub.golden.matching.blocks import Blocks, Pairs, Sieve, keys_with_copies
from hub.golden.matching.interface import Pool, compare_all
from hub.golden.matching.numbering import DIGITS, other_number
from hub.golden.matching.people import keys, levels
from hub.golden.matching.people.features import Family, extract, features_of
from hub.golden.matching.people.model import Compared, Model
from hub.golden.matching.people.prefilter import common_bits, information, sieve
from hub.golden.matching.people.vetoes import Checks
from hub.schema.fields import Kind

_SAMPLE, _RANDOM_PAIRS, _LEARNING_PAIRS = 20_000, 50_000, 100_000
_UNLIKE_STRANGERS = 0.1


class People:
    is_learned, takes_malformed = True, True

    def __init__(self, kinds: Mapping[str, Kind], stored: Mapping[str, Any] | None) -> None:
        self.kinds = kinds
        self.fields: Sequence[str] = list(kinds)
        self.compared = features_of(kinds)
        self.notes: list[tuple[str, str]] = []
        if stored:
            self.common_words: list[int] = stored["common_words"]
            self.model = Model(**stored["model"])
            self.size, self.bits = self.model.records, stored["bits"]
            self.common_bits: dict[str, int] = stored.get("common_bits", {})

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        return extract(values, self.kinds)

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        whole = keys.record_hashes(self.compared, records)
        return keys_with_copies(whole, lambda rows: keys.keys(self.compared, records[rows], self.common_words))

    def survey(self, records: pl.DataFrame) -> None:
        self.size, self.bits = len(records), information(self.compared, records)
        self.common_words = keys.common_words(self.compared, _sample(records))
        self.common_bits = common_bits(self.compared, _sample(records), self.size)

    def learn(self, pool: Pool) -> dict[str, Any]:
        records, blocks = pool.records, pool.blocks
        size, random = len(records), np.random.default_rng(0)
        one, other = random.integers(max(size, 1), size=(2, min(size * size, _RANDOM_PAIRS)))
        whole = keys.record_hashes(self.compared, records)
        unlike = whole[one] != whole[other]
        strangers = self._compared(records[one[unlike]], records[other[unlike]], blocks)

        share = min(1, _SAMPLE / max(size, 1))
        sampled = random.random(size) < share
        left, right = self._pairs(pool, sampled, np.zeros(size, bool))
        left, right = left[sampled[left]], right[sampled[left]]
        thinned = min(1, _LEARNING_PAIRS / max(len(left), 1))
        kept = random.random(len(left)) < thinned
        pairs = self._compared(records[left[kept]], records[right[kept]], blocks)

        filled = [records[feature.column].count() for feature in self.compared]
        self.model = Model.learn(self._families(_sample(records)), filled, size, strangers, pairs, share * thinned)
        common = {"common_words": self.common_words, "common_bits": self.common_bits}
        return common | {"bits": self.bits, "model": asdict(self.model)}

    def lonely(self, pool: Pool) -> Array:
        return ~pool.holding(*pool.derived(self._pairs_of_unlinked))

    def search(self, pool: Pool, asked: Array) -> pl.DataFrame:
        return compare_all(self, pool, *self._pairs(pool, asked, pool.linked))

    def compare(self, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
        ours, theirs = pool.records[left], pool.records[right]
        pairs = self._compared(ours, theirs, pool.blocks)
        weights = self.model.weights(pairs)
        score = self.model.log_odds(weights)
        checks = Checks(self.compared, self.model, pairs)
        unlike_strangers = probability(self.model.log_odds_on_strangers(weights)) >= _UNLIKE_STRANGERS
        found = checks.doubts(score)
        # "User 1" and "User 2" are two people, though all else about them may differ by one digit too.
        found[doubts.NUMBERED], at = np.zeros(len(left), bool), np.flatnonzero(unlike_strangers)
        for feature in self.compared:
            if feature.family == "name":
                found[doubts.NUMBERED][at] |= other_number(ours[feature.column][at], theirs[feature.column][at], DIGITS)

        edges = {"left": left, "right": right, "score": score.astype(np.float32), "doubt": doubts.gravest(found)}
        edges["unopposed"] = weights.sum(axis=0) > 0
        edges["worth_a_look"] = checks.worth_a_look() & unlike_strangers
        for field in self.fields:
            own = [feature.field == field for feature in self.compared]
            missing = (pairs.levels[own] == levels.MISSING).all(axis=0)
            edges[doubts.weight_column(field)] = np.where(missing, np.nan, weights[own].sum(axis=0)).astype(np.float32)
        return pl.DataFrame(edges)

    def weigh(self, pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
        return edges.rename({"score": "log_odds"}).with_columns(listed_apart=False)

    def reason(self) -> list[pl.Expr]:
        return doubts.explanation(self.fields)

    def _pairs(self, pool: Pool, asked: Array, linked: Array) -> Pairs:
        if (pool.linked & (asked | ~linked)).any():
            return pool.blocks.pairs(asked, linked, pool.derived(self._sieve))
        left, right = pool.derived(self._pairs_of_unlinked)
        wanted = asked[left] | asked[right]
        return left[wanted], right[wanted]

    def _pairs_of_unlinked(self, pool: Pool) -> Pairs:
        """Found once, for `lonely`, for `search` and, in a first load, for the sample that is learned from."""
        own = pool.derived(self._sieve) if pool.linked.any() else self._sieve(pool)  # Kept only if needed again.
        return pool.blocks.pairs(~pool.linked, pool.linked, own)

    def _sieve(self, pool: Pool) -> Sieve:
        return sieve(self.compared, self.bits, self.common_bits, self.size, pool.records)

    def _compared(self, ours: pl.DataFrame, theirs: pl.DataFrame, blocks: Blocks) -> Compared:
        found = levels.compare(self.compared, ours, theirs)
        holders = np.zeros(found.shape, np.uint32)
        for place, feature in enumerate(self.compared):
            at = np.flatnonzero(found[place] == levels.EQUAL)
            holders[place, at] = blocks.holders(keys.value_keys(feature, ours[feature.column].gather(at)))
        return Compared(found, holders)

    def _families(self, sample: pl.DataFrame) -> list[Family]:
        families = [feature.family for feature in self.compared]
        columns = [sample[feature.column].drop_nulls() for feature in self.compared]
        for place, values in enumerate(columns):
            # A house number or a branch code identifies nothing on its own.
            if families[place] == "identifier" and len(values) and values.str.len_chars().to_numpy().mean() < 4:
                families[place] = "text"
        return families


def _sample(records: pl.DataFrame) -> pl.DataFrame:
    return records.gather_every(len(records) // _SAMPLE + 1)
