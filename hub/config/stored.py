"""Loads a stored configuration, which an earlier version of Assay may have accepted under looser rules."""

from functools import cache
from typing import Any, TypeVar

import pydantic
from pydantic_core import SchemaValidator

from hub.errors import WrongState

Model = TypeVar("Model", bound=pydantic.BaseModel)

_CONSTRAINTS = {"pattern", "min_length", "max_length", "ge", "gt", "le", "lt", "multiple_of"}


class UnusableConfiguration(WrongState):
    """A stored version that no release could have written, such as one that was edited in the database."""


def load_stored(model: type[Model], document: dict[str, Any]) -> Model:
    """Constraints and after-validators hold for new documents only, and unknown settings are ignored."""
    try:
        return model.model_validate(document)
    except pydantic.ValidationError:
        loaded: Model = _lenient_validator(model).validate_python(document)
        return loaded


@cache
def _lenient_validator(model: type[pydantic.BaseModel]) -> SchemaValidator:
    return SchemaValidator(_without_checks(model.__pydantic_core_schema__))


def _without_checks(schema: Any) -> Any:
    """A copy of pydantic's core schema that still converts each value to its type."""
    if isinstance(schema, list | tuple):
        return type(schema)(map(_without_checks, schema))
    if not isinstance(schema, dict):
        return schema
    kind = schema.get("type")
    if not isinstance(kind, str):  # A table of fields or choices, whose keys are names.
        return {name: _without_checks(part) for name, part in schema.items()}
    copy = {name: _without_checks(part) for name, part in schema.items() if name not in _CONSTRAINTS}
    reference = {"ref": copy["ref"]} if "ref" in copy else {}
    if kind == "function-after":
        return copy["schema"] | reference
    if kind == "model":
        # For a schema of the type "model", pydantic would reuse the class's own, strict validator.
        def construct(parts: tuple[dict[str, Any], None, set[str]]) -> Any:
            values, _, given = parts
            return schema["cls"].model_construct(given, **values)

        function = {"type": "no-info", "function": construct}
        return {"type": "function-after", "function": function, "schema": copy["schema"]} | reference
    return copy
