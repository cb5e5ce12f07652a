"""Records whose true clusters are known: public sets, generated ones, and look-alikes planted among them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from hub.golden.matching.arrays import components

SAMPLES = Path(os.environ.get("SAMPLE_DATA") or Path(__file__).parents[2] / "shared" / "data") / "matching"
PEOPLE = ("febrl1", "febrl2", "febrl4", "fake_1000")

_FEBRL = {
    "given_name": "person_name",
    "surname": "person_name",
    "street_number": "text",
    "address_1": "address",
    "address_2": "address",
    "suburb": "text",
    "postcode": "postcode",
    "state": "category",
    "date_of_birth": "date",
    "soc_sec_id": "identifier",
}
_FAKE = {"first_name": "person_name", "surname": "person_name", "dob": "date", "city": "text", "email": "email"}
_RESTAURANTS = {"name": "organisation", "addr": "address", "city": "text", "phone": "phone", "type": "category"}
_PLACES = {"name": "organisation", "address": "address", "postcode": "postcode"}
_PLACES |= {"latitude": "latitude", "longitude": "longitude"}
THINGS = {
    "places_pittsburgh": _PLACES,
    "places_toronto": _PLACES,
    "locu_foursquare": _PLACES | {"phone": "phone"},
    "fodors_zagats": _RESTAURANTS,
    "patent_holders": {"name": "organisation"},
    "abt_buy": {"name": "title", "description": "text"},
    "amazon_google": {"title": "title", "manufacturer": "text", "price": "decimal"},
    "dblp_acm": {"title": "title", "authors": "text", "venue": "text", "year": "integer"},
}
# The F1 to reach without labels. Most are half the error of the best peer that was tuned to the set.
TARGETS = {
    "places_pittsburgh": 0.90,
    "places_toronto": 0.895,
    "locu_foursquare": 0.965,
    "fodors_zagats": 0.92,
    "patent_holders": 0.885,
    "abt_buy": 0.825,
    "amazon_google": 0.51,
    "dblp_acm": 0.98,
    **dict.fromkeys(("febrl1", "febrl2", "febrl4"), 0.99),
    "fake_1000": 0.96,
}


@dataclass(frozen=True)
class Labelled:
    records: pl.DataFrame
    """Text: `key`, the true `cluster`, the fields and perhaps a `publisher`."""
    kinds: dict
    listed: pl.DataFrame | None = None
    """Where only some pairs were labelled: the keys `a` and `b`, and `same`."""
    across: bool = False
    """Only the pairs across publishers were labelled."""

    def only(self, *fields):
        dropped = [name for name in self.kinds if name not in fields]
        return replace(self, records=self.records.drop(dropped), kinds={name: self.kinds[name] for name in fields})

    def from_one_publisher(self):
        """The two lists as one. `source` still says which pairs were labelled."""
        return replace(self, records=self.records.with_columns(publisher=pl.lit("a")))

    def part(self, share, seed=0):
        return replace(self, records=self.records.sample(fraction=share, seed=seed))

    def emptied(self, share, seed=0):
        """With this share of the cells emptied at random."""
        random = np.random.default_rng(seed)
        kept = (pl.when(pl.Series(random.random(len(self.records)) >= share)).then(name) for name in self.kinds)
        return replace(self, records=self.records.with_columns(kept))

    def without(self, *fields):
        return self.only(*(name for name in self.kinds if name not in fields))

    def without_duplicates(self):
        return replace(self, records=self.records.unique("cluster", keep="first", maintain_order=True))

    def shuffled(self, seed=0):
        return replace(self, records=self.records.sample(fraction=1, shuffle=True, seed=seed))

    def planted(self, count, **changed):
        """With copies of some records, as other things: each changed field is a function of those records."""
        originals = self.without_duplicates().records.sample(count, seed=1)
        key = pl.format("planted-{}", pl.int_range(pl.len()))
        others = originals.with_columns(key=key, cluster=key, **{name: new(originals) for name, new in changed.items()})
        return replace(self, records=pl.concat([self.records, others]))

    def another(self, field):
        """For `planted`: a value of this field from some other record, and never the same."""

        def choose(originals):
            random, values = np.random.default_rng(list(field.encode())), self.records[field].drop_nulls()
            draws = [values.gather(random.integers(len(values), size=len(originals))) for _ in range(5)]
            return pl.coalesce(pl.when(draw.ne_missing(originals[field])).then(draw) for draw in draws)

        return choose

    def accuracy(self, golden):
        """Pairwise precision, recall and F1 of {key: golden id}. A key that is left out has no link."""
        table = self._with(golden)

        def pairs(*columns):
            sizes = table.drop_nulls(columns).group_by(columns).len()["len"].cast(pl.Int64)
            return (sizes * (sizes - 1)).sum() // 2

        def labelled_pairs(*columns):
            return pairs(*columns) - (pairs("source", *columns) if self.across else 0)

        if self.listed is None:
            right, found, true = (
                labelled_pairs("cluster", "golden"),
                labelled_pairs("golden"),
                labelled_pairs("cluster"),
            )
        else:
            ends = self.listed.join(table, left_on="a", right_on="key").join(table, left_on="b", right_on="key")
            linked = (ends["golden"] == ends["golden_right"]).fill_null(False)
            right, found, true = (linked & ends["same"]).sum(), linked.sum(), ends["same"].sum()
        return Accuracy(right / found if found else 1, right / max(true, 1), 2 * right / max(found + true, 1))

    def are_same(self, one, other):
        """For pairs of keys; null where the labels are silent."""
        pairs = pl.DataFrame({"a": one, "b": other})
        if self.listed is not None:
            both_ways = pl.concat([self.listed["a", "b", "same"], self.listed.select(a="b", b="a", same="same")])
            return pairs.join(both_ways.unique(["a", "b"]), ["a", "b"], "left", maintain_order="left")["same"]
        ours, theirs = (
            pairs.join(self.records, left_on=end, right_on="key", maintain_order="left") for end in ("a", "b")
        )
        same = ours["cluster"] == theirs["cluster"]
        return same.set(ours["source"] == theirs["source"], None) if self.across else same

    def planted_merged(self, golden):
        shared = self._with(golden).drop_nulls("golden").filter(pl.col("golden").is_duplicated())
        return shared["key"].str.starts_with("planted-").sum()

    def _with(self, golden):
        found = pl.DataFrame([list(golden), list(map(str, golden.values()))], {"key": pl.String, "golden": pl.String})
        return self.records.select("key", "cluster", "^source$").join(found, "key", "left")


@dataclass(frozen=True)
class Accuracy:
    precision: float
    recall: float
    f1: float


def public(name, folder=SAMPLES):
    def table(pattern):
        read = pl.concat(pl.read_csv(path, infer_schema=False) for path in sorted(folder.glob(pattern)))
        return read.rename(str.strip).with_columns(pl.all().str.strip_chars().replace("", None))

    if name == "fake_1000":
        return Labelled(table("fake_1000.csv").rename({"unique_id": "key"}), _FAKE)
    if name == "fodors_zagats":
        records = table("fodors-zagats/[fz]*.csv").rename({"id": "key"})
        same = dict(table("fodors-zagats/matches*.csv").rows())
        guide = (
            pl.col("key")
            .is_in(table("fodors-zagats/fodors.csv")["id"].implode())
            .replace_strict({True: "a", False: "b"})
        )
        return Labelled(records.with_columns(cluster=pl.col("key").replace(same), publisher=guide), _RESTAURANTS)
    if name == "patent_holders":
        return Labelled(
            table("patent-holders/records.csv").join(table("patent-holders/clusters.csv"), "key"), THINGS[name]
        )
    if name in THINGS:
        records, pairs = (table(f"{name.replace('_', '-')}/{file}.csv") for file in ("records", "pairs"))
        return _by_pairs(records, THINGS[name], pairs.with_columns(pl.col("same") == "true"))
    records = table(f"febrl/dataset{name[-1]}*.csv").rename({"rec_id": "key"})
    date = pl.col("date_of_birth").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    return Labelled(records.with_columns(date, cluster=pl.col("key").str.split("-").list.get(1)), _FEBRL)


def _by_pairs(records, kinds, pairs):
    row = dict(zip(records["key"], range(len(records)), strict=True))
    ends = (pairs.filter("same")[end].replace_strict(row).to_numpy() for end in "ab")
    cluster = pl.Series(components(len(records), *ends)).cast(pl.String)
    listed = None if pairs["same"].all() else pairs
    return Labelled(records.with_columns(cluster=cluster, source="publisher"), kinds, listed, across=True)


def look_alikes(folder=SAMPLES):
    """Different people and places that agree on much, by what was planted."""
    people, places = public("febrl2", folder), public("fodors_zagats", folder).from_one_publisher()
    name, born = people.another("given_name"), people.another("date_of_birth")
    elsewhere = {"addr": places.another("addr"), "city": places.another("city")}
    relatives = people.planted(1000, given_name=name, date_of_birth=born, soc_sec_id=random_digits(7))
    return {
        "1,000 relatives": relatives,
        "1,000 relatives, names and addresses only": relatives.without("date_of_birth", "soc_sec_id"),
        "50 twins": people.planted(50, given_name=name, soc_sec_id=random_digits(7)),
        "100 branches": places.planted(100, **elsewhere, phone=random_digits(10)),
        "100 branches with one phone": places.planted(100, **elsewhere),
    }


def random_digits(length):
    return lambda originals: _Maker(len(originals), 99).digits(length)


def people(size, seed=0, duplicates=0.2):
    """Common and rare names, with a birth date and a number that identifies."""
    make = _Maker(size, seed, duplicates)
    return make.labelled(
        given_name=("person_name", make.words(3000, 2)),
        surname=("person_name", make.words(100_000, 3, skew=0.8)),
        born=("date", make.dates()),
        national_number=("identifier", make.digits(9)),
        **make.place(),
    )


def customers(size, seed=0, duplicates=0.2, missing=0.15):
    """One field for the name, an e-mail address made from it, and a phone."""
    make = _Maker(size, seed, duplicates, missing)
    first, last = make.words(3000, 2), make.words(100_000, 3, skew=0.8)
    email = first + "." + last + make.digits(2) + "@" + make.words(50, 2) + ".example"
    return make.labelled(
        name=("person_name", first + " " + last),
        email=("email", email),
        phone=("phone", "+3247" + make.digits(7)),
        **make.place(),
    )


def places(size, seed=0, duplicates=0.2, missing=0.1):
    """Shops in towns. A tenth are branches of chains, and a copy lies some 30 metres from its original."""
    make = _Maker(size, seed, duplicates, missing)
    own = make.words(200_000, 3, skew=0.6) + make.choice([" Cafe", " Bakery", " Motors", " Dental", " Books", " Hotel"])
    name = make.words(300, 2).zip_with(pl.Series(make.random.random(size) < 0.1), own)
    where = make.place()
    town = where["city"][1].rank("dense").to_numpy()
    for axis, first, step in (("latitude", 40, town // 32), ("longitude", 2, town % 32)):
        where[axis] = axis, pl.Series(first + step * 0.4 + make.random.normal(0, 0.04, size))
    return make.labelled(name=("organisation", name), **where)


def companies(size, seed=0, duplicates=0.2, missing=0.1):
    make = _Maker(size, seed, duplicates, missing)
    word = make.words(500_000, 3, skew=0.5)
    trade = make.choice(["Energy", "Foods", "Logistics", "Consulting", "Engineering", "Holdings", "Trading"])
    return make.labelled(
        name=("organisation", word + " " + trade + make.choice([" Ltd", " NV", " GmbH", ""])),
        email=("email", "info@" + word + trade.str.head(3) + ".example"),
        phone=("phone", "+322" + make.digits(7)),
        sector=("category", trade),
        **make.place(),
    )


class _Maker:
    """Makes a column for `size` things. `labelled` then turns some into faulty copies of others."""

    def __init__(self, size, seed, duplicates=0.0, missing=0.03):
        self.size, self.random, self.duplicates, self.missing = size, np.random.default_rng(seed), duplicates, missing

    def choice(self, values, chances=None):
        return pl.Series(values).gather(self.random.choice(len(values), self.size, p=chances))

    def words(self, count, syllables, skew=1.0):
        """From a made-up vocabulary, in which a few words are common and most are rare."""
        pieces = pl.Series([a + b + c for a in "bcdfghjklmnprstvwz" for b in "aeiou" for c in ("", "n", "r", "l", "s")])
        picks = np.random.default_rng(count).integers(len(pieces), size=(syllables, count))
        vocabulary = pl.select(pl.concat_str(pieces.gather(pick) for pick in picks)).to_series().str.to_titlecase()
        chances = 1 / (np.arange(count) + 10) ** skew
        return self.choice(vocabulary, chances / chances.sum())

    def digits(self, length):
        return pl.Series(self.random.integers(10 ** (length - 1), 10**length, self.size)).cast(pl.String)

    def dates(self):
        return pl.Series(self.random.integers(-12_000, 13_000, self.size), dtype=pl.Int32).cast(pl.Date).cast(pl.String)

    def place(self):
        number = pl.Series(self.random.geometric(0.02, self.size)).cast(pl.String)
        street = number + " " + self.words(20_000, 2, skew=0.7) + self.choice([" Street", " Road", " Avenue", " Lane"])
        city = self.words(1000, 3)
        postcode = (city.rank("dense") * 9 + 1000 + self.random.integers(9, size=self.size)).cast(pl.String)
        return {"street": ("address", street), "postcode": ("postcode", postcode), "city": ("text", city)}

    def labelled(self, **fields):
        things = max(1, round(self.size * (1 - self.duplicates)))
        thing = np.concatenate([np.arange(things), self.random.integers(things, size=self.size - things)])
        is_copy = np.arange(self.size) >= things
        moved = is_copy & (self.random.random(self.size) < 0.1)
        columns = {"key": pl.Series(self.random.permutation(self.size)), "cluster": pl.Series(thing)}
        for name, (kind, values) in fields.items():
            renewed = is_copy & (self.random.random(self.size) < (0.15 if kind in ("email", "phone") else 0.02))
            if name in ("street", "postcode", "city", "latitude", "longitude"):
                renewed = moved
            values = values.gather(np.where(renewed, np.arange(self.size), thing))
            if kind in ("latitude", "longitude"):
                values = (values + self.random.normal(0, 0.0002, self.size)).round(6)
            elif kind not in ("category", "date"):
                values = self._mistyped(values, is_copy & (self.random.random(self.size) < 0.15), kind)
            columns[name] = values.scatter(np.flatnonzero(self.random.random(self.size) < self.missing), None)
        records = pl.DataFrame(columns).cast(pl.String).sample(fraction=1, shuffle=True, seed=0)
        return Labelled(records, {name: kind for name, (kind, _) in fields.items()})

    def _mistyped(self, values, where, kind):
        is_number = kind in ("phone", "postcode", "identifier")
        first = 5 if kind == "phone" else 0
        span = (values.str.find("@") if kind == "email" else values.str.len_chars()).to_numpy() - first
        at = pl.Series(first + (self.random.random(self.size) * span).astype(int))
        letter = self.choice(list("123456789") if is_number else [*"aeinrst", ""])
        mistyped = values.str.head(at) + letter + values.str.slice(at + 1)
        return mistyped.zip_with(pl.Series(where), values)
