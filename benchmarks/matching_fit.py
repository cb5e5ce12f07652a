"""Fits the weights by which things are matched: python -m benchmarks.matching_fit

Each weight is drawn towards a round first guess and keeps its sign. One that no set bears on stays at its guess.
"""

import json
from collections import defaultdict

import numpy as np
import polars as pl

from benchmarks import matching_sets as sets
from benchmarks.matching_memory import InMemory
from hub.golden.matching.arrays import logistic
from hub.golden.matching.things import context
from hub.golden.matching.things.judge import WEIGHTS_FILE

_ADDRESS = {"same_address": 1.5, "same_street": 0.5, "other_house": -0.5, "same_house": 0.5, "other_street": -1}
_ADDRESS |= {"same_postcode": 0.25, "near_postcode": -0.1, "other_postcode": -0.25}
_SHARED = {
    **_ADDRESS,
    **{"same_address_alone": 1, "same_street_alone": 0.5, "other_house_alone": -2, "same_house_alone": -1},
    **{"other_street_alone": -3, "same_postcode_alone": 1, "near_postcode_alone": -0.5, "other_postcode_alone": -1.5},
    **{"measured": 2, "distance": -1, "chain_distance": -0.5, "unplaced": -0.5, "unplaced_chain": -2},
    **{"same_phone": 2.5, "other_phone": -1.5, "same_email": 4, "other_email": -1, "same_url": 4, "other_url": -1},
    **{"same_identifier": 9, "other_identifier": -4, "other_field": 0.7},
    **{
        "across": 0.5,
        "across_score": 0.7,
        "across_overlap": 0.7,
        "across_smaller_lead": 0.4,
        "across_larger_lead": 0.2,
    },
    **{
        "name_alone": 1,
        "within": 0.5,
        "within_score": 0.7,
        "within_overlap": 0.7,
        "within_smaller_lead": 0.2,
        "within_larger_lead": 0.1,
    },
}
_NAME = {
    **{"pair": -2, "named": -5, "most_covered": 4, "least_covered": 2, "shared_weight": 1.5, "telling_word": 0.5},
    **{"first_words": 1, "one_has_more": -0.5, "each_has_more": -1.5, "same_letters": 1, "same_name": 0.5},
    **{"other_number": -2, "extra_number": -0.5, "last_words": 0.3},
}
_CODES = {"shared_code": 4, "code_both_ways": 1, "near_code": 1, "other_code": -2, "extra_code": -0.5}
FIRST_GUESS = {
    "organisation": _SHARED | _NAME | {"other_form": -2},
    "title": _SHARED
    | _NAME
    | _CODES
    | {"named": -7, "namesakes": -1.5, "other_colour": -2, "other_edition": -1.5, "other_number": -1},
    # No public set is of this style, and a name that may be any text counts for less either way.
    "plain": _SHARED
    | {"pair": -3, "named": -2, "most_covered": 1, "least_covered": 2.5, "shared_weight": 1.5, "telling_word": 1}
    | {"namesakes": -1, "other_number": -1, "same_identifier": 13, "other_identifier": -6, "other_field": 1},
}
_INTERCEPTS = ("pair", "across", "within")
_PULL = 15
"""How firmly a weight is held to its guess, where each set counts as `_MATCHES` matches."""
# What other fields are worth is learned in each domain. And a lead alone must not carry a pair that has no rival.
_PULLS = {"other_field": 1e6, "across_score": 1000, "within_score": 1000}
# The patent holders are labelled by group, whereas a master record is one legal entity.
_PULLS["other_form"] = 1e6
_MATCHES = 400
_UNLISTED = 0.2
"""What a pair counts for that the labels leave out, and that is taken for no match."""


def variants(name):
    """A set as users might have it: whole, as one list, in part, and with fewer fields."""
    whole = sets.public(name)
    yield whole
    yield whole.part(min(0.5, 2500 / len(whole.records)), 1)
    yield whole.part(min(0.15, 600 / len(whole.records)), 2)
    if whole.records["publisher"].n_unique() > 1:
        some = whole if len(whole.records) < 6000 else whole.part(0.4, 3)
        yield some.from_one_publisher()
        yield some.part(0.4, 4).from_one_publisher()
        if "latitude" in whole.kinds:
            yield some.without("latitude", "longitude")


class Case:
    """One variant's candidate pairs, with their features and labels."""

    def __init__(self, labelled, weights):
        self.run = run = InMemory(labelled, weights)
        self.style = run.judge.roles.style
        self.edges = run.judge.search(run.pool, run.everything).filter(pl.col("score") > -8)
        self.left, self.right = self.edges["left"].to_numpy(), self.edges["right"].to_numpy()
        self.features = defaultdict(float, pair=np.ones(len(self.edges)))
        for column in run.judge.features(run.pool, self.left, self.right):
            self.features[column.name.split()[0]] += column.to_numpy()
        ours, theirs = run.records[self.left], run.records[self.right]
        self.same = (ours["cluster"] == theirs["cluster"]).to_numpy()
        self.counts = np.ones(len(self.edges))
        if labelled.listed is not None:
            listed = pl.concat(
                [labelled.listed["a"] + labelled.listed["b"], labelled.listed["b"] + labelled.listed["a"]]
            )
            known = (ours["key"] + theirs["key"]).is_in(listed.implode()).to_numpy()
            self.counts = np.where(known, 1, _UNLISTED * (ours["source"] != theirs["source"]).to_numpy())
        elif labelled.across:
            # Where neither record has a labelled partner, the pair may be one that the labels missed.
            paired = run.records["cluster"].is_duplicated().to_numpy()
            same_name = self.features["same_name"] > 0
            self.counts = np.where(~self.same & same_name & ~(paired[self.left] & paired[self.right]), _UNLISTED, 1)
        self.across = (ours["publisher"] != theirs["publisher"]).to_numpy() | (not labelled.across)

    def context(self, weights):
        judge, pool = self.run.judge, self.run.pool
        score = sum(weights.get(name, 0) * values for name, values in self.features.items())
        free = (self.edges["doubt"] == 0).to_numpy()
        judge.overlaps = context.count_overlaps(
            pool, self.run.everything, self.left[free], self.right[free], score[free]
        )
        return judge.context(pool, self.edges.with_columns(score=score)), score > context.HOPELESS


def fitted_to(rows, guess):
    """Weights for (features, same, counts) of each case."""
    names = sorted({name for features, *_ in rows for name in features} & set(guess))
    x = np.concatenate([np.column_stack([each.get(name, 0 * counts) for name in names]) for each, _, counts in rows])
    same, counts = (np.concatenate([row[place] for row in rows]) for place in (1, 2))
    x, same, counts = x[counts > 0], same[counts > 0], counts[counts > 0]
    first = np.array([guess[name] for name in names], float)
    signs = np.sign(first) * ~np.isin(names, _INTERCEPTS)
    weights = logistic(x, same, counts, first, np.array([_PULLS.get(name, _PULL) for name in names], float), signs)
    return guess | dict(zip(names, weights.round(2).tolist(), strict=True))


def fit(cases):
    """From {set: its cases}. Each set has the same say, whatever its size."""
    fitted = dict(FIRST_GUESS)
    for style, guess in FIRST_GUESS.items():
        own = [
            (case, case.counts * _MATCHES / sum((each.same * each.counts).sum() for each in of_set))
            for of_set in cases.values()
            for case in of_set
            if case.style == style
        ]
        if own:
            weights = fitted_to([(case.features, case.same, counts * case.across) for case, counts in own], guess)
            rows = [
                (features, case.same, counts * hopeful)
                for case, counts in own
                for features, hopeful in [case.context(weights)]
            ]
            fitted[style] = fitted_to(rows, weights)
    return fitted


def all_cases():
    return {name: [Case(variant, FIRST_GUESS) for variant in variants(name)] for name in sets.THINGS}


def without(cases, name):
    return {other: own for other, own in cases.items() if other != name}


if __name__ == "__main__":
    WEIGHTS_FILE.write_text(json.dumps(fit(all_cases()), indent=1, sort_keys=True) + "\n")
