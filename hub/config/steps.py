"""The data-quality steps that a domain can configure. `hub.golden.certification.quality` runs them."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

import pydantic
from pydantic import model_validator

from hub.schema.declarations import Section

Scalar = str | bool | int | Decimal | date


class FieldStep(Section):
    field: str

    @property
    def fields(self) -> list[str]:
        """Every field that the step names."""
        return [self.field]


class Case(FieldStep):
    do: Literal["case"]
    to: Literal["upper", "lower", "title"]


class Standardise(FieldStep):
    """Treats a field as one of another kind. Fields of these kinds need no step."""

    do: Literal["standardise"]
    like: Literal["phone", "email", "postcode", "country"]


class Default(FieldStep):
    do: Literal["default"]
    value: Scalar


class Lookup(FieldStep):
    do: Literal["lookup"]
    table: dict[str, str]
    by: str | None = None
    """The field whose value is looked up, if not the one that is written."""

    @property
    def fields(self) -> list[str]:
        return [self.field, self.by or self.field]


class Python(Section):
    do: Literal["python"]
    name: str
    """As the operator registered it in the setting ASSAY_STEPS."""

    @property
    def fields(self) -> list[str]:
        return []


class Validate(FieldStep):
    do: Literal["validate"]
    pattern: str | None = None
    min: Decimal | date | None = None
    max: Decimal | date | None = None
    values: list[str] | None = None
    required_with: str | None = None
    not_before: str | None = None
    not_after: str | None = None
    differs_from: str | None = None
    message: str | None = None

    @property
    def fields(self) -> list[str]:
        others = (self.required_with, self.not_before, self.not_after, self.differs_from)
        return [self.field, *filter(None, others)]

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.model_fields_set <= {"do", "field", "message"}:
            raise ValueError("give pattern, min, max, values, required_with, not_before, not_after or differs_from")
        return self


Step = Annotated[Case | Standardise | Default | Lookup | Python | Validate, pydantic.Field(discriminator="do")]
