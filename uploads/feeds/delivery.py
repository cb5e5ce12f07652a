"""One delivered file: its table, and the key and fingerprint that each row has for each entity."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from xxhash import xxh3_64_intdigest

from hub.engine.shelf import Shelf
from hub.engine.state import Run
from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import fold
from uploads.config.document import Configuration, EntityMapping, Rule, with_mappings
from uploads.config.feeds import Feed
from uploads.diff.comparison import Side
from uploads.diff.delta import by_id, column_ids
from uploads.diff.disk_frames import Spool
from uploads.diff.fingerprints import fingerprints
from uploads.loading.column_plan import Plan, plan_table
from uploads.loading.map_chunk import row_keys
from uploads.loading.sheets import Assigned, Instructions, Sheets
from uploads.models import StoredFile
from uploads.readers import Chunk

BROKEN = 1
"""The fingerprint of a row that could not be read. No such row is ever accepted, so it always differs."""

LAST_KEYS = 100
"""How many of a file's last keys are remembered, to tell whether the next file was cut off."""


def instructions_for(configuration: Configuration, feed: Feed) -> Instructions:
    """How a feed's file is read: with its key columns, for each entity that its mapping takes from that table."""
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
def open_table(run: Run, feed: Feed, stored: StoredFile) -> Iterator[tuple[Assigned, Path]]:
    """The one table of a file that holds the feed's entity, and the file on disk."""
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
        yield assigned, path
        # Reading on also shows whether the file is whole.
        if other := next(tables, None):
            message = f"'{assigned.table.sheet}' and '{other.table.sheet}' both hold {entity.plural}."
            raise Refused("several_sheets", f"{message} A feed takes one table; put them together.")


def plan_for(entity: Entity, assigned: Assigned, headers: list[str]) -> Plan:
    plan = next(plan for plan in plan_table(headers, assigned.readings) if plan.entity.name == entity.name)
    plan.check()
    return plan


class EntityRows:
    """The keys and fingerprints of one entity that the file holds."""

    def __init__(self, plan: Plan, side: Side, compared: list[str], seed: int, is_own: bool) -> None:
        self.plan, self.side, self.is_own = plan, side, is_own
        self.last_wins = plan.mapping.repeats == "last"
        self.keyless: list[pl.Series] = []
        """The positions of the rows without a usable key."""
        self.last_keys = pl.Series(dtype=pl.String)
        """The keys that the file ends with, each once."""
        self._compared, self._seed = compared, seed

    def keys(self, chunk: Chunk) -> pl.Series:
        return row_keys(self.plan, chunk)

    def add(self, chunk: Chunk, keys: pl.Series, broken: pl.Series, first_row: int) -> None:
        prints = fingerprints(by_id(chunk, self._compared), self._seed)
        if len(broken):
            prints = pl.DataFrame([half.clone().scatter(broken, BROKEN) for half in prints])
        if keys.has_nulls():
            self.keyless.append(keys.is_null().arg_true() + first_row)
        ending = pl.concat([self.last_keys, keys.drop_nulls().tail(100 * LAST_KEYS)])
        self.last_keys = ending.filter(ending.is_last_distinct()).tail(LAST_KEYS)
        if not self.is_own:
            # A site stands on the row of each of its meters. Once is enough, as its rows are later found by key.
            distinct = prints.with_columns(key=keys).unique(keep="last", maintain_order=True)
            keys, prints = distinct["key"], distinct.drop("key")
        self.side.add(keys, prints)


class Delivery:
    """Reads a file once, and keeps its rows on disk. `label` keeps its temporary tables apart from another file's."""

    def __init__(self, run: Run, entity: Entity, assigned: Assigned, shelf: Shelf, label: str = "new") -> None:
        self.entity, self.assigned, self.spool = entity, assigned, Spool(shelf)
        self.headers = assigned.table.headers
        self.entities: dict[str, EntityRows] = {}
        self.rows = 0
        self.unplaced = 0
        """How many rows are so damaged that they could be any row, or hide one."""
        self.ends_broken = False
        self._read(run, shelf, label)

    @property
    def own(self) -> EntityRows:
        return self.entities[self.entity.name]

    def _read(self, run: Run, shelf: Shelf, label: str) -> None:
        table = self.assigned.table
        chunks: Iterator[Chunk] = self.spool.keeping(table.chunks)
        if table.header_line is None:
            # JSON may bring new names late, and a fingerprint must not depend on where a chunk ends.
            for chunk in chunks:
                self.headers = chunk.headers
            chunks = self.spool.chunks()
        if not self.headers:
            return
        plans = _checked_plans(self.headers, self.assigned)
        for number, plan in enumerate(plan_table(table.headers, self.assigned.readings)):
            plan.check()
            is_own = plan.entity.name == self.entity.name
            shape = self._shape(plans[number], plans if is_own else [plans[number]], plans)
            self.entities[plan.entity.name] = EntityRows(plan, Side(f"{label}_{number}", shelf), *shape, is_own)
        for chunk in chunks:
            keys = self.own.keys(chunk)
            broken = self._broken(chunk, keys)
            for rows in self.entities.values():
                rows.add(chunk, keys if rows.is_own else rows.keys(chunk), broken, self.rows)
            self.ends_broken = chunk.cells.height - 1 in broken
            self.rows += chunk.cells.height
            run.progress("reading", self.rows, chunk.share)
        # A file that breaks off within a row has probably lost the rows after it.
        self.unplaced += self.ends_broken

    def _shape(self, keyed: Plan, covered: list[Plan], plans: list[Plan]) -> tuple[list[str], int]:
        """The columns that a fingerprint covers, and a seed that changes it when the columns or the mapping change.

        Baselines store these fingerprints, so the layout must stay as it is.
        """
        origins = [
            origin
            for plan in covered
            for target, origin in plan.origins.items()
            if not (plan is keyed and target == "key")
        ]
        if _has_times(keyed):
            # The same row may give the time zone in which its times are read.
            origins += [plan.origins["time_zone"] for plan in plans if "time_zone" in plan.origins]
        ids = column_ids(self.headers)
        compared = sorted({ids[position] for origin in origins for position in origin.positions})
        shape = [compared, {plan.entity.name: plan.mapping.as_json() for plan in covered}]
        return compared or [""], xxh3_64_intdigest(json.dumps(shape, sort_keys=True).encode())

    def _broken(self, chunk: Chunk, keys: pl.Series) -> pl.Series:
        """The rows that could not be split into their cells, or whose key is an error."""
        faults, origins = chunk.faults, self.own.plan.origins
        if faults.height:
            origin = origins.get("key") or origins[str(self.entity.field["key"].computed_from)]
            has_no_key = keys.is_null().gather(faults["row"])
            in_key = pl.col("column").is_in(list(map(str, origin.positions)))
            faults = faults.filter(pl.col("column").is_null() | (in_key & has_no_key))
            is_one_row = faults["code"].is_in(["short_row", "long_row"]) & keys.is_not_null().gather(faults["row"])
            self.unplaced += faults.filter(~is_one_row)["row"].n_unique()
        return faults["row"].unique().sort()


def _has_times(plan: Plan) -> bool:
    return any(field.kind == "datetime" and field.name in plan.origins for field in plan.entity.fields)


def _checked_plans(headers: list[str], assigned: Assigned) -> list[Plan]:
    plans = plan_table(headers, assigned.readings)
    for plan in plans:
        plan.check()
        for control in ("operation", "new_key", *(["publisher"] if plan.entity.input.keyed_by_publisher else [])):
            if control in plan.origins:
                message = f"A feed's file only lists what there is, and cannot have a column '{control}'."
                raise Refused("control_column", f"{message} Name it under `ignore` in the feed's mapping.")
    return plans
