"""Works out a chunk's references and local times before it reaches the database, so that it can take a shortcut.

It rejects nothing. A row in any doubt goes to the input table, where the rules and their messages are.
"""

from collections.abc import Mapping

import polars as pl

from hub.db.side_connection import side_connection
from hub.db.statements import Statements
from hub.engine.fast_path.targets import Targets
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


class Resolver:
    def __init__(self, run: Run, entity: Entity, tables: Mapping[str, InputTable]) -> None:
        self.run, self.entity = run, entity
        entities = run.configuration.all_entities
        self._targets = {field.name: Targets(run, entities[str(field.target)], tables) for field in entity.references}

    @property
    def is_outdated(self) -> bool:
        return any(targets.is_used and targets.may_change for targets in self._targets.values())

    def resolve(self, values: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series] | None:
        """The stored form of each reference and time, by field, and which rows are beyond doubt."""
        sent = [field for field in self.entity.columns if field.name in values.columns]
        references = [field for field in sent if field.target]
        if any(self._targets[field.name].may_change for field in references):
            return None
        found = {field.name: self._targets[field.name].find(values[field.name]) for field in references}
        stored = {field.name: _stored_ids(field, found[field.name]["ids"]) for field in references}
        unknown = pl.repeat(None, values.height, dtype=pl.Int64, eager=True)
        of_site = found.get(self.entity.belongs_to or "")
        site = unknown if of_site is None else of_site["site"]
        zones = unknown.cast(pl.String)
        if times := [field.name for field in sent if field.kind == "datetime"]:
            if of_site is not None:
                zones = of_site["zone"].cast(pl.String).fill_null(self.run.configuration.location.time_zone)
                zones = zones.set(site.is_null(), None)
            stored |= {name: _instants(values[name], zones) for name in times}
        is_sure = pl.repeat(True, values.height, eager=True)
        for name, column in stored.items():
            is_sure &= column.is_not_null() | (values[name].fill_null("") == "")
        if self.entity.in_order and set(self.entity.in_order) <= stored.keys():
            first, second = (stored[name] for name in self.entity.in_order)
            is_sure &= (first <= second).fill_null(True)
        if (listed := self.entity.at_same_site) in found:
            is_sure &= stored[listed].is_null() | (found[listed]["site"] == site).fill_null(False)
        return pl.DataFrame(stored), is_sure


def _stored_ids(field: Field, ids: pl.Series) -> pl.Series:
    return "{" + ids + "}" if field.many else ids


def _instants(cells: pl.Series, zones: pl.Series) -> pl.Series:
    """Null near a change of the clocks. The database gives the offsets, so that only its zone rules count."""
    clock = cells.str.strip_suffix("Z").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    is_utc = cells.str.ends_with("Z")
    days = pl.DataFrame({"zone": zones, "day": clock.dt.date().cast(pl.Int32)})
    asked = days.filter(~is_utc).drop_nulls().unique()
    lists = {name: asked[name].cast(pl.String).str.join(",").item() for name in asked.columns}
    [(offsets,)] = side_connection().execute(statements.compose("steady_offsets").as_bytes(), lists)
    known = asked.with_columns(offset=pl.Series(offsets, dtype=pl.Int64))
    seconds = days.join(known, on=asked.columns, how="left", maintain_order="left")["offset"].set(is_utc, 0)
    return (clock - (seconds * 1_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
