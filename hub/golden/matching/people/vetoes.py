"""Finds the pairs of people that are not linked unasked, and those that a steward should see despite a low score.

If two records differ as relatives do, no score links them. If they only have too little to compare, a strong one does.
"""

from collections.abc import Sequence

import numpy as np

from hub.golden.matching.arrays import Array
from hub.golden.matching.doubts import (
    HOUSEMATE,
    NAMESAKE,
    NEIGHBOUR,
    OTHER_IDENTIFIER,
    OTHER_NUMBER,
    RELATIVE,
    TWIN,
    WEAK,
    Doubt,
)
from hub.golden.matching.people.features import Family, Feature
from hub.golden.matching.people.levels import CLOSE, DIFFERENT, EQUAL, FAINT, LIKE, MISSING, TYPO
from hub.golden.matching.people.model import Compared, Model

_TELLING: tuple[Family, ...] = ("name", "organisation", "address", "email", "phone", "identifier")
_CONTACTS: tuple[Family, ...] = ("email", "phone", "identifier")
_PLACEHOLDER = 50
"""An e-mail address, phone or identifier that more records share counts as missing here."""
_FAIR, _STRONG = -3, 5
"""In log-odds: over 5% and over 99%."""
_FEW_RELATIVES = 8
"""Where duplicates are this many times as common as relatives, the score alone can judge a sparse pair."""
_STABLE = 0.3
"""A date or identifier raises no doubt if it differs in more than this share of true matches."""


class Checks:
    def __init__(self, features: Sequence[Feature], model: Model, pairs: Compared) -> None:
        self.families = np.array(model.families)
        self.telling = np.array([feature.family in _TELLING for feature in features])
        self.stable = (np.array(model.m)[:, DIFFERENT] < _STABLE) | ~self._of("date", "identifier")
        self.few_relatives = model.rate >= _FEW_RELATIVES * model.rival_rate
        self.surnames = np.array([each.is_surname for each in features])
        placeholder = self._of(*_CONTACTS)[:, None] & (pairs.holders > _PLACEHOLDER)
        self.levels = np.where(placeholder, MISSING, pairs.levels)

    def doubts(self, log_odds: Array) -> dict[Doubt, Array]:
        found = self._of_people()
        some = (self.levels[self.telling] <= LIKE).any(axis=0)
        found[WEAK] = ~(some | self._agree(EQUAL, "date") & self.telling.any())
        beside_name = self._agree(LIKE, "address", "postcode", "phone", "identifier", "text")
        found[NAMESAKE] = ~(beside_name | self._agree(CLOSE, "email") | self._agree(FAINT, "date"))
        strong = log_odds >= _STRONG
        found[WEAK] &= ~strong
        for doubt in (NAMESAKE, NEIGHBOUR):
            found[doubt] &= ~(strong | self.few_relatives & (log_odds > 0))
        # Where relatives are rare, a pair with one difference and a fair score is as likely a typing error. It still
        # waits for a steward, but is no conflict that would keep two clusters apart.
        miswritten = self.few_relatives & (log_odds > _FAIR)
        found[OTHER_NUMBER] = found[OTHER_IDENTIFIER] & miswritten
        found[HOUSEMATE] |= found[RELATIVE] & miswritten
        for doubt in (RELATIVE, OTHER_IDENTIFIER):
            found[doubt] &= ~miswritten
        return found

    def worth_a_look(self) -> Array:
        """The pairs that a steward sees whatever their score: nothing differs, or personal contacts are equal."""
        unopposed = (self.levels[~self._of("category")] != DIFFERENT).all(axis=0)
        two_contacts = (self.levels[self._of(*_CONTACTS)] == EQUAL).sum(axis=0) >= 2
        one_contact = self._agree(TYPO, "email", "identifier") & ~self._differ("name")
        return np.asarray(unopposed | two_contacts | one_contact)

    def _of_people(self) -> dict[Doubt, Array]:
        other_name = self._differ("name")
        same_name = ((self.levels[self._of("name")] <= CLOSE).sum(axis=0) >= 2) & ~other_name
        email, number, date = self._agree(TYPO, "email"), self._agree(TYPO, "identifier"), self._agree(TYPO, "date")
        # Twins and couples differ in their given names. One who differs in the surname alone has married.
        given = self.levels[self._of("name") & ~self.surnames]
        other_given = other_name & ~((given <= TYPO).all(axis=0) & bool(len(given)))
        differences = np.sum([other_given, self._differ("date", FAINT), self._differ("identifier")], axis=0)
        other_number = self._differ("identifier", LIKE) & ~same_name & ~self._agree(EQUAL, "email", "identifier")
        parent = self._differ("date") & self._agree(CLOSE, "address") & ~(email | number)
        return {
            RELATIVE: other_name & ~(email | number | date),
            TWIN: (differences >= 2) | parent,
            OTHER_IDENTIFIER: other_number,
            # A couple may share an e-mail address, and twins do share a date.
            HOUSEMATE: other_given & ~(number | email & date),
            NEIGHBOUR: ~(same_name | email | number | date),
        }

    def _of(self, *families: Family) -> Array:
        return np.isin(self.families, families)

    def _agree(self, up_to: int, *families: Family) -> Array:
        return np.asarray((self.levels[self._of(*families)] <= up_to).any(axis=0))

    def _differ(self, family: Family, from_level: int = DIFFERENT) -> Array:
        levels = self.levels[self._of(family) & self.stable]
        return np.asarray(((levels >= from_level) & (levels != MISSING)).any(axis=0))
