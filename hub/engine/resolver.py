"""Works out a chunk's references and local times before it reaches the database, so that it can take a shortcut.

It rejects nothing. A row in any doubt goes to the input table, where the rules and their messages are.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl
import psycopg
from psycopg.sql import NULL, Identifier

from hub.engine.context import statements
from hub.entities import Entity
from hub.fields import ITEM_SEPARATOR, Field
from hub.records import owned
from hub.side import side_connection
from hub.statements import database, planner

if TYPE_CHECKING:
    from hub.engine.context import Run

BLOCK_ROWS = 100_000
MAX_TARGETS = 2_000_000
"""Of one entity, in memory. References to the others are left to the database."""

TARGET = {"key": pl.String, "id": pl.Int64, "site": pl.Int64, "zone": pl.Categorical}


def _hashed(keys: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"hash": keys.hash(1), "check": keys.hash(2)})


class Targets:
    """The stored records of one entity, by a 128-bit hash of their keys."""

    def __init__(self, run: "Run", entity: Entity) -> None:
        self.run, self.entity = run, entity
        self.is_used = False

    @property
    def may_change(self) -> bool:
        """Whether the batch has rows that could rename, move, delete or reject one."""
        return self.entity.name in self.run.inputs and self.run.inputs[self.entity.name].copied > 0

    @cached_property
    def _known(self) -> pl.DataFrame:
        self.run.flush()
        # Just after a large load, statistics would have each block sort all the rows that are left.
        with planner(enable_sort=False):
            return pl.concat(islice(self._blocks(), MAX_TARGETS // BLOCK_ROWS)).sort("hash")

    def _blocks(self) -> Iterator[pl.DataFrame]:
        is_site = self.entity.name == "site"
        query = statements.compose(
            "read_targets",
            table=Identifier(self.entity.table),
            owned=owned(self.run.location, self.entity, "target"),
            site=Identifier("id" if is_site else "site_id"),
            zone=Identifier("time_zone") if is_site else NULL,
        )
        place = {"after": "", "limit": BLOCK_ROWS}
        while True:
            [(lines,)] = psycopg.Cursor(database()).execute(query.as_bytes(), place, binary=True, prepare=False)
            records = pl.read_csv(lines, separator="\t", quote_char=None, schema=TARGET)
            yield records.hstack(_hashed(records["key"])).drop("key")
            if records.height < BLOCK_ROWS:
                return
            place["after"] = records["key"][-1]

    def find(self, cells: pl.Series) -> pl.DataFrame:
        """For each cell: its `ids` in order, the `site` that they share and its `zone`. Null unless all are known."""
        items = cells.str.split(ITEM_SEPARATOR).to_frame("key").with_row_index("row").explode("key", empty_as_null=True)
        sought, known = _hashed(items["key"]), self._known
        at = known["hash"].search_sorted(sought["hash"])
        nearest = known.select(pl.all().gather(at.set(at == known.height, None)))
        is_found = (nearest["hash"] == sought["hash"]) & (nearest["check"] == sought["check"])
        self.is_used |= bool(is_found.any())
        found = nearest.select(pl.when(is_found).then(pl.col("id", "site", "zone")), row=items["row"])
        if found.height == len(cells):
            return found.select("site", "zone", ids=pl.col("id").cast(pl.String))
        id, site = pl.col("id"), pl.col("site")
        lists = found.sort("row", "id").group_by("row", maintain_order=True)
        return lists.agg(id.cast(pl.String), pl.first("zone"), site=site.min(), last_site=site.max()).select(
            "zone", site=pl.when(site == pl.col("last_site")).then(site), ids=id.list.join(",", ignore_nulls=False)
        )


class Resolver:
    def __init__(self, run: "Run", entity: Entity) -> None:
        self.run, self.entity = run, entity
        entities = run.configuration.all_entities
        self._targets = {field.name: Targets(run, entities[str(field.target)]) for field in entity.references}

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
        site = found["site"]["site"] if "site" in found else unknown
        zones = unknown.cast(pl.String)
        if times := [field.name for field in sent if field.kind == "datetime"]:
            if "site" in found:
                zones = found["site"]["zone"].cast(pl.String).fill_null(self.run.configuration.location.time_zone)
                zones = zones.set(site.is_null(), None)
            stored |= {name: _instants(values[name], zones) for name in times}
        is_sure = pl.repeat(True, values.height, eager=True)
        for name, column in stored.items():
            is_sure &= column.is_not_null() | (values[name].fill_null("") == "")
        if self.entity.in_order and set(self.entity.in_order) <= stored.keys():
            first, second = (stored[name] for name in self.entity.in_order)
            is_sure &= (first <= second).fill_null(True)
        if self.entity.name == "event" and "sources" in found:
            is_sure &= stored["sources"].is_null() | (found["sources"]["site"] == site).fill_null(False)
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
