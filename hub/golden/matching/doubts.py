"""What keeps a pair from being linked unasked, however well it scores."""

from collections.abc import Sequence

import numpy as np

from hub.golden.matching.arrays import Array
from hub.golden.matching.features import Family, Feature
from hub.golden.matching.levels import CLOSE, DIFFERENT, EQUAL, LIKE, MISSING
from hub.golden.matching.model import Model

DOUBTS = (
    None,
    "two of name, date and identifier differ, as they do between twins",
    "nothing agrees but free text, categories and the like",
    "nothing agrees but the name",
)
NONE, CONFLICT, WEAK, NAMESAKE = range(len(DOUBTS))

_TELLING: tuple[Family, ...] = ("name", "organisation", "address", "email", "phone", "identifier")
_STABLE = 0.3
"""A field that differs more often between true matches, such as a date of entry, tells nothing by differing."""


def doubts(features: Sequence[Feature], model: Model, levels: Array) -> Array:
    families = np.array(model.families)
    stable = np.array(model.m)[:, DIFFERENT] < _STABLE
    differing = sum(
        (levels[(families == family) & stable] == DIFFERENT).any(axis=0) for family in ("name", "date", "identifier")
    )
    telling = np.array([feature.family in _TELLING for feature in features])
    weak = ~(levels[telling] <= CLOSE).any(axis=0)
    namesake = ~(levels[~np.isin(families, ("name", "organisation", "category"))] <= LIKE).any(axis=0)
    return np.select([differing >= 2, weak, namesake], [CONFLICT, WEAK, NAMESAKE], NONE)


def unopposed(model: Model, levels: Array) -> Array:
    """Nothing speaks against a match, so a steward should see it even if a look-alike would agree as well."""
    levels = levels[np.array(model.families) != "category"]
    return np.asarray(((levels <= CLOSE) | (levels == MISSING)).all(axis=0) & (levels == EQUAL).any(axis=0))
