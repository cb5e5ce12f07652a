"""Why a pair is not linked unasked however well it scores, and how a score becomes a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hub.config.match_rules import REVIEW_FROM
from hub.golden.matching.arrays import Array, probability

LIKELY = 0.5
_MOST_WITH_DOUBT = 0.8


@dataclass(frozen=True)
class Doubt:
    text: str | None
    conflict: bool = False
    """The two look like different things, which also keeps their clusters apart."""
    scale: float = 1
    """The pair's probability is multiplied by this. With an eighth it also stays below the default `review_from`."""
    yields: bool = False
    """Whether stewards' answers can switch this doubt off for their domain."""


RELATIVE = Doubt("they look like relatives", conflict=True, scale=1 / 8)
NUMBERED = Doubt("their names have different numbers", conflict=True, scale=1 / 8)
TWIN = Doubt("they differ in name, date or identifier, as twins or a parent and child do", conflict=True)
OTHER_IDENTIFIER = Doubt("their identifiers differ", conflict=True)
OTHER_NUMBER = Doubt("an identifier differs, and little else can be compared")
BRANCH = Doubt("they are in different places, as two branches would be", conflict=True)
SEQUEL = Doubt("one name has a number that the other lacks", conflict=True)
SIBLING = Doubt("they share a number but differ in much else, as members of one group do", conflict=True, yields=True)
OTHER_NAME = Doubt("their names differ, as those of two neighbours or sister firms would", yields=True)
WEAK = Doubt("nothing agrees but free text, categories and the like", yields=True)
NAMESAKE = Doubt("nothing agrees but the name", yields=True)
NEIGHBOUR = Doubt("they agree only in what a relative or a neighbour would share", yields=True)
HOUSEMATE = Doubt("a name differs, as with a couple or with twins")
VARIANT = Doubt("their titles differ and share no model number, as those of two variants would", yields=True)
DOUBTS = (
    Doubt(None),
    *(RELATIVE, NUMBERED, TWIN, OTHER_IDENTIFIER, BRANCH, SEQUEL, SIBLING),
    *(OTHER_NUMBER, HOUSEMATE, OTHER_NAME, WEAK, NAMESAKE, NEIGHBOUR, VARIANT),
)
"""No doubt comes first, and then the doubts from the gravest down."""


def gravest(found: Mapping[Doubt, Array]) -> Array:
    """For each pair, a place in DOUBTS."""
    places = [place for place, doubt in enumerate(DOUBTS) if doubt in found]
    return np.select([found[DOUBTS[place]] for place in places], places, 0).astype(np.int8)


def with_probability(edges: pl.DataFrame, log_odds: Array) -> pl.DataFrame:
    """Add each edge's probability.

    A `doubt` keeps it below 80%, and `worth_a_look` lifts it to where a steward sees it. Both keep the order of the
    scores, so that such pairs can still be ranked.
    `listed_apart` marks two names in a list that has hardly any duplicates. Unless they are likely one thing, they
    conflict: a third record, such as "Acme" beside "Acme Freight" and "Acme Foods", must not join them.
    """
    doubt = edges["doubt"].to_numpy()
    chance = probability(log_odds)
    gentle = log_odds / (np.abs(log_odds) + 8)
    chance = np.where(edges["worth_a_look"].to_numpy(), np.maximum(chance, REVIEW_FROM + (1 + gentle) / 20), chance)
    chance = np.where((doubt > 0) & (log_odds > 0), LIKELY + (_MOST_WITH_DOUBT - LIKELY) * gentle, chance)
    return edges.with_columns(
        probability=chance * np.array([each.scale for each in DOUBTS])[doubt],
        strength=log_odds.astype(np.float32),
        rank=pl.lit(0, pl.Int8),
        held=doubt > 0,
        conflict=np.array([each.conflict for each in DOUBTS])[doubt]
        | edges["listed_apart"].to_numpy() & (log_odds < 0),
    )


def weight_column(field: str) -> str:
    """The edges' column with what the field adds to the log-odds, which is NaN where a record lacks the field."""
    return f"weight {field}"


def explanation(fields: Sequence[str]) -> list[pl.Expr]:
    bits = (
        (pl.col(weight_column(field)).fill_nan(None).cast(pl.Float64) / np.log(2)).round(1).alias(field)
        for field in fields
    )
    doubt = pl.lit(pl.Series([each.text for each in DOUBTS])).gather(pl.col("doubt"))
    return [pl.col("probability").round(4), pl.struct(bits).alias("weights"), doubt.alias("doubt")]
