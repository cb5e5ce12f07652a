"""Matching by a model that is learned from the domain's own records, without labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from hub.config.match_rules import REVIEW_FROM
from hub.golden.matching import keys, levels
from hub.golden.matching.arrays import Array, steps
from hub.golden.matching.blocks import Blocks, Reach, to_keys
from hub.golden.matching.features import Family, extract, features_of
from hub.golden.matching.model import Compared, Model, probability
from hub.golden.matching.prefilter import information, sieve
from hub.golden.matching.vetoes import DOUBTS, Checks
from hub.schema.fields import Kind

_SAMPLE, _RANDOM_PAIRS, _LEARNING_PAIRS = 20_000, 50_000, 100_000
_UNLIKE_STRANGERS = 0.1


class Learned:
    def __init__(self, kinds: Mapping[str, Kind], stored: Mapping[str, Any] | None) -> None:
        self.kinds = kinds
        self.fields: Sequence[str] = list(kinds)
        self.features = features_of(kinds)
        self.notes: list[tuple[str, str]] = []
        self._tested: tuple[pl.DataFrame, Callable[[Array, Array], Array]] | None = None
        if stored:
            self.common_words: list[int] = stored["common_words"]
            self.model = Model(**stored["model"])
            self.size, self.bits = self.model.records, stored["bits"]

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        return extract(values, self.kinds)

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        whole = keys.record_hashes(self.features, records)
        yield to_keys(whole, Reach.ANCHORED), np.arange(len(records))
        # Copies of one record would crowd its keys and make its values look common. In thousands, they are.
        copy = pl.DataFrame({"whole": whole}).select(pl.int_range(pl.len()).over("whole")).to_series().to_numpy()
        rows = np.flatnonzero((copy < 3) | (copy >= 1000))
        for part in steps(len(rows), 100_000):
            for column in keys.keys(self.features, records[rows[part]], self.common_words):
                yield column, rows[part]

    def survey(self, records: pl.DataFrame) -> None:
        self.size, self.bits = len(records), information(self.features, records)
        self.common_words = keys.common_words(self.features, _sample(records))

    def learn(self, records: pl.DataFrame, blocks: Blocks) -> dict[str, Any]:
        size, random = len(records), np.random.default_rng(0)
        one, other = random.integers(size, size=(2, min(size * size, _RANDOM_PAIRS)))
        whole = keys.record_hashes(self.features, records)
        unlike = whole[one] != whole[other]
        strangers = self._compared(records[one[unlike]], records[other[unlike]], blocks)

        share = min(1, _SAMPLE / size)
        sampled = random.random(size) < share
        left, right = blocks.pairs(sampled, np.zeros(size, bool), self.plausible(records))
        left, right = left[sampled[left]], right[sampled[left]]
        thinned = min(1, _LEARNING_PAIRS / max(len(left), 1))
        kept = random.random(len(left)) < thinned
        pairs = self._compared(records[left[kept]], records[right[kept]], blocks)

        filled = [records[feature.column].count() for feature in self.features]
        self.model = Model.learn(self._families(_sample(records)), filled, size, strangers, pairs, share * thinned)
        return {"common_words": self.common_words, "bits": self.bits, "model": asdict(self.model)}

    def plausible(self, records: pl.DataFrame) -> Callable[[Array, Array], Array]:
        if self._tested is None or self._tested[0] is not records:
            self._tested = records, sieve(self.features, self.bits, self.size, records)
        return self._tested[1]

    def compare(self, records: pl.DataFrame, blocks: Blocks, left: Array, right: Array) -> pl.DataFrame:
        ours, theirs = records[left], records[right]
        pairs = self._compared(ours, theirs, blocks)
        weights = self.model.weights(pairs)
        strength = self.model.log_odds(weights)
        chance = probability(strength)
        checks = Checks(self.features, self.model, pairs)
        unlike_strangers = probability(self.model.log_odds_on_strangers(weights)) >= _UNLIKE_STRANGERS
        chance = np.where(checks.worth_a_look() & unlike_strangers, np.maximum(chance, REVIEW_FROM), chance)
        doubt = checks.doubts()
        chance = np.minimum(chance, np.array([each.most for each in DOUBTS])[doubt])
        conflict = np.array([each.conflict for each in DOUBTS])[doubt]
        # "Depot 1" and "Depot 2" are two things, though all else about them may differ by one digit too.
        at = np.flatnonzero(chance >= REVIEW_FROM)
        for feature, family in zip(self.features, self.model.families, strict=True):
            if family in ("name", "organisation"):
                numbered = at[levels.other_number(ours[feature.column][at], theirs[feature.column][at], family)]
                chance[numbered], conflict[numbered] = 0, True

        edges = {"left": left, "right": right, "probability": chance, "strength": strength}
        edges |= {"rank": np.zeros(len(left), np.int8), "conflict": conflict, "doubt": doubt}
        for field in self.fields:
            own = [feature.field == field for feature in self.features]
            missing = (pairs.levels[own] == levels.MISSING).all(axis=0)
            edges[f"weight {field}"] = np.where(missing, np.nan, weights[own].sum(axis=0) / np.log(2)).astype("f4")
        return pl.DataFrame(edges)

    def reason(self) -> list[pl.Expr]:
        weights = (
            pl.col(f"weight {field}").fill_nan(None).cast(pl.Float64).round(1).alias(field) for field in self.fields
        )
        doubt = pl.lit(pl.Series([each.text for each in DOUBTS])).gather(pl.col("doubt"))
        return [pl.col("probability").round(4), pl.struct(weights).alias("weights"), doubt.alias("doubt")]

    def _compared(self, ours: pl.DataFrame, theirs: pl.DataFrame, blocks: Blocks) -> Compared:
        found = levels.compare(self.features, ours, theirs)
        holders = np.zeros(found.shape, np.uint32)
        for place, feature in enumerate(self.features):
            at = np.flatnonzero(found[place] == levels.EQUAL)
            holders[place, at] = blocks.holders(keys.value_keys(feature, ours[feature.column].gather(at)))
        return Compared(found, holders)

    def _families(self, sample: pl.DataFrame) -> list[Family]:
        families = [feature.family for feature in self.features]
        columns = [sample[feature.column].drop_nulls() for feature in self.features]
        for place, values in enumerate(columns):
            # A house number or a branch code identifies nothing on its own.
            if families[place] == "identifier" and len(values) and values.str.len_chars().to_numpy().mean() < 4:
                families[place] = "text"
        variety = {at: columns[at].n_unique() for at, feature in enumerate(self.features) if feature.family == "text"}
        texts = [at for at, count in variety.items() if count * 5 >= len(columns[at])]
        if texts and not {"name", "organisation"} & set(families):
            # Something names the thing, or a neighbour would explain every field.
            families[max(texts, key=lambda at: variety[at])] = "organisation"
        return families


def _sample(records: pl.DataFrame) -> pl.DataFrame:
    return records.gather_every(len(records) // _SAMPLE + 1)
