"""Compares pairs of things field by field, into the features that the weights and the guards read."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array
from hub.golden.matching.things import marks, other_fields, places
from hub.golden.matching.things.names import Features, code_weights, compare_names
from hub.golden.matching.things.roles import Roles
from hub.golden.matching.things.words import Vocabulary

_MOST_CHAIN = 1.5


def with_holders(roles: Roles, records: pl.DataFrame) -> pl.DataFrame:
    """Adds how many different records of its publisher have each record's name, and each of its marks."""
    counted = ["name", *map(roles.mark_column, roles.marks)]
    counted += [other.column for other in roles.others if other.is_wordy and roles.style == "plain"]
    is_first = pl.struct("publisher", "whole").is_first_distinct()
    holders = {column: is_first.sum().over("publisher", column) for column in counted}
    if roles.has_place:
        # Namesakes count by their places, or a firm that was entered three times would look like a chain.
        where = [pl.col(column) for column in ("house", "postcode") if column in records]
        where += [pl.col("street").str.head(3)] if roles.address else []
        where += (
            [(pl.col("latitude") * 500).cast(pl.Int64) * 10**6 + (pl.col("longitude") * 500).cast(pl.Int64)]
            if roles.point
            else []
        )
        spots = (place.n_unique() - place.is_null().any() for place in where)
        holders["name"] = pl.max_horizontal(1, *(count.over("publisher", "name") for count in spots))
    return records.with_columns(
        (count * pl.col(column).is_not_null()).cast(pl.Int32).alias(f"holders {column}")
        for column, count in holders.items()
    )


class Comparison:
    def __init__(
        self, roles: Roles, vocabularies: Mapping[str, Vocabulary], ours: pl.DataFrame, theirs: pl.DataFrame
    ) -> None:
        self.roles, self.vocabularies, self.size = roles, vocabularies, len(ours)
        self.ours, self.theirs = self._described(ours), self._described(theirs)
        self.across = (ours["publisher"] != theirs["publisher"]).to_numpy()
        self.is_copy = (ours["whole"] == theirs["whole"]).to_numpy()
        self.metres = places.metres(ours, theirs)
        self.chain = np.minimum(np.log1p(marks.other_holders("name", ours, theirs)), _MOST_CHAIN)
        """Grows with the number of namesakes, such as the branches of a chain."""
        self.by_field: dict[str, Features] = {}
        """The features, under the field that an explanation shows them for."""
        self._compare_names()
        self._compare_places()
        self._compare_marks()
        self.levels = {
            other: other_fields.levels(other, ours[other.column], theirs[other.column], vocabularies.get(other.column))
            for other in roles.others
        }

    def __getitem__(self, name: str) -> Array:
        """A feature, at its largest among the fields that have it; 0 if none does."""
        found = [features[name] for features in self.by_field.values() if name in features]
        return np.asarray(np.max(found, axis=0)) if found else np.zeros(self.size, bool)

    def _described(self, records: pl.DataFrame) -> pl.DataFrame:
        texts = [other.column for other in self.roles.others if other.is_wordy or other.kind == "category"]
        texts += ["street", "house"] if self.roles.address else []
        texts += map(self.roles.mark_column, self.roles.identifiers)
        rest = pl.concat_str(pl.lit(""), *texts, pl.lit(""), separator=" ", ignore_nulls=True)
        if self.roles.style == "title":
            records = records.with_columns(code_weights=code_weights(records["codes"], self.vocabularies["codes"]))
        return records.with_columns(rest=rest)

    def _compare_names(self) -> None:
        if self.roles.name:
            features = compare_names(self.ours, self.theirs, self.vocabularies["name"], self.roles.style == "title")
            if self.roles.style == "organisation":
                differs = self.ours["legal_family"] != self.theirs["legal_family"]
                features["other_form"] = differs.fill_null(False).to_numpy()
            self.by_field[self.roles.name] = features | ({} if self.roles.has_place else {"namesakes": self.chain})

    def _compare_places(self) -> None:
        roles, measured = self.roles, ~np.isnan(self.metres)
        written: dict[str, Features] = {}
        if roles.address:
            written[roles.address[0]] = places.compare_addresses(self.ours, self.theirs, self.vocabularies["street"])
        if roles.postcode:
            written[roles.postcode[0]] = places.compare_postcodes(self.ours["postcode"], self.theirs["postcode"])
        # An address says much less where the distance is known too.
        for field, features in written.items():
            self.by_field[field] = features | {f"{name}_alone": value & ~measured for name, value in features.items()}
        if roles.point:
            far = places.doublings(self.metres)
            self.by_field[roles.point[0]] = {"measured": measured, "distance": far, "chain_distance": far * self.chain}
        if roles.has_place and roles.name:
            compared = np.any([measured, *(value for each in written.values() for value in each.values())], axis=0)
            self.by_field[roles.name] |= {"unplaced": ~compared, "unplaced_chain": ~compared * self.chain}

    def _compare_marks(self) -> None:
        for kind, fields in self.roles.contacts.items():
            if fields:
                columns = [self.roles.mark_column(field) for field in fields]
                self.by_field[fields[0]] = marks.compare_contacts(kind, columns, self.ours, self.theirs)
        for field in self.roles.identifiers:
            same, differs = marks.compare_identifiers(self.roles.mark_column(field), self.ours, self.theirs)
            self.by_field[field] = {"same_identifier": same, "other_identifier": differs}
