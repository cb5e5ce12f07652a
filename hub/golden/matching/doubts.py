"""What keeps a pair from being linked unasked however well it scores, and what a steward sees however badly.

Scores rise with a domain's share of duplicates and with its number of fields. These checks do not.
"""

from collections.abc import Sequence

import numpy as np

from hub.golden.matching.arrays import Array
from hub.golden.matching.features import Family, Feature
from hub.golden.matching.levels import CLOSE, DIFFERENT, EQUAL, FAINT, LIKE, MISSING, TYPO
from hub.golden.matching.model import Compared, Model

DOUBTS = (
    None,
    "they differ in name, date or identifier as twins or relatives do",
    "nothing agrees but free text, categories and the like",
    "nothing agrees but the name",
    "they agree only in what a relative, a neighbour or a branch would share",
    "they look like relatives",
)
NONE, CONFLICT, WEAK, NAMESAKE, NEIGHBOUR, RELATIVE = range(len(DOUBTS))

_TELLING: tuple[Family, ...] = ("name", "organisation", "address", "email", "phone", "identifier")
_PLACEHOLDER = 50
_STABLE = 0.3
"""A field that differs more often between true matches, such as a date of entry, tells nothing by differing."""


def without_placeholders(model: Model, pairs: Compared) -> Array:
    """The levels, as if an e-mail address, phone or identifier that dozens share were missing."""
    own = np.isin(model.families, ("email", "phone", "identifier"))[:, None]
    return np.where(own & (pairs.holders > _PLACEHOLDER), MISSING, pairs.levels)


def doubts(features: Sequence[Feature], model: Model, levels: Array) -> Array:
    families = np.array(model.families)
    stable = (np.array(model.m)[:, DIFFERENT] < _STABLE) | ~np.isin(families, ("date", "identifier"))

    def agrees(up_to: int, *among: Family) -> Array:
        return np.asarray((levels[np.isin(families, among)] <= up_to).any(axis=0))

    def differs(family: Family, from_level: int = DIFFERENT) -> Array:
        own = levels[(families == family) & stable]
        return np.asarray(((own >= from_level) & (own != MISSING)).any(axis=0))

    if "name" in model.families:
        # Two name fields agree, and no further one speaks against them.
        same_name = ((levels[families == "name"] <= CLOSE).sum(axis=0) >= 2) & ~differs("name")
        twins = differs("identifier", LIKE) & ~same_name & ~agrees(EQUAL, "email", "identifier")
        personal = same_name | agrees(TYPO, "email", "identifier", "date")
    else:
        twins = np.zeros(levels.shape[1], bool)
        personal = (
            agrees(CLOSE, "organisation") | agrees(EQUAL, "email", "identifier") | ("organisation" not in families)
        )
        elsewhere = (differs("address", FAINT) | differs("postcode")) & ~agrees(CLOSE, "address")
        personal &= ~elsewhere | agrees(EQUAL, "identifier") | ("organisation" not in families)
    conflict = twins | (np.sum([differs("name"), differs("date", FAINT), differs("identifier")], axis=0) >= 2)
    telling = [feature.family in _TELLING for feature in features]
    weak = ~((levels[telling] <= LIKE).any(axis=0) | agrees(EQUAL, "date") & any(telling))
    namesake = ~(agrees(LIKE, "address", "postcode", "phone", "identifier", "date", "text") | agrees(CLOSE, "email"))
    namesake &= ~agrees(FAINT, "date")
    relative = ~personal & differs("name")
    found = {RELATIVE: relative, CONFLICT: conflict, WEAK: weak, NAMESAKE: namesake, NEIGHBOUR: ~personal}
    return np.select(list(found.values()), list(found), NONE)


def worth_a_look(model: Model, levels: Array) -> Array:
    """A look-alike could agree as well, but nothing speaks against a match, or two ways to reach them are equal."""
    families = np.array(model.families)
    reached = (levels[np.isin(families, ("email", "phone", "identifier"))] == EQUAL).sum(axis=0) >= 2
    if "name" in model.families:
        own = (levels[np.isin(families, ("email", "identifier"))] <= TYPO).any(axis=0)
        reached |= own & (levels[families == "name"] != DIFFERENT).all(axis=0)
    levels = levels[families != "category"]
    return np.asarray(reached | (levels != DIFFERENT).all(axis=0))
