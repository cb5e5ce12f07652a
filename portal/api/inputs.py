"""The base of every query and body. What a caller misspells is refused, never ignored."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django.http import QueryDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from hub.schema.values import MAX_CELL_LENGTH
from portal.api.bodies import ExactJSONParser

MAX_ID = 2**63 - 1

PREVIEW = "Apply nothing, and keep the changes for approval."
STRICT = "Apply nothing if any row is rejected."


class Input(serializers.Serializer[Any]):
    parser: ClassVar[type[ExactJSONParser]] = ExactJSONParser
    default_error_messages = dict.fromkeys(
        ("invalid", "null"), "Give a JSON object, with the call's parameters by name."
    )

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, QueryDict):
            data = {name: self._one_or_many(name, values) for name, values in data.lists()}
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            remedy = f"Choose from: {', '.join(self.fields)}." if self.fields else "This call takes none."
            raise serializers.ValidationError({name: [f"There is no such parameter. {remedy}"] for name in unknown})
        return super().to_internal_value(data)

    def _one_or_many(self, name: str, values: list[Any]) -> Any:
        if isinstance(self.fields.get(name), serializers.ListField):
            return values
        if len(values) > 1:
            raise serializers.ValidationError({name: ["It was given more than once."]})
        return values[0]


class Text(serializers.CharField):
    default_error_messages = {"invalid": "Write it as a string."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": 1000, **options})

    def to_internal_value(self, data: Any) -> str:
        if type(data) is not str:
            self.fail("invalid")
        return super().to_internal_value(data)


class OptionalText(Text):
    """Left out, null and empty are all the same."""

    def __init__(self, **options: Any) -> None:
        super().__init__(default="", allow_blank=True, allow_null=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> str:
        return super().run_validation(data) or ""


class Flag(serializers.BooleanField):
    """In JSON, where true and false have one spelling."""

    default_error_messages = {"invalid": "Write true or false, without quotes."}

    def to_internal_value(self, data: Any) -> bool:
        if type(data) is not bool:
            self.fail("invalid")
        return data


class Id(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_ID, **options)

    def to_internal_value(self, data: Any) -> int:
        return super().to_internal_value(data.decode() if isinstance(data, bytes) else data)


@extend_schema_field({"type": ["string", "number"]})
class Key(Text):
    """Text, or a number exactly as it was written: many systems number their records."""

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data.decode() if isinstance(data, bytes) else data)


@extend_schema_field({"type": ["string", "number", "boolean"]})
class Value(Key):
    """A field's value, as text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_blank=True, max_length=MAX_CELL_LENGTH, **options)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data).lower() if isinstance(data, bool) else data)


class Previewable(Input):
    preview = Flag(default=False, help_text=PREVIEW)


class Run(Previewable):
    strict = Flag(default=False, help_text=STRICT)
