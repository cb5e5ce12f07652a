"""Made-up people with seven fields. A fifth of the rows repeat another, with typos and gaps."""

from functools import reduce
from operator import add

import numpy as np
import polars as pl

from benchmarks.matching_sets import Labelled

KINDS = {
    "given_name": "person_name",
    "surname": "person_name",
    "born": "date",
    "national_number": "identifier",
    "street": "address",
    "postcode": "postcode",
    "city": "text",
}
SYLLABLES = pl.Series([a + b + c for a in "bdfghjklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "l", "s")])


def people(rows, seed):
    random, count = np.random.default_rng(seed), rows * 4 // 5

    def words(kinds, syllables):
        """Some are common and most are rare, as names are."""
        stock = reduce(add, (SYLLABLES.gather(random.integers(len(SYLLABLES), size=kinds)) for _ in range(syllables)))
        chances = 1 / np.arange(10, kinds + 10)
        return stock.str.to_titlecase().gather(random.choice(kinds, count, p=chances / chances.sum()))

    def numbers(low, high):
        return pl.Series(random.integers(low, high, size=count))

    def damaged(name):
        value, luck = pl.col(name), pl.lit(random.random(rows - count))
        at = pl.lit(random.integers(1, 4, size=rows - count))
        swapped = value.str.head(at) + value.str.slice(at + 1, 1) + value.str.slice(at, 1) + value.str.slice(at + 2)
        typo = (luck < 0.2) & (name != "born")
        return pl.when(luck < 0.08).then(None).when(typo).then(swapped).otherwise(value).alias(name)

    columns = {
        "cluster": np.arange(count),
        "given_name": words(3000, 2),
        "surname": words(100_000, 3),
        "born": numbers(-12_000, 13_000).cast(pl.Date),
        "national_number": numbers(10**8, 10**9),
        "street": numbers(1, 200).cast(pl.String) + " " + words(30_000, 2) + " Street",
        "postcode": numbers(1000, 10_000),
        "city": words(2000, 3),
    }
    originals = pl.DataFrame(columns).cast(pl.String)
    copies = originals[random.integers(count, size=rows - count)].with_columns(map(damaged, KINDS))
    records = pl.concat([originals, copies]).sample(fraction=1, shuffle=True, seed=1).with_row_index("key")
    return Labelled(records.cast(pl.String), KINDS)
