"""An entity's section of the configuration, and the checks that concern all entities together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pydantic

from hub.config.rules import WithRules
from hub.errors import unknown
from hub.models import OwnRecord
from hub.schema.declarations import Codes, FieldDeclaration, FieldName, Plural, labelled
from hub.schema.entities import BUILT_IN, KEY, Entity, naming_fields
from hub.schema.fields import Field, fold
from hub.schema.plurals import plural_of, with_s

LISTED_FIELDS = 5
FILTERED_FIELDS = 3
OTHER_VIEWS = ("loads", "batches", "messages", "links", "history", "quarantine")

_BUILT_IN = {entity.name: entity for entity in BUILT_IN}


class EntitySettings(WithRules):
    plural: Plural | None = pydantic.Field(
        default=None, description="Names its list, sheet and file. Default: the English plural."
    )
    fields: dict[FieldName, FieldDeclaration] = pydantic.Field(
        default={}, description="What each record has, besides its key."
    )
    attributes: dict[FieldName, FieldDeclaration] = pydantic.Field(
        default={}, description="Further columns that are checked as fields are."
    )


def describe_entities(sections: Mapping[str, EntitySettings], lists: Mapping[str, Codes]) -> list[Entity]:
    """The built-in entities and then the location's own, each with what the location declares."""
    entities = []
    for name in dict.fromkeys([*_BUILT_IN, *sections]):
        section = sections.get(name) or EntitySettings()
        entity = _built_in(name, section, lists) if name in _BUILT_IN else _own(name, section, lists)
        attributes = (
            replace(each.describe(name, lists), is_attribute=True) for name, each in section.attributes.items()
        )
        entities.append(replace(entity, fields=(*entity.fields, *attributes)))
    return entities


def _built_in(name: str, section: EntitySettings, lists: Mapping[str, Codes]) -> Entity:
    if section.fields or section.plural:
        raise ValueError(f"'{name}' is built in; add fields to it under [entities.{name}.attributes]")
    fields = (
        replace(field, codes=labelled(lists[field.name])) if field.name == "energy_type" else field
        for field in _BUILT_IN[name].fields
    )
    return replace(_BUILT_IN[name], fields=tuple(fields))


def _own(name: str, section: EntitySettings, lists: Mapping[str, Codes]) -> Entity:
    if not section.fields:
        raise ValueError(
            f"'{name}' is none of {', '.join(_BUILT_IN)}. To define an entity of your own, "
            f"give it at least one field under [entities.{name}.fields]"
        )
    fields = [declaration.describe(field, lists) for field, declaration in section.fields.items()]
    filters = [field.name for field in fields if field.target or field.kind in ("code", "category", "country")]
    return Entity(
        name,
        section.plural or plural_of(name),
        OwnRecord,
        (KEY, *fields),
        scope_column="entity",
        named_by=naming_fields(fields),
        listed=tuple(field.name for field in fields[:LISTED_FIELDS]),
        filtered=tuple(filters[:FILTERED_FIELDS]),
    )


def with_distinct_names(entities: Sequence[Entity], stated: Collection[str]) -> list[Entity]:
    """Change any default plural that clashes with another entity's name.

    `stated` names those with a plural of their own.
    """
    taken = {fold(name): entity for entity in entities for name in (entity.name, with_s(entity.name))}
    entities = [
        entity
        if entity.name in stated or taken.get(fold(entity.plural), entity) is entity
        else replace(entity, plural=with_s(entity.name))
        for entity in entities
    ]
    owners: dict[str, Entity] = {}
    for entity in entities:
        for name in (entity.name, entity.plural):
            if owners.setdefault(fold(name), entity) is not entity:
                raise ValueError(f"'{name}' is already the name or the plural of another entity; choose another")
        if not entity.is_certified and (entity.view in OTHER_VIEWS or entity.view.startswith(("golden_", "landing_"))):
            raise ValueError(f"'{entity.view}' names a view in SQL already; give {entity.name} another `plural`")
    return entities


def with_known_targets(entities: Sequence[Entity]) -> list[Entity]:
    """Check what each reference points at, and mark those that point at a domain."""
    named = {entity.name: entity for entity in entities}

    def checked(entity: Entity, field: Field) -> Field:
        if field.target is None:
            return field
        if field.target not in named:
            raise ValueError(f"{entity.name}.{field.name}: {unknown('entity or domain', field.target, named).message}")
        target = named[field.target]
        to_domain = target.is_certified or (target.is_mastered and entity.is_certified)
        return replace(field, to_domain=to_domain, to_mastered=target.is_mastered)

    return [replace(entity, fields=tuple(checked(entity, field) for field in entity.fields)) for entity in entities]


def in_processing_order(entities: Sequence[Entity]) -> dict[str, Entity]:
    """Sort the entities so that each comes after those that it refers to.

    They may refer to each other in a circle, as a site does to its manager and a user to sites. One reference of the
    circle is then left out of the order: one that is declared and optional, by preference a domain's.
    """
    waiting, ordered = list(entities), dict[str, Entity]()

    def ahead(entity: Entity) -> list[Field]:
        return [field for field in entity.fields if field.target not in (None, entity.name, *ordered)]

    def is_in_circle(entity: Entity) -> bool:
        """Whether every entity that it depends on also depends on it, directly or through others."""
        return all(entity in reached(other) for other in reached(entity))

    def reached(start: Entity) -> list[Entity]:
        found = [start]
        for entity in found:
            targets = {field.target for field in ahead(entity)}
            found += [other for other in waiting if other.name in targets and other not in found]
        return found

    def can_wait(entity: Entity, field: Field) -> bool:
        is_looked_up = field.to_domain or field.to_mastered
        return not (field.column or field.required) and (entity.input.is_certified or not is_looked_up)

    while waiting:
        first = next((entity for entity in waiting if not ahead(entity)), None)
        if first is None:
            circle = list(filter(is_in_circle, waiting))
            able = [entity for entity in circle if all(can_wait(entity, field) for field in ahead(entity))]
            first = min(able, key=lambda entity: not entity.input.is_certified, default=None)
        if first is None:
            names = ", ".join(entity.name for entity in circle)
            raise ValueError(f"{names} each need another of them first; make one of their references optional")
        waiting.remove(first)
        fields = (replace(field, is_ahead=field.target not in (None, *ordered)) for field in first.fields)
        ordered[first.name] = replace(first, fields=tuple(fields))
    return ordered
