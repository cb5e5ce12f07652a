"""A domain's section of the configuration."""

from collections.abc import Mapping

from hub.declarations import Codes, FieldDeclaration, FieldName, Section
from hub.entities import Entity


class Domain(Section):
    fields: dict[FieldName, FieldDeclaration]


def describe_domains(domains: Mapping[str, Domain], lists: Mapping[str, Codes]) -> list[Entity]:
    """Each domain as an entity, after those that it refers to."""
    if domains:
        raise ValueError("domains are not available yet")
    return []
