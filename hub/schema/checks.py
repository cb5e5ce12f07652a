"""A check: what a record must hold, across its fields. `hub.schema.values.checks` evaluates it."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import model_validator

from hub.errors import unknown
from hub.schema.declarations import FieldDeclaration, Name, Scalar, Section
from hub.schema.fields import Field

Bound = Annotated[Decimal | date | str, pydantic.Field(union_mode="left_to_right")]
"""A number, a date, or the name of another field."""

FAILED = "failed_validation"
FLAGGED = "flagged"
"""The codes of the messages about a record that is turned away by a check, and one that is stored in spite of it."""

_ORDERED = {"integer": "number", "decimal": "number", "date": "date", "datetime": "date"}


class Requirement(Section):
    """What a check and a `validate` step share."""

    field: str = pydantic.Field(description="The field that is checked.")
    when: dict[str, Scalar | list[Scalar]] = pydantic.Field(
        default={},
        description='Check only the records in which each of these fields has one of these values. "" is empty.',
    )
    required: bool = pydantic.Field(default=False, description="The field must have a value.")
    required_with: str | None = pydantic.Field(
        default=None, description="It must have a value if this other field has one."
    )
    min: Bound | None = pydantic.Field(default=None, description="The lowest number or date allowed, or another field.")
    max: Bound | None = pydantic.Field(
        default=None, description="The highest number or date allowed, or another field."
    )
    not_before: str | None = pydantic.Field(
        default=None, description="Another field, which it may not be before or below."
    )
    not_after: str | None = pydantic.Field(
        default=None, description="Another field, which it may not be after or above."
    )
    differs_from: str | None = pydantic.Field(default=None, description="Another field, which it may not equal.")
    pattern: str | None = pydantic.Field(
        default=None, description="A regular expression that the whole value must match."
    )
    values: list[Scalar] | None = pydantic.Field(default=None, description="The only values allowed.")
    unique: bool | list[str] = pydantic.Field(
        default=False,
        description="No two records may share the value. With a list: no two that also share those fields.",
    )
    message: str | None = pydantic.Field(
        default=None, description="What to tell the sender, in place of Assay's own words."
    )

    @property
    def fields(self) -> list[str]:
        """Every field that it reads, its own first."""
        bounds = (bound for bound in (self.min, self.max) if isinstance(bound, str))
        others = (self.required_with, self.not_before, self.not_after, self.differs_from, *bounds)
        return list(dict.fromkeys([self.field, *filter(None, others), *self.unique_fields, *self.when]))

    @property
    def unique_fields(self) -> list[str]:
        """The fields whose values no two records may share."""
        return [self.field, *([] if self.unique is True else self.unique)] if self.unique else []

    @property
    def conditions(self) -> dict[str, list[Scalar]]:
        return {name: wanted if isinstance(wanted, list) else [wanted] for name, wanted in self.when.items()}

    @property
    def limits(self) -> tuple[Decimal | date | None, Decimal | date | None]:
        """`min` and `max`, where they name no field."""
        low, high = (None if isinstance(bound, str) else bound for bound in (self.min, self.max))
        return low, high

    @property
    def compared_fields(self) -> set[str]:
        """The fields that it compares with a value or a pattern."""
        return {name for name, value in self.constants() if value != ""} | ({self.field} if self.pattern else set())

    def constants(self) -> Iterator[tuple[str, Scalar]]:
        """Each value that it compares a field with, after that field's name."""
        for name, values in (*self.conditions.items(), (self.field, self.values or [])):
            yield from ((name, value) for value in values)

    def verify(self, fields: Mapping[str, Field], has_keys: bool = False) -> None:
        """Raises ValueError if it does not fit these fields.

        `has_keys` says that references are still the keys as sent.
        """
        for name in self.fields:
            if name not in fields:
                raise ValueError(unknown("field", name, fields).message)
        own, (low, high) = fields[self.field], self.limits
        try:
            kind: Any = own.kind if own.kind in _ORDERED else "text"
            FieldDeclaration(kind=kind, min=low, max=high, pattern=self.pattern)
        except pydantic.ValidationError as invalid:
            raise ValueError(invalid.errors()[0]["ctx"]["error"]) from None
        for other in (fields[bound] for bound in (self.min, self.max) if isinstance(bound, str)):
            if own.kind not in _ORDERED or _ORDERED[own.kind] != _ORDERED.get(other.kind):
                raise ValueError(f"{own.name} and {other.name} must both be numbers or both be dates; declare a `kind`")
        for name in self.compared_fields:
            if fields[name].target and not has_keys:
                raise ValueError(f"{name} is a reference, so a check cannot compare it with a value or a pattern")
        for name in self.unique_fields:
            if fields[name].many:
                raise ValueError(f"{name} holds many values, so it cannot be part of `unique`")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        asks = [name for name in Requirement.model_fields if name not in ("field", "when", "message")]
        if all(getattr(self, name) is None or getattr(self, name) is False for name in asks):
            raise ValueError(f"give pattern, or another of {', '.join(name for name in asks if name != 'pattern')}")
        if empty := [name for name, wanted in self.conditions.items() if not wanted]:
            raise ValueError(f"`when` gives {empty[0]} no value, so the check would never apply")
        return self


class Check(Requirement):
    name: Name = pydantic.Field(description="Names the check in messages, in the quality report and in filters.")
    level: Literal["error", "warning"] = pydantic.Field(
        default="error",
        description="An error rejects the row or quarantines the contribution. A warning only flags it.",
    )
