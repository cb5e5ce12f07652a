"""The data-quality steps of an entity or a domain. `hub.engine.steps` has what they do to a value."""

from typing import Annotated, Literal

import pydantic

from hub.schema.checks import Requirement
from hub.schema.declarations import Scalar, Section


class FieldStep(Section):
    field: str = pydantic.Field(description="The field that the step changes.")

    @property
    def fields(self) -> list[str]:
        """Every field that the step names."""
        return [self.field]


class Case(FieldStep):
    do: Literal["case"]
    to: Literal["upper", "lower", "title"] = pydantic.Field(description="The letter case that the value gets.")


class Standardise(FieldStep):
    """Treats a field as one of another kind. Fields of these kinds need no step."""

    do: Literal["standardise"]
    like: Literal["phone", "email", "postcode", "country"] = pydantic.Field(
        description="The value is written as a field of this kind is written."
    )


class Default(FieldStep):
    do: Literal["default"]
    value: Scalar = pydantic.Field(description="What the field gets if it would be empty.")


class Lookup(FieldStep):
    do: Literal["lookup"]
    table: dict[str, str] = pydantic.Field(description="Each value, in any letter case, with what replaces it.")
    by: str | None = pydantic.Field(
        default=None, description="The field whose value is looked up, if not the one written."
    )

    @property
    def fields(self) -> list[str]:
        return [self.field, self.by or self.field]


class Python(Section):
    do: Literal["python"]
    name: str = pydantic.Field(description="A function that the operator registered in the setting ASSAY_STEPS.")

    @property
    def fields(self) -> list[str]:
        return []


class Validate(Requirement):
    do: Literal["validate"]


Step = Annotated[Case | Standardise | Default | Lookup | Python | Validate, pydantic.Field(discriminator="do")]
