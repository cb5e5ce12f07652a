"""A place in the configuration that has a form, such as one field, or a list of such places."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from hub.config.document import DEFAULT, configuration_class
from hub.config.editing import written
from hub.config.mastered import SURVIVAL
from hub.config.shapes import Shape, dotted, value_at
from hub.errors import NotFound
from hub.schema.entities import BUILT_IN, Entity
from portal.admin.tags import label
from uploads.config.document import Configuration

_BUILT_IN = [entity.name for entity in BUILT_IN]
_WORDS = {
    "lists": "code lists",
    "rules": "matching rules",
    "files": "file names",
    "codes": "own codes",
}
_SINGULARS = {"entities": "entity", "codes": "table of codes"}


@dataclass(frozen=True)
class Place:
    configuration: Configuration
    document: dict[str, Any]
    path: tuple[str | int, ...]
    shape: Shape
    parent: "Place | None" = None

    @classmethod
    def at(cls, configuration: Configuration, document: dict[str, Any], keys: list[str]) -> "Place":
        place = cls(configuration, document, (), Shape.of(configuration_class()))
        for key in keys:
            known = place.member_keys if place.is_collection else list(place.parts)
            found = next((each for each in known if str(each) == key), None)
            if found is None:
                raise NotFound("unknown_setting", f"The configuration has no {dotted(keys)}. It may have been removed.")
            place = place.child(found)
        return place

    def child(self, key: str | int) -> "Place":
        shape, path = self.shape.child(key), (*self.path, key)
        assert shape is not None
        return replace(self, path=path, shape=shape.narrowed(value_at(self.document, path)), parent=self)

    @cached_property
    def value(self) -> Any:
        """Its value in the document. A mapping's short form `key = "Ref"` is given as the table that it stands for."""
        value = value_at(self.document, self.path)
        return {"column": value} if self.shape.models and isinstance(value, str | list | int) else value

    @property
    def is_collection(self) -> bool:
        """Whether each of its members has a form."""
        inner = self.shape.member or self.shape.item
        return bool(inner and not self.shape.models and (inner.models or inner.member))

    @property
    def entity(self) -> Entity | None:
        """The entity whose fields its settings refer to."""
        position = {"entities": 1, "domains": 1, "mappings": 2}.get(str(self.path[0]), len(self.path))
        return self.configuration.all_entities.get(str(self.path[position])) if position < len(self.path) else None

    @property
    def is_mastered_fields(self) -> bool:
        """Whether it is the fields of a mastered entity.

        Those come from the entity, so none is added or removed here.
        """
        return self.path[::2] == ("domains", "fields") and bool(self.entity and self.entity.is_mastered)

    @cached_property
    def _applicable(self) -> dict[str, "Place"]:
        names = list(self.shape.settings)
        left_out = {"do"}
        if len(self.path) == 2 and self.entity:
            if self.path[0] == "entities":
                left_out |= {"plural", "fields"} if self.built_in_fields else {"attributes"}
            elif self.entity.is_mastered:
                left_out.add("plural")
        elif "kind" in names:
            left_out.add("domain")  # `entity` can name a domain too.
        if self.is_mastered_fields:
            left_out |= set(names) - SURVIVAL
        if self.path == ("jobs", DEFAULT):
            left_out |= {"entities", "queue"}
        left_out -= set(self.value or ()) - {"do"} if self.shape.models else set()
        return {name: self.child(name) for name in names if name not in left_out}

    @property
    def parts(self) -> dict[str, "Place"]:
        """What it holds that has forms of its own. Fields come first."""
        parts = {name: each for name, each in self._applicable.items() if each.is_collection or each.shape.models}
        return dict(sorted(parts.items(), key=lambda part: part[0] in ("steps", "checks", "rules")))

    @property
    def collections(self) -> list["Place"]:
        return [part for part in self.parts.values() if part.is_collection]

    @property
    def is_removable(self) -> bool:
        is_member = bool(self.parent and self.parent.is_collection and not self.is_collection)
        return is_member and self.value is not None and not self.built_in_fields

    @property
    def built_in_fields(self) -> list[str]:
        return next((list(entity.field) for entity in BUILT_IN if self.path == ("entities", entity.name)), [])

    @property
    def settings(self) -> dict[str, "Place"]:
        """What its own form sets. The required come first."""
        own = ((name, each) for name, each in self._applicable.items() if not (each.is_collection or each.shape.models))
        return dict(sorted(own, key=lambda each: (each[0] != "name", not each[1].shape.is_required)))

    @property
    def member_keys(self) -> list[str | int]:
        """The keys of its members, including those that exist without being in the document."""
        if self.shape.item:
            return list(range(len(self.value or ())))
        implied = {"entities": _BUILT_IN, "jobs": [DEFAULT], "lists": ["energy_type"]}.get(dotted(self.path), [])
        if self.is_mastered_fields and self.entity:
            implied = [field.name for field in self.entity.fields[1:]]
        return list(dict.fromkeys([*implied, *(self.value or ())]))

    @property
    def members(self) -> list["Place"]:
        """The places of its members. In place of a mapping, its table for each entity is listed."""
        children = map(self.child, self.member_keys)
        return [member for child in children for member in (child.members if child.is_collection else [child])]

    @property
    def owner(self) -> "Place":
        """The page that lists it."""
        assert self.parent is not None
        return self.parent.owner if self.parent.is_collection else self.parent

    @property
    def query(self) -> str:
        return urlencode({"at": self.path}, doseq=True)

    @property
    def noun(self) -> str:
        """What one of its members is called."""
        key = str(self.path[0] if self.path[0] == "mappings" and len(self.path) < 3 else self.path[-1])
        return _SINGULARS.get(key) or _WORDS.get(key, key).removesuffix("s").replace("_", " ")

    @property
    def name(self) -> str:
        if self.parent is None:
            return "Set up"
        key = self.path[-1]
        if not self.parent.is_collection:
            return label(_WORDS.get(str(key), str(key)))
        if isinstance(key, int):
            return self.value["name"] if self.parent.path[-1] == "checks" else f"{label(self.parent.noun)} {key + 1}"
        return f"{self.path[1]}: {key}" if self.path[0] == "mappings" and len(self.path) == 3 else key

    @property
    def title(self) -> str:
        noun = label(self.parent.noun) if self.parent and self.parent.is_collection else ""
        return f"{noun}: {self.name}" if noun and not self.name.startswith(f"{noun} ") else self.name

    @property
    def summary(self) -> str:
        """What is set, in a line."""
        if self.shape.models:
            return " · ".join(self._words())
        return ", ".join(map(str, self.value or ())) or "Adds to the built-in list"

    def _words(self) -> Iterator[str]:
        table = self.value or {}
        if self.built_in_fields:
            yield "built in"
        if self.path[0] in ("entities", "domains") and len(self.path) == 2 and self.entity and self.entity.is_mastered:
            yield "mastered"
        if self.path == ("jobs", DEFAULT):
            yield "every entity that is in no other queue"
        if "kind" in self.settings and "kind" not in table:
            yield "code" if table.keys() & {"values", "list"} else "text"
        for name, value in table.items():
            words = _WORDS.get(name, name).replace("_", " ")
            if name in self.parts and (part := self.parts[name]).is_collection:
                yield f"{len(value)} {part.noun if len(value) == 1 else words}"
            elif name in ("kind", "do"):
                yield str(value).replace("_", " ")
            elif value is True:
                yield words
            elif name not in ("name", "help", "message") or "do" in table:
                yield f"{words}: {_plain(value)}"


def _plain(value: Any) -> str:
    if isinstance(value, list | dict):
        return ", ".join(map(_plain, value))
    return "no" if value is False else value if isinstance(value, str) else written(value)
