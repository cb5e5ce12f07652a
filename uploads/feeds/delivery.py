"""One delivered file: its table, and each row's record key and fingerprint."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl
from xxhash import xxh3_64_intdigest

from hub.engine.state import Run
from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import fold
from uploads.config.document import Configuration, EntityMapping, Rule, with_mappings
from uploads.config.feeds import Feed
from uploads.diff.comparison import Side
from uploads.diff.delta import by_id, column_ids
from uploads.diff.disk_frames import Shelf, Spool
from uploads.diff.fingerprints import fingerprints
from uploads.loading.column_plan import Plan, plan_table
from uploads.loading.map_chunk import row_keys
from uploads.loading.sheets import Assigned, Instructions, Sheets
from uploads.models import StoredFile
from uploads.readers import Chunk

BROKEN = 1
"""The fingerprint of a row that could not be read. No such row is ever accepted, so it always differs."""


def instructions_for(configuration: Configuration, feed: Feed) -> Instructions:
    """The feed's key columns, and what its mapping reads from the same table."""
    entity = configuration.entity(feed.entity)
    mapping = configuration.mapping(feed.mapping) if feed.mapping else {}
    own = mapping.get(entity.name) or EntityMapping()
    # An e-mail address is a user's key in lower case, as in an upload.
    if [*map(fold, feed.key)] != [entity.field["key"].computed_from]:
        stated = next((rule for name, rule in own.rules.items() if fold(name) == "key"), Rule())
        others = {name: rule for name, rule in own.fields.items() if fold(name) != "key"}
        own = own.model_copy(update={"fields": others | {"key": Rule(column=feed.key, convert=stated.convert)}})
    beside = {name: other for name, other in mapping.items() if other.sheet == own.sheet} | {entity.name: own}
    return Instructions(entity.name if len(beside) == 1 else None, beside)


@contextmanager
def open_table(run: Run, feed: Feed, stored: StoredFile) -> Iterator[Assigned]:
    """The one table of a file that holds the feed's entity."""
    configuration = with_mappings(run.configuration)
    entity = configuration.entity(feed.entity)
    with stored.on_disk() as path:
        sheets = Sheets(run.location, configuration, path, stored.name, instructions_for(configuration, feed))
        tables = (assigned for assigned in sheets if entity in dict(assigned.readings))
        if (assigned := next(tables, None)) is None:
            sheets.check()
            raise Refused("nothing_recognised", f"'{stored.name}' holds no {entity.plural}.")
        if assigned.earlier_parts:
            raise Refused(
                "not_a_full_file",
                f"'{stored.name}' is an error workbook, and a feed would delete every record that it lacks. "
                "Load it as an upload, or correct those rows where the feed's file is made.",
            )
        yield assigned
        # Reading on also shows whether the file is whole.
        if other := next(tables, None):
            message = f"'{assigned.table.sheet}' and '{other.table.sheet}' both hold {entity.plural}."
            raise Refused("several_sheets", f"{message} A feed takes one table; put them together.")


def plan_for(entity: Entity, assigned: Assigned, headers: list[str]) -> Plan:
    plan = next(plan for plan in plan_table(headers, assigned.readings) if plan.entity is entity)
    plan.check()
    return plan


@dataclass
class Delivery:
    """Reads the new file once, onto the shelf."""

    entity: Entity
    assigned: Assigned
    side: Side
    spool: Spool
    headers: list[str] = field(default_factory=list)
    keyless: list[pl.Series] = field(default_factory=list)
    """The positions of the rows without a usable key."""
    unplaced: int = 0
    """How many rows are so damaged that they may be, or hide, any row."""

    @classmethod
    def read(cls, run: Run, entity: Entity, assigned: Assigned, shelf: Shelf) -> "Delivery":
        delivery = cls(entity, assigned, Side("new", shelf), Spool(shelf), assigned.table.headers)
        delivery._read(run)
        return delivery

    def keys(self, chunk: Chunk) -> pl.Series:
        return row_keys(self.plan, chunk)

    def _read(self, run: Run) -> None:
        table = self.assigned.table
        chunks: Iterator[Chunk] = self.spool.keeping(table.chunks)
        if table.header_line is None:
            # JSON may bring new names late, and a fingerprint must not depend on where a chunk ends.
            for chunk in chunks:
                self.headers = chunk.headers
            chunks = self.spool.chunks()
        if not self.headers:
            return
        self.plan = plan_for(self.entity, self.assigned, table.headers)
        compared, seed = self._shape()
        ends_broken = False
        for chunk in chunks:
            keys, prints = self.keys(chunk), fingerprints(by_id(chunk, compared), seed)
            if keys.has_nulls():
                self.keyless.append(keys.is_null().arg_true() + self.side.rows)
            broken = self._broken(chunk, keys)
            if len(broken):
                prints = pl.DataFrame([half.clone().scatter(broken, BROKEN) for half in prints])
            ends_broken = chunk.cells.height - 1 in broken
            self.side.add(keys, prints)
            run.progress("reading", self.side.rows, chunk.share)
        # A file that breaks off within a row has probably lost the rows after it.
        self.unplaced += ends_broken

    def _shape(self) -> tuple[list[str], int]:
        """The columns that are compared, and a seed by which every row differs once they or the mapping do."""
        plans = plan_table(self.headers, self.assigned.readings)
        for plan in plans:
            plan.check()
            for control in ("operation", "new_key", *(["publisher"] if plan.entity.input.keyed_by_publisher else [])):
                if control in plan.origins:
                    message = f"A feed's file only lists what there is, and cannot have a column '{control}'."
                    raise Refused("control_column", f"{message} Name it under `ignore` in the feed's mapping.")
        read = {
            position
            for plan in plans
            for target, origin in plan.origins.items()
            for position in origin.positions
            if (plan.entity, target) != (self.entity, "key")
        }
        ids = column_ids(self.headers)
        compared = sorted(ids[position] for position in read)
        shape = [compared, {plan.entity.name: plan.mapping.as_json() for plan in plans}]
        return compared or [""], xxh3_64_intdigest(json.dumps(shape, sort_keys=True).encode())

    def _broken(self, chunk: Chunk, keys: pl.Series) -> pl.Series:
        """The rows that could not be split into their cells, or whose key is an error."""
        faults = chunk.faults
        if faults.height:
            origin = self.plan.origins.get("key") or self.plan.origins[str(self.entity.field["key"].computed_from)]
            has_no_key = keys.is_null().gather(faults["row"])
            in_key = pl.col("column").is_in(list(map(str, origin.positions)))
            faults = faults.filter(pl.col("column").is_null() | (in_key & has_no_key))
            is_one_row = faults["code"].is_in(["short_row", "long_row"]) & keys.is_not_null().gather(faults["row"])
            self.unplaced += faults.filter(~is_one_row)["row"].n_unique()
        return faults["row"].unique().sort()
