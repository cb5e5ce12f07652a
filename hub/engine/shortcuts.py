"""Two ways round the input table, for a large input of sites, which depend on no other record.

In a location that has none of its records, sound rows are copied straight into the entity's table.
Elsewhere, a row is dropped if its fingerprint is that of the row which last wrote its record.
Both assume that no key repeats. If one does, the batch starts over without them.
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
from hub.hooks import hooks_for
from hub.records import owned
from hub.statements import database, execute

if TYPE_CHECKING:
    from hub.engine.context import Run

CREATE_FROM_CELLS = 20_000
SKIP_FROM_CELLS = 200_000
"""Reading a location's fingerprints takes about as long as comparing this much input."""


def with_fingerprints(values: pl.DataFrame) -> pl.DataFrame:
    """Another version of Polars may hash differently, which only costs the shortcut."""
    names = sorted(set(values.columns) - {"row", "line"})
    # No cleaned value holds a NUL, so two different rows never join to one text.
    cells = (pl.nth(values.get_column_index(name)).fill_null("\0\1") for name in names)
    joined = pl.concat_str(cells, separator="\0\2")
    return values.with_columns(fingerprint=joined.hash(zlib.crc32(repr(names).encode())).reinterpret(signed=True))


class Shortcuts:
    def __init__(self, run: "Run", table: InputTable) -> None:
        self.run = run
        self.table = table
        self.entity = entity = table.entity
        has_times = any(field.kind == "datetime" for field in entity.fields)
        # Certification reads a domain's input table, unchanged rows too.
        self.fingerprints = not (entity.is_domain or entity.references or has_times)
        self.is_open = self.fingerprints and run.takes_shortcuts
        self.first_id: int | None = None
        self.created = self.skipped = 0
        self._stored: pl.Series | None = None

    def take(self, values: pl.DataFrame, rejected: pl.Series, may_create: bool) -> pl.DataFrame:
        """Give back the rows that still have to go to the input table. `rejected` has row numbers."""
        if not self.fingerprints:
            return values
        is_plain = ~pl.col("row").is_in(rejected.implode())
        for control in {"operation", "new_key"}.intersection(values.columns):
            is_plain &= pl.col(control).is_null()
        values = with_fingerprints(values).with_columns(pl.when(is_plain).then("fingerprint"))
        if not self._stays_open(values):
            return values
        cells = self.table.rows * values.width
        if self._stored is None and self.first_id is None:
            self._look_at_location(cells, may_create)
        if self.first_id is not None and may_create:
            return self._create(values)
        return values if self._stored is None else self._skip(values, self._stored)

    @hashed_joins()
    def finish(self) -> None:
        """Raises StartOver if a row that took a shortcut shares its key with another."""
        if self.skipped and not no_key_repeats(self.table):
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
            has_rules = any(field.required for field in self.entity.declared)
            self.is_open = may_create and not (hooked or has_rules)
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

    def _create(self, values: pl.DataFrame) -> pl.DataFrame:
        is_plain = pl.col("fingerprint").is_not_null()
        sound = values.filter(is_plain).drop("row", "line", "operation", "new_key", strict=False)
        sound = sound.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
        typed = {"fingerprint", "publisher", *(field.name for field in self.entity.columns)}
        attributes = [name for name in sound.columns if name not in typed]
        publisher = pl.col("publisher") if "publisher" in sound.columns else pl.lit(None, pl.String)
        constants = {"location_id": self.run.location.pk, "created_batch_id": self.run.batch.pk}
        records = sound.select(
            *(name for name in sound.columns if name in typed and name != "publisher"),
            *([attributes_as_json(sound, attributes)] if attributes else []),
            publisher=pl.coalesce(publisher, pl.lit(self.run.load.publisher or None, pl.String)),
            **{name: pl.lit(value) for name, value in constants.items()},
        )
        self.run.copier.copy(Identifier(self.entity.table), records)
        self.created += records.height
        return values.filter(~is_plain)
