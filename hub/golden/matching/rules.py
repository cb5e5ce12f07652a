"""Matching by a domain's ordered rules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from hub.config.match_rules import Rule
from hub.golden.matching.arrays import Array, hashed, mix, scores, sketch, together
from hub.golden.matching.blocks import Reach, Sieve, to_keys
from hub.golden.matching.interface import Pool, compare_all
from hub.golden.matching.normalise import exactly, loosely
from hub.golden.matching.numbering import DIGITS, is_sequel, other_number
from hub.schema.fields import Kind

_NEIGHBOURS = 5
"""How many of the records that match a record by one rule are compared with those that match it by another."""


class Ruled:
    is_learned, takes_malformed = False, False

    def __init__(self, kinds: Mapping[str, Kind], rules: Sequence[Rule]) -> None:
        self.kinds, self.rules = kinds, rules
        self.fields: Sequence[str] = list(dict.fromkeys(name for rule in rules for name in rule.fields))
        self.similar = list(dict.fromkeys(name for rule in rules for name in rule.similar))
        self.notes: list[tuple[str, str]] = []

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        column = {name: pl.nth(place) for place, name in enumerate(self.fields)}
        exact = dict.fromkeys(name for rule in self.rules for name in rule.exact)
        return values.select(
            *(exactly(column[name], self.kinds[name]).alias(f"exact {name}") for name in exact),
            *(loosely(column[name], self.kinds[name]).alias(f"similar {name}") for name in self.similar),
        )

    def keys(self, records: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
        rows = np.arange(len(records))
        for number, rule in enumerate(self.rules):
            yield self._whole(records, number), rows
            block = self._exact(records, number)
            if rule.exact and rule.similar:
                yield to_keys(block, Reach.WIDE), rows
            # For a block too large to compare in full: like values have one of these pieces in common.
            for name in rule.similar:
                for seed, piece in _pieces(records[f"similar {name}"]):
                    yield to_keys(together(block, hashed(piece, seed)), Reach.WIDE), rows

    def survey(self, records: pl.DataFrame) -> None:
        """Rules need nothing from the data."""

    def learn(self, pool: Pool) -> dict[str, Any]:
        """Rules have no model."""
        return {}

    def lonely(self, pool: Pool) -> Array:
        """Rules compare so quickly that knowing it early gains nothing."""
        return np.zeros(len(pool.records), bool)

    def search(self, pool: Pool, asked: Array) -> pl.DataFrame:
        return compare_all(self, pool, *pool.blocks.pairs(asked, pool.linked, self._sieve(pool.records)))

    def _sieve(self, records: pl.DataFrame) -> Sieve:
        """A test of pairs that costs far less than comparing them, and passes all that a rule could hold for."""
        blocks = [self._exact(records, number) for number in range(len(self.rules))]
        sketches = {name: sketch(records[f"similar {name}"]) for name in self.similar}
        lengths = {name: records[f"similar {name}"].str.len_chars().fill_null(0).to_numpy() for name in self.similar}

        def test(left: Array, right: Array) -> Array:
            passed = np.zeros(len(left), bool)
            for rule, block in zip(self.rules, blocks, strict=True):
                fits = (block[left] == block[right]) & (block[left] != 0)
                for name, least in rule.similar.items():
                    # A letter added or dropped changes three pairs of letters at most.
                    edits = (1.000001 - least) * (lengths[name][left] + lengths[name][right])
                    fits &= np.bitwise_count(sketches[name][left] ^ sketches[name][right]) <= 3 * np.floor(edits)
                passed |= fits
            return passed

        return lambda rows: lambda one, other: test(rows[one], rows[other])

    def compare(self, pool: Pool, left: Array, right: Array) -> pl.DataFrame:
        records, blocks = pool.records, pool.blocks
        rank, strength = np.full(len(left), -1), np.zeros(len(left))
        for number, rule in enumerate(self.rules):
            at = np.flatnonzero(rank < 0)
            for name in rule.exact:
                values = records[f"exact {name}"]
                at = at[(values.gather(left[at]) == values.gather(right[at])).fill_null(False).to_numpy()]
            likeness = np.zeros(len(left))
            for name, least in rule.similar.items():
                values = records[f"similar {name}"]
                alike = _likeness(values.gather(left[at]), values.gather(right[at]))
                likeness[at] += alike / len(rule.similar)
                at = at[alike >= least - 1e-6]
                at = at[~_numbered_apart(values.gather(left[at]), values.gather(right[at]), self.kinds[name])]
            shared = np.maximum(*(blocks.holders(self._whole(records[side[at]], number)) for side in (left, right)))
            if (shared > rule.max_shared).any():
                self._note_placeholder(number, rule)
            at = at[shared <= rule.max_shared]
            rank[at], strength[at] = number, likeness[at]
        edges = pl.DataFrame({"left": left, "right": right, "rank": rank, "strength": strength})
        return edges.filter(pl.col("rank") >= 0)

    def weigh(self, pool: Pool, edges: pl.DataFrame) -> pl.DataFrame:
        conflicts = self._conflicts(pool.records, edges).with_columns(rank=0, strength=0.0, probability=0.0)
        both = pl.concat([edges.with_columns(probability=1.0), conflicts], how="vertical_relaxed")
        return both.with_columns(held=False, unopposed=False, conflict=pl.col("probability") == 0)

    def reason(self) -> list[pl.Expr]:
        fields = pl.lit(pl.Series([rule.fields for rule in self.rules])).gather(pl.col("rank"))
        return [(pl.col("rank") + 1).alias("rule"), fields.alias("fields")]

    def _conflicts(self, records: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
        """Pairs that match one record by different rules, and that either rule has the values to tell apart."""
        ends = pl.concat(edges.select("rank", row=own, far=far) for own, far in (("left", "right"), ("right", "left")))
        ends = ends.filter(pl.col("rank").n_unique().over("row") > 1).sort("far")
        ends = ends.filter(pl.int_range(pl.len()).over("row", "rank") < _NEIGHBOURS)
        pairs = ends.join(ends, "row").filter(pl.col("rank") < pl.col("rank_right"))
        one, other, *ranks = (pairs[name].to_numpy() for name in ("far", "far_right", "rank", "rank_right"))
        told_apart = np.zeros(len(pairs), bool)
        for number in range(len(self.rules)):
            filled = np.all([self._exact(records[side], number) for side in (one, other)], axis=0)
            told_apart |= filled & ((ranks[0] == number) | (ranks[1] == number))
        found = pl.DataFrame({"left": np.minimum(one, other), "right": np.maximum(one, other)}).filter(told_apart)
        return found.unique(maintain_order=True).join(edges, ["left", "right"], "anti")

    def _exact(self, records: pl.DataFrame, number: int) -> Array:
        """A hash of the rule's exact fields; zero where any of its fields is blank."""
        rule = self.rules[number]
        filled = records.select(pl.all_horizontal(pl.col(_columns(rule)).is_not_null())).to_series().to_numpy()
        block = mix(np.full(len(records), number + 1, np.uint64))
        for name in rule.exact:
            block = together(block, hashed(records[f"exact {name}"]))
        return block * filled

    def _whole(self, records: pl.DataFrame, number: int) -> Array:
        similar = (hashed(records[f"similar {name}"], seed) for seed, name in enumerate(self.rules[number].similar))
        return to_keys(together(self._exact(records, number), *similar), Reach.ANCHORED)

    def _note_placeholder(self, number: int, rule: Rule) -> None:
        note = (
            "shared_value",
            f"More than {rule.max_shared:,} records have the same {' and '.join(rule.fields)}, so rule {number + 1} "
            "took that for a placeholder and did not link them. If they are one thing, raise the rule's max_shared.",
        )
        self.notes.append(note)


def _columns(rule: Rule) -> list[str]:
    return [*(f"exact {name}" for name in rule.exact), *(f"similar {name}" for name in rule.similar)]


def _pieces(values: pl.Series) -> list[tuple[int, pl.Series]]:
    """Both ends, short and long, and the first words in any order."""
    words = values.str.split(" ")
    ends = [values.str.head(4), values.str.tail(4), values.str.head(10), values.str.tail(10)]
    return [
        *enumerate(ends, 100),
        (104, words.list.sort().list.join(" ")),
        *((105, words.list.get(place, null_on_oob=True)) for place in range(3)),
    ]


def _numbered_apart(left: pl.Series, right: pl.Series, kind: Kind) -> Array:
    """In a name or an address, another number is another thing. In a code or a phone it may be a typo."""
    if kind in ("organisation", "title", "text"):
        return np.asarray(other_number(left, right) | is_sequel(left, right))
    if kind in ("address", "person_name"):
        return other_number(left, right, DIGITS)
    return np.zeros(len(left), bool)


def _likeness(left: pl.Series, right: pl.Series) -> Array:
    """The share of letters that two texts have in common, with their words as written or sorted."""
    filled = (left.is_not_null() & right.is_not_null()).to_numpy()
    texts = left.fill_null(""), right.fill_null("")
    return np.maximum(scores(fuzz.ratio, *texts), scores(fuzz.token_sort_ratio, *texts)) / 100 * filled
