"""A table under `[domains]` that has an entity's name masters that entity, and takes its fields."""

from collections.abc import Mapping
from typing import Any

from hub.config.rules import WithRules
from hub.errors import unknown
from hub.schema.entities import Entity
from hub.schema.fields import Field

SURVIVAL = {"survive", "rank"}
"""All that such a table may say about a field."""


def with_entity_fields(sections: Mapping[str, Any], entities: Mapping[str, Entity]) -> dict[str, Any]:
    """The tables under `[domains]`, as written, with the fields of each mastered entity filled in."""

    def completed(name: str, section: dict[str, Any]) -> dict[str, Any]:
        return _filled(section, entities[name], sections) if name in entities else _with_targets(section, sections)

    return {
        name: completed(name, section) if isinstance(section, dict) else section for name, section in sections.items()
    }


def with_entity_rules(sections: Mapping[str, Any], entities: Mapping[str, WithRules]) -> dict[str, Any]:
    """The same tables, in which a mastered entity's own steps and checks come before those of its domain."""

    def completed(section: dict[str, Any], entity: WithRules) -> dict[str, Any]:
        own = entity.model_dump(include=set(WithRules.model_fields), exclude_unset=True)
        return section | {name: own[name] + given for name in own if isinstance(given := section.get(name, []), list)}

    return {
        name: completed(section, entities[name]) if name in entities and isinstance(section, dict) else section
        for name, section in sections.items()
    }


def _with_targets(section: dict[str, Any], domains: Mapping[str, Any]) -> dict[str, Any]:
    """Users may write `entity` or `domain` for any target. From here on, `domain` means that it has golden records."""

    def renamed(field: Any) -> Any:
        named = [key for key in ("entity", "domain") if isinstance(field, dict) and isinstance(field.get(key), str)]
        if len(named) != 1:
            return field
        others = {key: value for key, value in field.items() if key != named[0]}
        return others | {"domain" if field[named[0]] in domains else "entity": field[named[0]]}

    fields = section.get("fields")
    return (
        section | {"fields": {name: renamed(each) for name, each in fields.items()}}
        if isinstance(fields, dict)
        else section
    )


def may_wait(entity: Entity, entities: Mapping[str, Entity]) -> bool:
    """Whether its rows may have to wait for a record in quarantine.

    That holds for a plain entity that refers to a mastered one, directly or through other plain ones.
    """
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
    declaration = {
        "kind": field.kind,
        "required": field.required,
        "many": field.many,
        "values": dict(field.codes),
        "format": field.format,
    }
    return declaration | ({"domain" if field.target in domains else "entity": field.target} if field.target else {})
