"""The parts from which every section of a location's configuration is built."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Annotated, Self

import pydantic
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from hub.schema.fields import MOST_DEGREES, DeclarableKind, Field, Format

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$")]
"""The name of a job, queue, feed, mapping or publisher. It is safe in a URL and a path."""

SqlName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,49}$")]
"""The name of an entity or a domain, which also names a landing table and a view."""

Plural = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]([A-Za-z0-9 _-]{0,48}[A-Za-z0-9])?$")]
"""Also names a sheet, an exported file and a view."""

FieldName = Annotated[str, StringConstraints(pattern=r"^[^\s\x00-\x1f%]([^\x00-\x1f%]*[^\s\x00-\x1f%])?$")]
"""The name of a declared field. It also names a column, where a `%` would break statements with parameters."""

Scalar = str | bool | int | Decimal | date
"""A field's value, as TOML writes it."""

Codes = list[str] | dict[str, str]
"""Codes alone, or each with its label."""


def labelled(codes: Codes) -> dict[str, str]:
    return codes if isinstance(codes, dict) else {code: code for code in codes}


class Section(BaseModel):
    # Building validators on first use keeps them out of every command's start.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class FieldDeclaration(Section):
    kind: DeclarableKind = pydantic.Field(
        default="text", description="Decides how a value is read and checked, and how matching compares it."
    )
    help: str = pydantic.Field(default="", description="Shown beside the field in forms and templates.")
    required: bool = pydantic.Field(default=False, description="A new record must have it, and it cannot be cleared.")
    min: Decimal | date | None = pydantic.Field(default=None, description="The lowest number or earliest date allowed.")
    max: Decimal | date | None = pydantic.Field(default=None, description="The highest number or latest date allowed.")
    pattern: str | None = pydantic.Field(
        default=None, description="A regular expression that the whole value must match."
    )
    format: Format | None = pydantic.Field(
        default=None,
        description="For an identifier with check digits: they are verified, and it is stored without spaces.",
    )
    unit: str | None = pydantic.Field(
        default=None, description="Of a number, such as m² or EUR. A cell may carry it, and no other."
    )
    values: Codes | None = pydantic.Field(default=None, description="The allowed codes, if only this field uses them.")
    list: str | None = pydantic.Field(default=None, description="The code list that has the allowed codes.")
    many: bool = pydantic.Field(default=False, description="It holds several values, separated by semicolons.")
    entity: SqlName | None = pydantic.Field(default=None, description="The entity that a reference points at.")
    domain: SqlName | None = pydantic.Field(default=None, description="The domain that a reference points at.")

    @property
    def target(self) -> str | None:
        return self.entity or self.domain

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind == "reference") != (self.target is not None) or (self.entity and self.domain):
            raise ValueError(
                "a field of the kind `reference`, and no other, names the `entity` or the `domain` that it points at"
            )
        if self.kind == "code" and not (self.values or self.list):
            raise ValueError("a code needs `values`, or the name of a `list`")
        if self.format and self.kind not in ("identifier", "text"):
            raise ValueError("only an identifier has a `format`")
        if self.unit and self.kind not in ("integer", "decimal"):
            raise ValueError("only an integer or a decimal has a `unit`")
        bound_type = {"integer": Decimal, "decimal": Decimal, "date": date, "datetime": date}.get(self.kind)
        bound_type = Decimal if self.kind in MOST_DEGREES else bound_type
        for bound in (self.min, self.max):
            if bound is not None and type(bound) is not bound_type:
                raise ValueError(f"{bound} cannot bound the kind {self.kind}")
        if self.min is not None and self.max is not None and self.min > self.max:  # type: ignore[operator]
            raise ValueError(f"min, {self.min}, is above max, {self.max}, so no value would fit")
        if self.pattern is not None:
            _check_pattern(self.pattern)
        return self

    def describe(self, name: str, lists: Mapping[str, Codes]) -> Field:
        if self.list and self.list not in lists:
            raise ValueError(f"the field '{name}' names the list '{self.list}', which is not under [lists]")
        codes = labelled(lists[self.list] if self.list else self.values or {})
        low, high = (bound.isoformat() if isinstance(bound, date) else bound for bound in (self.min, self.max))
        kind = "code" if codes else "identifier" if self.format else self.kind
        field = Field(name, kind, self.help, self.required, self.many, self.target)
        field = replace(field, codes=codes, min=low, max=high, pattern=self.pattern, unit=self.unit, format=self.format)
        if most := MOST_DEGREES.get(kind):
            low, high = -most if low is None else low, most if high is None else high
            return replace(field, kind="decimal", matched_as=kind, min=low, max=high)
        return field


def _check_pattern(pattern: str) -> None:
    # The pattern will run in Polars, but no Polars query may run before the workers fork. Pydantic has the same regex
    # syntax, so it does the check.
    try:
        SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        raise ValueError(f"'{pattern}' is no valid pattern; look-around and back-references are not allowed") from None
