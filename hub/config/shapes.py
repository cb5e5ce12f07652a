"""What the configuration's models say of each place in the document. Forms and error messages are derived from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

Path = Sequence[str | int]
"""The keys, and positions in lists, that lead to a place in the document."""


@dataclass(frozen=True)
class Shape:
    types: tuple[Any, ...]
    """Each type that the value may have."""
    setting: FieldInfo | None = None
    """None for a member of a table or list."""

    @classmethod
    def of(cls, annotation: Any, setting: FieldInfo | None = None) -> "Shape":
        return cls(tuple(_alternatives(annotation)), setting)

    @property
    def description(self) -> str:
        return (self.setting and self.setting.description) or ""

    @property
    def is_required(self) -> bool:
        return bool(self.setting and self.setting.is_required())

    @property
    def default(self) -> Any:
        return None if self.setting is None or self.is_required else self.setting.get_default(call_default_factory=True)

    @property
    def choices(self) -> list[str]:
        return [choice for each in self.types if get_origin(each) is Literal for choice in get_args(each)]

    @property
    def models(self) -> list[type[BaseModel]]:
        return [each for each in self.types if isinstance(each, type) and issubclass(each, BaseModel)]

    @property
    def settings(self) -> dict[str, "Shape"]:
        fields = (field for model in self.models for field in model.model_fields.items())
        return {name: Shape.of(field.annotation, field) for name, field in fields}

    @property
    def item(self) -> "Shape | None":
        """The shape of its items, if it is a list."""
        return next((Shape.of(get_args(each)[0]) for each in self.types if get_origin(each) is list), None)

    @property
    def member(self) -> "Shape | None":
        """The shape of its members, if it is a table whose names the user chooses."""
        return next((Shape.of(get_args(each)[1]) for each in self.types if get_origin(each) is dict), None)

    @property
    def variants(self) -> dict[str, "Shape"]:
        """If it is a step: its shape for each value of `do`."""
        shapes = map(Shape.of, self.models if len(self.models) > 1 else ())
        return {shape.settings["do"].choices[0]: shape for shape in shapes}

    def narrowed(self, value: Any) -> "Shape":
        return self.variants.get(str(value.get("do")), self) if isinstance(value, dict) else self

    def child(self, key: str | int) -> "Shape | None":
        return self.item if isinstance(key, int) else self.settings.get(key) if self.models else self.member


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for part in get_args(annotation) for each in _alternatives(part)]
    return [] if annotation is NoneType else [annotation]


def value_at(document: Any, path: Path) -> Any:
    """None if the document has nothing there."""
    for key in path:
        if isinstance(document, list):
            document = dict(enumerate(document))
        document = document.get(key) if isinstance(document, dict) else None
    return document


def dotted(path: Path) -> str:
    return ".".join(map(str, path))
