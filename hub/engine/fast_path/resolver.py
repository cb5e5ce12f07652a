"""Works out a chunk's references and local times before it reaches the database, so that it can take a shortcut.

It rejects nothing. A row in any doubt goes to the input table, where the rules and their messages are.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from hub.engine.fast_path.targets import Targets
from hub.engine.state import Run
from hub.engine.zone_offsets import instants
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR, Field
from hub.schema.values.lists import split_lists


@dataclass(frozen=True)
class Resolved:
    stored: pl.DataFrame
    """The stored form of each reference and time, by field."""
    sites: dict[str, pl.Series]
    """For each reference, the site that all its targets are at."""
    is_sure: pl.Series
    """The rows in which each of them could be worked out."""


class Resolver:
    def __init__(self, run: Run, entity: Entity) -> None:
        self.run, self.entity = run, entity
        entities = run.configuration.all_entities
        self._targets = {field.name: Targets(run, entities[str(field.target)]) for field in entity.references}
        self.parent: Field | None = None
        """The entity's reference to itself, once its new records have their ids."""

    def expect(self, keys: Iterable[pl.Series], draw_ids: Callable[[int], pl.Series]) -> None:
        """In a hierarchy, give ids to these new records, so that a child can be copied before its parent."""
        if len(own := self.entity.hierarchies) == 1 and not own[0].many:
            self.parent = own[0]
            self._targets[self.parent.name].expect(keys, draw_ids)

    def drawn_ids(self, keys: pl.Series) -> pl.Series | None:
        ids = self._targets[self.parent.name].ids(keys) if self.parent else None
        return None if ids is None or ids.has_nulls() else ids

    def resolve(self, values: pl.DataFrame) -> Resolved | None:
        """None if only SQL can look up the keys that the rows refer to."""
        sent = [
            field for field in self.entity.fields if field.name in values.columns and (field.column or field.target)
        ]
        references = [field for field in sent if field.target]
        if any(field.to_domain or (field.is_ahead and field != self.parent) for field in references):
            return None
        found = {
            field.name: self._targets[field.name].find(named_keys(field, values[field.name])) for field in references
        }
        stored = {field.name: _stored_ids(field, found[field.name]["ids"]) for field in references}
        unknown = pl.repeat(None, values.height, dtype=pl.Int64, eager=True)
        of_site = found.get(self.entity.belongs_to or "")
        site = unknown if of_site is None else of_site["site"]
        zones = unknown.cast(pl.String)
        if times := [field.name for field in sent if field.kind == "datetime"]:
            if of_site is not None:
                zones = of_site["zone"].cast(pl.String).fill_null(self.run.configuration.location.time_zone)
                zones = zones.set(site.is_null(), None)
            stored |= {name: instants(values[name], zones) for name in times}
        is_sure = pl.repeat(True, values.height, eager=True)
        for name, column in stored.items():
            is_sure &= column.is_not_null() | (values[name].fill_null("") == "")
        return Resolved(pl.DataFrame(stored), {name: targets["site"] for name, targets in found.items()}, is_sure)


def named_keys(field: Field, cells: pl.Series) -> pl.DataFrame:
    """Each `key` in these cells, with its `row`. An empty cell has one row, too."""
    if not field.many:
        return cells.to_frame("key").with_row_index("row")
    lists = cells.str.split(ITEM_SEPARATOR) if field.column else split_lists(cells)
    return lists.to_frame("key").with_row_index("row").explode("key", empty_as_null=True)


def _stored_ids(field: Field, ids: pl.Series) -> pl.Series:
    if not field.column:
        return f'{{"{field.target}":[' + ids + "]}"
    return "{" + ids + "}" if field.many else ids
