"""Two ways round the input table, for a large input of a built-in entity.

In a location that has none of its records, sound rows are copied straight into the entity's table.
Elsewhere, a row is dropped if its fingerprint is that of the row which last wrote its record.
Both assume that no key repeats, and that the batch leaves alone what the rows refer to. If that turns out to be
wrong, the batch starts over without them.
"""

import zlib
from typing import TYPE_CHECKING

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier

from hub.engine import apply
from hub.engine.attributes import attributes_as_json
from hub.engine.check import find_stored, no_key_repeats
from hub.engine.context import StartOver, hashed_joins
from hub.engine.input_table import MAX_KEY_HASHES, InputTable
from hub.engine.resolver import Resolver
from hub.fields import ITEM_SEPARATOR
from hub.hooks import hooks_for
from hub.records import owned
from hub.statements import database, execute

if TYPE_CHECKING:
    from hub.engine.context import Run

CREATE_FROM_CELLS = 20_000
SKIP_FROM_CELLS = 200_000
"""Reading a location's fingerprints takes about as long as comparing this much input."""


def _fingerprints(values: pl.DataFrame, resolved: pl.DataFrame) -> pl.Series:
    """Of the rows and what they refer to. Another Polars may hash differently, which only costs the shortcut."""
    names = sorted(set(values.columns) - {"row", "line"})
    # No cleaned value holds a NUL, so two different rows never join to one text.
    cells = (pl.nth(values.get_column_index(name)).fill_null("\0\1") for name in names)
    joined = values.select(pl.concat_str(cells, separator="\0\2")).to_series()
    hashes = joined.hash(zlib.crc32(repr(names).encode()))
    return (hashes ^ resolved.hash_rows() if resolved.width else hashes).reinterpret(signed=True)


def _as_array(items: pl.Expr) -> pl.Expr:
    escaped = items.str.replace_many(["\\", '"', ITEM_SEPARATOR], ["\\\\", '\\"', '","'])
    return ('{"' + escaped + '"}').name.keep()


class Shortcuts:
    def __init__(self, run: "Run", table: InputTable) -> None:
        self.run = run
        self.table = table
        self.entity = entity = table.entity
        has_times = any(field.kind == "datetime" for field in entity.declared)
        # Certification reads a domain's input table, unchanged rows too.
        self.fingerprints = not (entity.is_domain or has_times)
        self.is_open = self.fingerprints and run.takes_shortcuts
        self.first_id: int | None = None
        self.created = self.skipped = 0
        self._stored: pl.Series | None = None
        self._resolver = Resolver(run, entity)

    def take(self, values: pl.DataFrame, rejected: pl.Series, may_create: bool) -> pl.DataFrame:
        """Give back the rows that still have to go to the input table. `rejected` has row numbers."""
        if not self.fingerprints:
            return values
        is_open, cells = self._stays_open(values), self.table.rows * values.width
        is_worth_it = not self.entity.references or (self.run.takes_shortcuts and cells >= SKIP_FROM_CELLS)
        if not (is_worth_it and (resolution := self._resolver.resolve(values))):
            return values
        resolved, is_sure = resolution
        is_plain = ~pl.col("row").is_in(rejected.implode()) & is_sure
        for control in {"operation", "new_key"}.intersection(values.columns):
            is_plain &= pl.col(control).is_null()
        values = values.with_columns(fingerprint=pl.when(is_plain).then(_fingerprints(values, resolved)))
        if not is_open:
            return values
        if self._stored is None and self.first_id is None:
            self._look_at_location(cells, may_create)
        if self.first_id is not None and may_create:
            return self._create(values, resolved)
        return values if self._stored is None else self._skip(values, self._stored)

    @hashed_joins()
    def finish(self) -> None:
        """Raises StartOver if a row that took a shortcut shares its key with another, or was resolved too soon."""
        if self._resolver.is_outdated or (self.skipped and not no_key_repeats(self.table)):
            raise StartOver
        if self.first_id is not None and self.created:
            stored = find_stored(self.run, self.table, self.entity, "stored", SQL("incoming.key"))
            query = SQL("SELECT count(stored.id) FROM {} AS incoming {}").format(self.table.name, stored)
            if execute(query).fetchone()[0]:
                raise StartOver
            apply.count_created(self.run, self.entity, self.first_id, self.created)

    def _stays_open(self, values: pl.DataFrame) -> bool:
        renames = "new_key" in values.columns and values["new_key"].null_count() < values.height
        hashes = self.table.key_hashes
        if self.is_open and (renames or (hashes and hashes[-1].n_unique() < hashes[-1].len())):
            if self.created or self.skipped:
                raise StartOver
            self.is_open = False
        return self.is_open

    def _look_at_location(self, cells: int, may_create: bool) -> None:
        if cells < CREATE_FROM_CELLS:
            return
        self.run.flush()
        stored = SQL("FROM {} AS stored WHERE {}").format(
            Identifier(self.entity.table), owned(self.run.location, self.entity, "stored")
        )
        # In key order, so that the index answers even where statistics promise an early match in a scan.
        first = SQL("SELECT 1 {} ORDER BY key LIMIT 1").format(stored)
        if execute(first).fetchone() is None:
            hooked = hooks_for(self.entity.name, "create", "before") or hooks_for(self.entity.name, "create", "after")
            self.is_open = may_create and not hooked
            self.first_id = apply.next_id(self.entity) if self.is_open else None
        elif cells >= SKIP_FROM_CELLS:
            packed = SQL(
                "SELECT string_agg(int8send(fingerprint), ''), count(fingerprint)"
                " FROM (SELECT fingerprint {} LIMIT %s) AS some_records"
            ).format(stored)
            [(data, count)] = psycopg.Cursor(database()).execute(packed, [MAX_KEY_HASHES], binary=True)
            self.is_open = count > 0
            if count:
                unpacked = pl.Series([data]).bin.reinterpret(dtype=pl.Array(pl.Int64, count), endianness="big")
                self._stored = unpacked[0].sort()

    def _skip(self, values: pl.DataFrame, stored: pl.Series) -> pl.DataFrame:
        sent = values["fingerprint"]
        nearest = stored.gather(stored.search_sorted(sent.fill_null(0)).clip(upper_bound=stored.len() - 1))
        differing = values.filter(sent.ne_missing(nearest))
        self.skipped += values.height - differing.height
        return differing

    def _create(self, values: pl.DataFrame, resolved: pl.DataFrame) -> pl.DataFrame:
        is_plain = values["fingerprint"].is_not_null()
        for field in self.entity.fields:
            if field.required:
                is_plain &= field.name in values.columns and values[field.name].fill_null("") != ""
        sound = values.with_columns(resolved).filter(is_plain).drop("row", "line", "operation", "new_key", strict=False)
        sound = sound.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
        typed = {field.name: field for field in self.entity.columns if field.name in sound.columns}
        sound = sound.with_columns(
            _as_array(pl.col(name)) for name in typed if typed[name].many and name not in resolved
        )
        attributes = [name for name in sound.columns if name not in {"fingerprint", "publisher", *typed}]
        publisher = pl.col("publisher") if "publisher" in sound.columns else pl.lit(None, pl.String)
        constants = {"location_id": self.run.location.pk, "created_batch_id": self.run.batch.pk}
        records = sound.select(
            "fingerprint",
            *(pl.col(name).alias(str(field.column)) for name, field in typed.items()),
            *([attributes_as_json(sound, attributes)] if attributes else []),
            publisher=pl.coalesce(publisher, pl.lit(self.run.load.publisher or None, pl.String)),
            **{name: pl.lit(value) for name, value in constants.items()},
        )
        self.run.copier.copy(Identifier(self.entity.table), records)
        self.created += records.height
        return values.filter(~is_plain)
