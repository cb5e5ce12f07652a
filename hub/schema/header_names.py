"""The names that surely mean a field, as a header or as a stored attribute."""

import re
from functools import lru_cache

from hub.schema.entities import NEW_KEY, OPERATION, PUBLISHER, Entity
from hub.schema.fields import ATTRIBUTE, Field, fold

REQUIRED_MARK = " *"
"""Shown after the header of a required field in a template, and part of it once that is saved as CSV."""
GOLDEN_ID, LINKS = "golden_id", "links"
"""The columns that an export of golden records has besides the fields."""
SET_ASIDE = "unconverted"
"""`floor_area (unconverted)` keeps the stored text that `floor_area` could not take when it was declared."""


def targets_of(entity: Entity) -> dict[str, Field]:
    controls = (OPERATION, NEW_KEY, PUBLISHER) if entity.input.keyed_by_publisher else (OPERATION, NEW_KEY)
    return entity.field | {control.name: control for control in controls}


@lru_cache(maxsize=256)
def spellings_of(entity: Entity) -> dict[str, str]:
    """Each folded header that surely means a field, such as `name`, `Site name` and `_opSite.Name`."""
    spellings: dict[str, str] = {}
    for name, field in targets_of(entity).items():
        spellings |= dict.fromkeys(_qualified(entity.name, name), name)
        if field.target and field.column:
            spellings |= dict.fromkeys([*_qualified(field.target, "key"), *_qualified(field.target, "keys")], name)
    spellings |= {fold(name + REQUIRED_MARK): name for name in entity.field}
    return spellings | {fold(name): name for name in targets_of(entity)}


def declared_as(entity: Entity, attribute: str) -> str | None:
    """The declared field that an attribute's name spells, as `Floor Area` does `floor_area`."""
    name = spellings_of(entity).get(fold(attribute))
    return name if name in entity.field and not entity.field[name].column else None


def is_golden_id(target: str) -> bool:
    """In a domain's table without `key`, this column makes each row a steward's edit of that golden record."""
    return target.startswith(ATTRIBUTE) and fold(target.removeprefix(ATTRIBUTE)) == fold(GOLDEN_ID)


def is_links(target: str) -> bool:
    return target.startswith(ATTRIBUTE) and fold(target.removeprefix(ATTRIBUTE)) == LINKS


def is_set_aside(attribute: str, field: Field) -> bool:
    return bool(re.fullmatch(rf"{re.escape(field.name)} \({SET_ASIDE}( [0-9]+)?\)", attribute))


def _qualified(entity: str, field: str) -> list[str]:
    return [fold(f"{prefix}{entity}{dot}{field}") for prefix in ("", "_op") for dot in ("", ".")]
