"""A table under `[domains]` that has an entity's name masters that entity, and takes its fields."""

from collections.abc import Mapping
from typing import Any

from hub.errors import unknown
from hub.schema.entities import Entity
from hub.schema.fields import Field

SURVIVAL = {"survive", "rank"}
"""All that such a table may say about a field."""


def with_entity_fields(sections: Mapping[str, Any], entities: Mapping[str, Entity]) -> dict[str, Any]:
    """The tables under `[domains]`, as written, with the fields of each mastered entity filled in."""
    return {
        name: _filled(section, entities[name], sections) if name in entities and isinstance(section, dict) else section
        for name, section in sections.items()
    }


def may_wait(entity: Entity, entities: Mapping[str, Entity]) -> bool:
    """Whether it is a plain entity that refers to a mastered one, itself or through other plain ones."""
    reached = [entity]
    for each in reached:
        if not each.input.is_certified:
            targets = (entities[field.target] for field in each.fields if field.target)
            reached += [target for target in targets if target not in reached]
    return not entity.input.is_certified and any(each.is_mastered for each in reached)


def _filled(section: dict[str, Any], entity: Entity, domains: Mapping[str, Any]) -> dict[str, Any]:
    given, fields = section.get("fields", {}), {field.name: field for field in entity.fields[1:]}
    if not isinstance(given, dict):
        return section
    if "plural" in section:
        raise ValueError(f"{entity.name} has the plural of its entity; leave `plural` out here")
    for name, settings in given.items():
        if name not in fields:
            problem = unknown("field", name, fields).message
            raise ValueError(f"{entity.name}: {problem} Declare a new one under [entities.{entity.name}.attributes].")
        if not isinstance(settings, dict) or settings.keys() - SURVIVAL:
            raise ValueError(f"{entity.name}.{name} is the entity's field; here it takes only `rank` and `survive`")
    return section | {"fields": {name: _declared(each, domains) | given.get(name, {}) for name, each in fields.items()}}


def _declared(field: Field, domains: Mapping[str, Any]) -> dict[str, Any]:
    declaration = {"kind": field.kind, "required": field.required, "many": field.many, "values": dict(field.codes)}
    return declaration | ({"domain" if field.target in domains else "entity": field.target} if field.target else {})
