"""Weighs each field's agreement, and scores a pair against strangers and against look-alikes.

A field's factor is m / u: how often two descriptions of one thing agree so, over how often two strangers do.
Relatives at one address agree far more than strangers, so they compete with the match.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hub.golden.matching.arrays import Array, probability
from hub.golden.matching.people.features import Family
from hub.golden.matching.people.levels import CLOSE, DIFFERENT, EQUAL, LIKE, MISSING

# By level: equal, typo, close, like, faint, different. A level that a family lacks is 0.
_TEXT_M, _CODE_M = (0.6, 0.15, 0.1, 0.06, 0.04, 0.05), (0.8, 0.1, 0, 0.04, 0, 0.06)
_DEFAULT_M: dict[Family, Sequence[float]] = {
    "name": (0.7, 0.12, 0.08, 0.03, 0.02, 0.05),
    "organisation": _TEXT_M,
    "address": _TEXT_M,
    "text": _TEXT_M,
    "email": (0.7, 0.1, 0.05, 0.05, 0, 0.1),
    "postcode": _CODE_M,
    "phone": (0.75, 0.08, 0, 0.02, 0, 0.15),
    "date": (0.8, 0.1, 0, 0.04, 0.01, 0.05),
    "identifier": _CODE_M,
    "category": (0.85, 0, 0, 0, 0, 0.15),
}
_DEFAULT_U: dict[Family, Sequence[float]] = {
    "name": (0.005, 0.003, 0.005, 0.01, 0.03, 0.95),
    "organisation": (0.001, 0.001, 0.002, 0.005, 0.03, 0.96),
    "address": (0.001, 0.001, 0.002, 0.005, 0.05, 0.94),
    "text": (0.02, 0.005, 0.005, 0.01, 0.05, 0.91),
    "email": (0.0005, 0.0005, 0.005, 0.01, 0, 0.98),
    "postcode": (0.005, 0.02, 0, 0.1, 0, 0.87),
    "phone": (0.0005, 0.001, 0, 0.005, 0, 0.99),
    "date": (0.001, 0.003, 0, 0.03, 0.04, 0.92),
    "identifier": (0.0005, 0.001, 0, 0.005, 0, 0.99),
    "category": (0.3, 0, 0, 0, 0, 0.7),
}
# How much data the defaults are worth: as a number of matching pairs, of random pairs, and of records.
_M_DEFAULTS, _U_DEFAULTS, _FREQUENCY_DEFAULTS = 20, 200, 200

# The chance that a rival shares a field with the record.
_HOUSEHOLD: dict[Family, float] = {
    "name": 0.02,
    "organisation": 0.7,
    "address": 0.95,
    "postcode": 0.95,
    "text": 0.7,
    "category": 0.7,
    "phone": 0.5,
    "email": 0.05,
    "date": 0.02,
    "identifier": 0.001,
}
_SHARED_NAME = 0.8

# These rates are numbers of pairs for each record.
_FIRST_RIVAL_RATE, _FIRST_RATE, _LEAST_RATE = 0.1, 0.05, 0.01
_RIVAL_DEFAULTS = 100
"""The records that the first guess of the rivals' rate counts for."""
_UNSEEN_RIVALS = 3
"""Each rival that shows by its other name stands for this many, since blanks and blocking hide the rest."""
_ODDS_ON_RIVALS = (1, 300)
_LEAST_RECORDS = 80
_MATCH, _SURE = 0.9, 0.99


@dataclass(frozen=True)
class Compared:
    """Pairs, as arrays with a row for each feature."""

    levels: Array
    holders: Array
    """Where the values are equal, how many records hold that value."""


@dataclass(frozen=True)
class Model:
    families: list[Family]
    """As each feature behaves in this domain, which may differ from its kind."""
    filled: list[int]
    records: int
    m: list[list[float]]
    u: list[list[float]]
    rate: float = _FIRST_RATE
    """Matching pairs for each record."""
    rival_rate: float = _FIRST_RIVAL_RATE
    """Pairs of relatives and the like for each record."""

    @classmethod
    def learn(
        cls, families: list[Family], filled: list[int], records: int, strangers: Compared, pairs: Compared, share: float
    ) -> Self:
        """From the levels of random pairs, and from this share of the candidate pairs.

        One pass only: run to its end, expectation-maximisation drifts to fields that agree together.
        """

        def chances(levels: Array) -> list[list[float]]:
            return [_blend(own, _DEFAULT_U[each], _U_DEFAULTS) for own, each in zip(levels, families, strict=True)]

        model = cls(families, filled, records, [list(_DEFAULT_M[each]) for each in families], chances(strangers.levels))
        # In a small domain, enough random pairs are matches to make a near miss look like chance.
        unrelated = probability(model.log_odds(model.weights(strangers))) < _MATCH
        model = replace(model, u=chances(strangers.levels[:, unrelated]))._with_counted_rate(pairs, share)
        weights, m = model.weights(pairs), []
        for place, family in enumerate(families):
            without = weights.copy()
            without[place] = 0
            sure = probability(model.log_odds(without)) >= _SURE
            m.append(_blend(pairs.levels[place, sure], _DEFAULT_M[family], _M_DEFAULTS))
        return replace(model, m=m)._with_counted_rivals(pairs, share)._with_counted_rate(pairs, share)

    def weights(self, pairs: Compared) -> Array:
        """The logarithm of each feature's factor."""
        weights = np.zeros(pairs.levels.shape, np.float32)
        for place, (levels, family) in enumerate(zip(pairs.levels, self.families, strict=True)):
            m, u = np.array(self.m[place]), np.array(self.u[place])
            factors = np.divide(m, u, out=np.full(len(m), np.inf), where=u > 0)
            # A worse level never weighs more, and a difference never speaks for a match.
            factors = np.minimum.accumulate(factors)
            factors[DIFFERENT] = min(factors[DIFFERENT], 1)
            # Holders beyond the pair and its likely further duplicates.
            others = np.maximum(pairs.holders[place].astype(np.float32) - 2 - 2 * min(self.rate, 3), 0)
            chance = (others + _DEFAULT_U[family][EQUAL] * _FREQUENCY_DEFAULTS) / (
                self.filled[place] + _FREQUENCY_DEFAULTS
            )
            equal = np.maximum(m[EQUAL] / chance, 1)
            weights[place] = np.log(np.where(levels == EQUAL, equal, np.append(factors, 1)[levels]))
        # E-mail addresses are made from names, so those of namesakes look alike too.
        families = np.array(self.families)
        named = (pairs.levels[np.isin(families, ("name", "organisation"))] <= LIKE).any(axis=0)
        weights[(families == "email")[:, None] & (pairs.levels == LIKE) & named] = 0
        return weights

    def log_odds(self, weights: Array) -> Array:
        return self._against(*self._totals(weights))

    def log_odds_on_strangers(self, weights: Array) -> Array:
        return np.asarray(weights.sum(axis=0) + self._log_prior())

    def _totals(self, weights: Array) -> tuple[Array, Array]:
        factors = np.exp(weights)
        rivals = [np.log(share[:, None] * factors + (1 - share[:, None])).sum(axis=0) for share in self._rivals()]
        return weights.sum(axis=0), np.logaddexp.reduce(rivals, axis=0) - np.log(max(self.families.count("name"), 1))

    def _against(self, match: Array, rivals: Array) -> Array:
        odds = np.clip(self.rate / min(self.rival_rate, _FIRST_RIVAL_RATE), *_ODDS_ON_RIVALS)
        return np.asarray(match - np.logaddexp(rivals - np.log(odds), -self._log_prior()))

    def _log_prior(self) -> float:
        return float(np.log(2 * max(self.rate, _LEAST_RATE) / max(self.records, _LEAST_RECORDS)))

    def _rivals(self) -> list[Array]:
        families = np.array(self.families)
        household = np.array([_HOUSEHOLD[family] for family in self.families], np.float32)
        place = np.arange(len(families))
        return [np.where(place == name, _SHARED_NAME, household) for name in np.flatnonzero(families == "name")]

    def _with_counted_rivals(self, pairs: Compared, share: float) -> Self:
        """Counts the pairs that share a household but not a name. It does not depend on how many pairs are linked, or
        a domain full of relatives could teach itself that they match."""
        match, rivals = self._totals(self.weights(pairs))
        names = pairs.levels[np.array(self.families) == "name"]
        other_name = ((names > CLOSE) & (names != MISSING)).any(axis=0)
        # A town and its postcode agree together, which makes strangers there look like relatives.
        at_home = pairs.levels[np.isin(self.families, ("address", "phone"))] <= CLOSE
        other_name &= at_home.any(axis=0) if "address" in self.families else (names <= CLOSE).any(axis=0)
        unlike_strangers = rivals > np.log(max(self.records, _LEAST_RECORDS) / 2 / _FIRST_RIVAL_RATE)
        seen = int((other_name & unlike_strangers & (rivals > match)).sum()) / share
        guessed = _FIRST_RIVAL_RATE * _RIVAL_DEFAULTS
        return replace(self, rival_rate=(_UNSEEN_RIVALS * seen + guessed) / (self.records + _RIVAL_DEFAULTS))

    def _with_counted_rate(self, pairs: Compared, share: float) -> Self:
        model, totals = replace(self, rate=_FIRST_RATE), self._totals(self.weights(pairs))
        for _ in range(10):
            links = int((probability(model._against(*totals)) >= _MATCH).sum())
            model = replace(model, rate=links / share / max(self.records, _LEAST_RECORDS))
        return model


def _blend(levels: Array, default: Sequence[float], worth: int) -> list[float]:
    counts = np.bincount(levels, minlength=MISSING + 1)[:MISSING] + worth * np.array(default)
    return list(map(float, counts / counts.sum()))
