"""The description of one field, which drives its checks, SQL, exports, templates and forms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

DeclarableKind = Literal[
    "text",
    "category",
    "identifier",
    "person_name",
    "organisation",
    "title",
    "address",
    "postcode",
    "email",
    "phone",
    "url",
    "latitude",
    "longitude",
    "country",
    "time_zone",
    "date",
    "datetime",
    "integer",
    "decimal",
    "boolean",
    "code",
    "reference",
]
Kind = DeclarableKind | Literal["key"]

Format = Literal["vat", "iban", "ean", "lei"]

MOST_DEGREES = {"latitude": Decimal(90), "longitude": Decimal(180)}
"""These two kinds are read and stored as decimals within these limits. Only matching tells them from other decimals."""

ATTRIBUTE = "attributes."
"""Prefix that tells an attribute from a field, in chunks, exports and history."""

ITEM_SEPARATOR = "\x1f"
"""Joins the items of a cleaned list. Keys and items never hold control characters."""


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    kind: Kind = "text"
    help: str = ""
    required: bool = False
    many: bool = False
    target: str | None = None
    """The entity that a reference points at."""
    to_domain: bool = False
    """Whether that entity is a domain, so that the reference means a golden record."""
    to_mastered: bool = False
    """Whether that entity is mastered, so that the reference may be sent in a publisher's keys."""
    is_ahead: bool = False
    """Whether a batch writes the target with or after this entity, so that a new target does not exist yet."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """For the kind `code`: each stored code, with its label."""
    min: Decimal | str | None = None
    max: Decimal | str | None = None
    """Inclusive bounds: a number, or an ISO date for dates and times."""
    pattern: str | None = None
    format: Format | None = None
    """For an identifier: which check digits it has."""
    unit: str | None = None
    """The unit of a number. A cell may carry it, as in `120 m²`, and no other."""
    column: str | None = None
    """The typed column that stores it; None for a declared field, kept in `attributes` as canonical text."""
    computed_from: str | None = None
    """Where the input leaves this field out, it is that other field in lower case."""
    is_attribute: bool = False
    """Declared under `attributes`, and so shown there in JSON and to hooks. Other fields stand beside the key."""
    matched_as: Kind | None = None
    """The kind that matching takes it for, where that says more than `kind`: a decimal may be a latitude."""

    @property
    def to_golden_id(self) -> bool:
        """Whether its target goes by a golden id. A mastered record goes by its key."""
        return self.to_domain and not self.to_mastered


def fold(name: str) -> str:
    """Sheet names and headers match without regard to case, spaces, `_` and `-`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def shown_name(name: str, fields: Mapping[str, Field]) -> str:
    """An attribute goes by its own name, unless a typed field has that too."""
    plain = name.removeprefix(ATTRIBUTE)
    return name if plain in fields and fields[plain].column else plain
