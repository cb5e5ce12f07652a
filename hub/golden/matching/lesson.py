"""What a steward's answers teach: a correction to the log-odds, and which doubts may be dropped."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from hub.config.match_rules import LINK_FROM
from hub.golden.matching.arrays import Array, logistic, probability
from hub.golden.matching.doubts import DOUBTS

_SIDES = ("across", "within")
_PULL, _PULLS = 4.0, {"across": 1.0, "within": 1.0, "log_odds": 1.0}
"""How firmly each weight is held at zero, so that a few answers change little."""
_MOST_DOWN, _MOST_UP = 8, 6
_EXTRA_ANSWERS = 2
"""This many imaginary "different" answers are added, so that dropping a doubt takes at least eight real ones."""


@dataclass(frozen=True)
class Lesson:
    weights: dict[str, float] = field(default_factory=dict)
    """By feature. `across` and `within` are there only if such pairs of publishers were answered."""
    centres: dict[str, float] = field(default_factory=dict)
    """Each feature's mean among the answered pairs."""
    dropped: list[int] = field(default_factory=list)
    """The doubts that are switched off, as positions in DOUBTS."""

    @classmethod
    def learn(cls, answered: pl.DataFrame) -> Self:
        """Fit the correction to answered edges, which have been weighed and have the column `same`."""
        if answered.is_empty():
            return cls()
        same, features = answered["same"].to_numpy(), _features(answered)
        features = {name: values for name, values in features.items() if values.any()}
        centres = {name: float(values.mean()) for name, values in features.items() if name not in _SIDES}
        spreads = np.array([max(values.std(), 0.5) if name in centres else 1 for name, values in features.items()])
        table = np.column_stack([values - centres.get(name, 0) for name, values in features.items()]) / spreads
        pulls = np.array([_PULLS.get(name, _PULL) for name in features])
        # Answers may make the model surer of itself, but must not turn its order round.
        signs = np.array([name == "log_odds" for name in features], float)
        offset = answered["log_odds"].to_numpy().clip(-_MOST_UP, _MOST_DOWN)
        fitted = logistic(table, same, np.ones(len(same)), np.zeros(len(pulls)), pulls, signs, offset) / spreads
        weights = dict(zip(features, fitted.tolist(), strict=True))

        likely = probability(cls(weights, centres).log_odds(answered)) >= LINK_FROM
        dropped = []
        for place, doubt in enumerate(DOUBTS):
            shown = same[likely & (answered["doubt"] == place).to_numpy()]
            if doubt.yields and shown.sum() >= LINK_FROM * (len(shown) + _EXTRA_ANSWERS):
                dropped.append(place)
        return cls(weights, centres, dropped)

    def log_odds(self, edges: pl.DataFrame) -> Array:
        if not self.weights:
            return edges["log_odds"].to_numpy()
        features = _features(edges)
        correction = sum(weight * (features[name] - self.centres.get(name, 0)) for name, weight in self.weights.items())
        corrected = edges["log_odds"].to_numpy() + np.clip(correction, -_MOST_DOWN, _MOST_UP) * self._reaches(edges)
        return np.asarray(corrected)

    def doubts(self, edges: pl.DataFrame) -> Array:
        """For each edge the gravest doubt that remains, as a place in DOUBTS."""
        doubt = edges["doubt"].to_numpy()
        return np.where(np.isin(doubt, self.dropped) & self._reaches(edges), 0, doubt).astype(np.int8)

    def _reaches(self, edges: pl.DataFrame) -> Array:
        """Which edges the lesson applies to.

        Answers across publishers say nothing of pairs within one, nor the reverse.
        """
        return np.where(edges["across"].to_numpy(), "across" in self.weights, "within" in self.weights)


def _features(edges: pl.DataFrame) -> dict[str, Array]:
    across, doubt = edges["across"].to_numpy(), edges["doubt"].to_numpy()
    features = {"across": across, "within": ~across, "log_odds": edges["log_odds"].to_numpy().clip(-8, 8)}
    features |= {f"doubt {place}": doubt == place for place in range(1, len(DOUBTS))}
    for column in edges.select("^weight .*$"):
        features[column.name] = column.fill_nan(0).to_numpy()
        features[f"no {column.name}"] = column.is_nan().to_numpy()
    return {name: values.astype(np.float32) for name, values in features.items()}
