"""Scores a pair of things by fixed weights, and then judges it beside its rivals.

A pair's score is the weighted sum of its features. Its log-odds are a weighted sum of that score and its context.
`python -m benchmarks.matching_fit` fits both sets of weights on public data, and writes them to weights.json.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hub.golden.matching import doubts
from hub.golden.matching.arrays import Array, distinct
from hub.golden.matching.blocks import keys_with_copies, pack, unpack
from hub.golden.matching.interface import Pool, compare_all
from hub.golden.matching.normalise import legal_family
from hub.golden.matching.things import context, keys, other_fields
from hub.golden.matching.things.comparison import Comparison, with_holders
from hub.golden.matching.things.guards import find_doubts
from hub.golden.matching.things.names import Features
from hub.golden.matching.things.roles import Roles
from hub.golden.matching.things.words import Vocabulary
from hub.schema.fields import Kind

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())
"""For each style, by feature."""

_CANDIDATES = 8
"""How many candidates each record keeps from each publisher."""
_SAMPLE = 2000
"""How many records of each publisher the model learns from."""
_FEW_PAIRS = 100
_COPY_LOG_ODDS = 4.0
_WORTH_A_LOOK = 2.5
_TIDY = np.log(0.06)
"""A publisher is tidy if a smaller share of its records has a duplicate among its own."""


class Things:
    is_learned, takes_malformed = True, False

    def __init__(self, kinds: Mapping[str, Kind], stored: Mapping[str, Any] | None) -> None:
        self.fields: Sequence[str] = list(kinds)
        self.roles = Roles(kinds)
        self.weights = WEIGHTS[self.roles.style]
        self.notes: list[tuple[str, str]] = []
        if stored:
            self.vocabularies = {column: Vocabulary.load(each) for column, each in stored["vocabularies"].items()}
            self.other_weights: dict[str, list[float]] = stored["other_weights"]
            self.overlaps: dict[str, float] = stored["overlaps"]

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        prepared = self.roles.prepare(values)
        prepared = prepared.with_columns(whole=prepared.hash_rows())
        if self.roles.style != "organisation":
            return prepared
        name = pl.nth(self.fields.index(str(self.roles.name)))
        return prepared.with_columns(values.select(legal_family=legal_family(name)))

    def survey(self, records: pl.DataFrame) -> None:
        wordy = ["name", "street", "codes", *(other.column for other in self.roles.others if other.is_wordy)]
        self.vocabularies = {column: Vocabulary.count(records[column]) for column in wordy if column in records}

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        whole = records["whole"].to_numpy() * (records["filled"] > 0).to_numpy()
        return keys_with_copies(whole, lambda rows: keys.keys(self.roles, records[rows], self.vocabularies))

    def learn(self, pool: Pool) -> dict[str, Any]:
        sizes = np.bincount(pool.publishers)
        sampled = np.random.default_rng(0).random(len(pool.records)) * sizes[pool.publishers] < _SAMPLE
        left, right = pool.blocks.nearest(sampled, pool.publishers, _CANDIDATES)
        self.other_weights = {other.field: [0.0] * (other_fields.MISSING + 1) for other in self.roles.others}
        score = compare_all(self, pool, left, right)["score"].to_numpy()
        matches, rivals = _matches_and_rivals(pool, sampled, left, right, score)
        of_matches, of_rivals = (self._comparison(pool, left[at], right[at]).levels for at in (matches, rivals))
        for other in self.roles.others:
            self.other_weights[other.field] = other_fields.learn(other, of_matches[other], of_rivals[other])
        at = np.flatnonzero(score > context.HOPELESS)
        edges = compare_all(self, pool, left[at], right[at]).filter(pl.col("doubt") == 0)
        self.overlaps = context.count_overlaps(
            pool, sampled, *(edges[name].to_numpy() for name in ("left", "right", "score"))
        )
        vocabularies = {column: each.stored() for column, each in self.vocabularies.items()}
        return {"vocabularies": vocabularies, "other_weights": self.other_weights, "overlaps": self.overlaps}

    def lonely(self, pool: Pool) -> Array:
        """Nearly every thing has some nearest others."""
        return np.zeros(len(pool.records), bool)

    def search(self, pool: Pool, asked: Array) -> pl.DataFrame:
        left, right = pool.blocks.nearest(asked, pool.publishers, _CANDIDATES)
        # A candidate may have a better partner among the records that were not asked about. With few pairs it is
        # quicker to look into that for all candidates, than to find out first which are hopeful.
        if len(left) <= _FEW_PAIRS:
            return compare_all(
                self, pool, *pool.blocks.nearest(asked | pool.holding(left, right), pool.publishers, _CANDIDATES)
            )
        edges = compare_all(self, pool, left, right)
        hopeful = edges["score"].to_numpy() > context.HOPELESS / 2
        partners = pool.holding(left[hopeful], right[hopeful]) & ~asked
        if not partners.any():
            return edges
        further = pack(*pool.blocks.nearest(partners, pool.publishers, _CANDIDATES))
        further = np.setdiff1d(further, pack(left, right), assume_unique=True)
        return pl.concat([edges, compare_all(self, pool, *unpack(further))])

    def compare(self, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
        pairs = self._comparison(pool, left, right)
        by_field = self._features_by_field(pairs)
        terms = {field: self._weighted(features) for field, features in by_field.items()}
        score = self.weights["pair"] + sum(terms.values(), np.zeros(len(left)))
        found = find_doubts(pairs, self.other_weights)
        filled = pool.records["filled"].to_numpy()[left]
        edges = {
            "left": left,
            "right": right,
            "score": score.astype(np.float32),
            "doubt": doubts.gravest(found),
            "unopposed": np.zeros(len(left), bool),
            "is_copy": pairs.is_copy & pairs["named"] & ~pairs["other_form"] & (filled >= min(2, len(self.fields))),
            "worth_a_look": (score > _WORTH_A_LOOK)
            | (pairs["same_identifier"] > 0.5)
            | pairs["same_address"] & (pairs["same_phone"] == 1),
        }
        for field in self.fields:
            has_say = np.any([np.zeros(len(left)), *by_field.get(field, {}).values()], axis=0)
            edges[doubts.weight_column(field)] = np.where(has_say, terms.get(field, 0), np.nan).astype(np.float32)
        return pl.DataFrame(edges)

    def weigh(self, pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
        features = self.context(pool, edges)
        log_odds = self._weighted(features)
        log_odds = np.where(edges["is_copy"].to_numpy(), np.maximum(log_odds, _COPY_LOG_ODDS), log_odds)
        left, right = edges["left"].to_numpy(), edges["right"].to_numpy()
        names = pool.records["name"]
        listed_apart = (pool.publishers[left] == pool.publishers[right]) & (features["within_overlap"] < _TIDY)
        listed_apart &= (names.gather(left) != names.gather(right)).fill_null(False).to_numpy()
        return edges.with_columns(log_odds=log_odds.astype(np.float32), listed_apart=listed_apart)

    def context(self, pool: Pool, edges: pl.DataFrame) -> Features:
        """The features of the second step. Within a publisher they have weights of their own."""
        left, right, score = (edges[name].to_numpy() for name in ("left", "right", "score"))
        leads = context.leads(pool, left, right, score)
        features = {
            "": np.ones(len(edges), np.float32),
            "_score": score,
            "_overlap": np.log(context.overlap_of(pool, self.overlaps, left, right)),
            "_smaller_lead": np.minimum(*leads),
            "_larger_lead": np.maximum(*leads),
        }
        across = pool.publishers[left] != pool.publishers[right]
        sides = {"across": across, "within": ~across}
        by_side = {side + name: values * sides[side] for side in sides for name, values in features.items()}
        # Where a domain has nothing but names, no other field could add to the score.
        return by_side | {"name_alone": features[""] * (len(self.fields) == 1)}

    def features(self, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
        by_field = self._features_by_field(self._comparison(pool, left, right))
        named = {f"{name} {field}": values for field, each in by_field.items() for name, values in each.items()}
        return pl.DataFrame(named).cast(pl.Float32)

    def reason(self) -> list[pl.Expr]:
        return doubts.explanation(self.fields)

    def _comparison(self, pool: Pool, left: Array, right: Array) -> Comparison:
        records = pool.derived(self._with_holders)
        return Comparison(self.roles, self.vocabularies, records[left], records[right])

    def _with_holders(self, pool: Pool) -> pl.DataFrame:
        return with_holders(self.roles, pool.records.drop("id", "key", "golden_id"))

    def _features_by_field(self, pairs: Comparison) -> dict[str, Features]:
        return pairs.by_field | {
            other.field: {"other_field": np.array(self.other_weights[other.field])[level]}
            for other, level in pairs.levels.items()
        }

    def _weighted(self, features: Features) -> Array:
        return np.asarray(sum(self.weights.get(name, 0) * values for name, values in features.items()))


def _matches_and_rivals(pool: Pool, sampled: Array, left: Array, right: Array, score: Array) -> tuple[Array, Array]:
    """Of these pairs: those that are a sampled record's best by far, and that record's next best."""
    ends = pl.DataFrame(
        {
            "pair": np.tile(np.arange(len(left)), 2),
            "row": np.concatenate([left, right]),
            "publisher": pool.publishers[np.concatenate([right, left])],
            "score": np.tile(score, 2),
            "lead": np.concatenate(context.leads(pool, left, right, score)),
            "across": np.tile(pool.publishers[left] != pool.publishers[right], 2),
        }
    ).filter(sampled[np.concatenate([left, right])])
    # One publisher's look-alikes are more often two things than two publishers' are.
    ends = ends.filter("across") if ends["across"].any() else ends
    is_match = (pl.col("score") > context.SURE) & (pl.col("lead") > 1)
    rivals = ends.filter(is_match.any().over("row", "publisher") & (pl.col("lead") < 0))
    rivals = rivals.sort("score", "pair", descending=True).unique(["row", "publisher"], keep="first")
    return distinct(ends.filter(is_match)["pair"].to_numpy()), distinct(rivals["pair"].to_numpy())
