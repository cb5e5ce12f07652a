"""The keys that have a row in the input table, where the plan may reject, rename, move or delete their records."""

from collections.abc import Callable

import polars as pl

from hub.engine.fast_path.key_filter import KeyFilter
from hub.engine.fast_path.resolver import named_keys
from hub.schema.entities import Entity
from hub.schema.fields import Field


class Doubts:
    """Of one entity. `of_entity` gives those of another, or None if the batch has no rows of it."""

    def __init__(self, entity: Entity, of_entity: Callable[[str], "Doubts | None"]) -> None:
        self.entity, self.of_entity = entity, of_entity
        self.keys = KeyFilter()

    def add(self, values: pl.DataFrame) -> None:
        for name in {"key", "new_key"}.intersection(values.columns):
            self.keys.add(values[name])

    @property
    def references(self) -> list[tuple[Field, KeyFilter]]:
        """Those that could name a key in doubt, each with such keys."""
        targets = ((field, self.of_entity(str(field.target))) for field in self.entity.references)
        return [(field, target.keys) for field, target in targets if target and not target.keys.is_empty]

    def are_named(self, values: pl.DataFrame) -> pl.Series:
        """Which rows refer to a key in doubt."""
        found = pl.repeat(False, values.height, eager=True)
        for field, in_doubt in self.references:
            if field.name in values:
                named = named_keys(field, values[field.name])
                found.scatter(named["row"].filter(in_doubt.may_have(named["key"])), True)
        return found
