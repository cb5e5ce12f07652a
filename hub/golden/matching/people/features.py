"""What the learned model compares: a domain's fields, each in the family that its kind belongs to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from hub.golden.matching.normalise import loosely
from hub.schema.fields import Kind

Family = Literal[
    "name", "organisation", "address", "postcode", "email", "phone", "identifier", "date", "text", "category"
]

_FAMILIES: dict[Kind, Family] = {
    "person_name": "name",
    "organisation": "organisation",
    "address": "address",
    "postcode": "postcode",
    "email": "email",
    "phone": "phone",
    "identifier": "identifier",
    "date": "date",
    "datetime": "date",
    "text": "text",
    "title": "text",
    "url": "text",
}

CROSSED: tuple[Family, ...] = ("name", "address", "phone", "email")
"""Two fields of such a family are often filled in the other way round."""
CODES: tuple[Family, ...] = ("postcode", "phone", "identifier", "date", "category")


@dataclass(frozen=True)
class Feature:
    column: str
    field: str
    family: Family
    seed: int
    """The seed of its hashes. Features that may be swapped have the same seed, and so share blocking keys."""

    @property
    def is_surname(self) -> bool:
        return self.family == "name" and bool(re.search("sur|last|family|achter|nach", self.field, re.IGNORECASE))


def features_of(kinds: Mapping[str, Kind]) -> list[Feature]:
    """One for each field, and two for a lone person name: its first and its last word."""
    fields = [field for field in sorted(kinds) for _ in range(2 if field == _lone_name(kinds) else 1)]
    families: list[Family] = [_FAMILIES.get(kinds[field], "category") for field in fields]
    return [
        Feature(f"feature {place}", field, family, families.index(family) if family in CROSSED else place)
        for place, (field, family) in enumerate(zip(fields, families, strict=True))
    ]


def extract(values: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    loose = values.select(
        loosely(pl.nth(place), kinds[field]).alias(field) for place, field in enumerate(values.columns)
    )
    columns = []
    for field in sorted(kinds):
        if field == _lone_name(kinds):
            # Chinese and Korean names have no space after the family name.
            name = loose[field].str.replace(r"^([\p{Han}\p{Hangul}])(\S+)$", "${1} ${2}")
            columns += [name.str.extract(r"^(\S+) "), name.str.extract(r"(\S+)$")]
        else:
            columns.append(loose[field])
    return pl.DataFrame({feature.column: column for feature, column in zip(features_of(kinds), columns, strict=True)})


def _lone_name(kinds: Mapping[str, Kind]) -> str | None:
    names = [field for field, kind in kinds.items() if kind == "person_name"]
    return names[0] if len(names) == 1 else None
