"""Shows a reference as a link with its target's name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from hub.config.domains import HUB
from hub.models import GoldenRecord, Location
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.values.lists import items_of

MOST_SHOWN = 50
"""The most items of one list that are shown."""


def keys_in(field: Field, value: Any) -> list[str]:
    """The keys or golden ids in a reference's value."""
    keys = value if isinstance(value, list) else items_of(value) if field.many else [value]
    return [str(key).removeprefix(f"{HUB}:") if field.to_golden_id else key for key in keys]


class TargetNames:
    """The names of the records that one page refers to."""

    def __init__(self, location: Location, readable: Mapping[str, Entity]) -> None:
        self.location, self.readable = location, readable
        self._names: dict[str, dict[str, str | None]] = defaultdict(dict)

    def load(self, cells: Iterable[tuple[Any, Field | None]]) -> None:
        """Fetch the names for these cells, with one query for each entity.

        A list calls this for all its rows at once.
        """
        sought: dict[str, set[str]] = defaultdict(set)
        for value, field in cells:
            if value and field and field.target:
                keys = keys_in(field, value)[:MOST_SHOWN]
                sought[field.target].update(key for key in keys if key not in self._names[field.target])
        for target, keys_of_target in sought.items():
            self._names[target] |= dict.fromkeys(keys_of_target)
            if keys_of_target and target in self.readable:
                self._names[target] |= self._find(self.readable[target], keys_of_target)

    def of(self, field: Field, value: Any) -> list[tuple[str, str | None]]:
        """Each key with its record's name. That is None if there is no such record, or the account may not read it."""
        self.load([(value, field)])
        return [(key, self._names[str(field.target)][key]) for key in keys_in(field, value)[:MOST_SHOWN]]

    def _find(self, entity: Entity, keys: set[str]) -> dict[str, str | None]:
        if not entity.is_certified:
            records = entity.records(self.location).filter(key__in=keys)
            return {each.key: entity.title_of(each.attributes | vars(each)) or each.key for each in records}
        ids = [key for key in keys if key.isascii() and key.isdecimal()]
        goldens = GoldenRecord.objects.of(self.location).filter(domain=entity.name, pk__in=ids)
        return {str(each.pk): entity.title_of(each.values) or f"Golden record {each.pk}" for each in goldens}
