"""Two shortcuts by which the rows of a large input skip the input table. Domains take neither.

A row is dropped if its fingerprint is that of the row which last wrote its record.
A sound row with a new key is copied straight into the entity's table.
Both assume that no key repeats, and that the batch leaves alone what the rows refer to. If that turns out to be
wrong, the batch starts over without them. Neither is taken unless every rule in force has its counterpart.
"""

import zlib
from collections.abc import Mapping
from functools import cached_property

import polars as pl
import psycopg
from psycopg.sql import SQL, Composed, Identifier

from hub.config.mastered import may_wait
from hub.db.statements import database, execute
from hub.engine import apply, rules
from hub.engine.attributes import attributes_as_json
from hub.engine.check import find_stored, no_key_repeats
from hub.engine.effects import Effects
from hub.engine.fast_path import StartOver, counterparts
from hub.engine.fast_path.resolver import Resolver
from hub.engine.fast_path.seen_values import SeenValues
from hub.engine.fast_path.targets import MAX_TARGETS, Targets
from hub.engine.input_table import MAX_KEY_HASHES, InputTable
from hub.engine.state import Run, hashed_joins
from hub.engine.steps import defaults
from hub.hooks import hooks_for
from hub.records.read import owned
from hub.schema.fields import ITEM_SEPARATOR

CREATE_FROM_CELLS = 20_000
"""From this size of input, new rows are copied straight into a location that has none of these records yet."""
SKIP_FROM_CELLS = 200_000
"""From this size of input, it pays to read the stored records' fingerprints, and both shortcuts are taken."""


def _fingerprints(values: pl.DataFrame, resolved: pl.DataFrame) -> pl.Series:
    """A hash of each row and the ids that it refers to. If a new Polars hashes differently, no row is skipped."""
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
    def __init__(self, run: Run, table: InputTable, tables: Mapping[str, InputTable], are_allowed: bool) -> None:
        self.run = run
        self.table = table
        self.entity = entity = table.entity
        self._rules = rules.in_force(entity)
        # A declared time is not stored as it is sent, and only the times in typed columns are resolved here.
        is_stored_as_sent = not any(field.kind == "datetime" for field in entity.declared)
        # Certification reads a domain's input table, unchanged rows too.
        self.fingerprints = not entity.is_certified and is_stored_as_sent and counterparts.all_have_one(self._rules)
        # A row that refers to a mastered record may have to wait for it, and that is decided in the input table.
        self.fingerprints &= not may_wait(entity, run.configuration.all_entities)
        self.is_open = self.fingerprints and are_allowed
        self._are_allowed = are_allowed
        self.created = self.skipped = 0
        self._first_id = 0
        self._resolver = Resolver(run, entity, tables)
        self._own = Targets(run, entity, tables)
        self._defaults = defaults(run.configuration, entity)
        unique = (entity.field[check.field] for check in entity.checks if check.unique)
        self._seen = {field.name: SeenValues(run, entity, field) for field in unique}

    def take(self, values: pl.DataFrame, rejected: pl.Series, may_create: bool) -> pl.DataFrame:
        """Give back the rows that still have to go to the input table. `rejected` has row numbers."""
        if not self.fingerprints:
            return values
        for name, seen in self._seen.items():
            seen.add(self._as_new(values).get_column(name, default=values["key"].clear(values.height)))
        is_open, cells = self._stays_open(values), self.table.rows * values.width
        is_worth_it = not self.entity.references or (self._are_allowed and cells >= SKIP_FROM_CELLS)
        if not (is_worth_it and (resolution := self._resolver.resolve(values))):
            return values
        resolved = resolution.stored
        is_plain = ~pl.col("row").is_in(rejected.implode()) & resolution.is_sure
        for control in {"operation", "new_key"}.intersection(values.columns):
            is_plain &= pl.col(control).is_null()
        values = values.with_columns(fingerprint=pl.when(is_plain).then(_fingerprints(values, resolved)))
        if not is_open or cells < CREATE_FROM_CELLS or (cells < SKIP_FROM_CELLS and self.table.had_records):
            return values
        as_new, is_unchanged = self._as_new(values), self._unchanged(values["fingerprint"])
        # Where most rows are known, the others are too few to be worth reading the stored keys.
        is_watched = self._is_hooked or self.table.has_erased_keys
        may_create &= not is_watched and 2 * is_unchanged.sum() <= values.height
        verdict = counterparts.judge(self._rules, counterparts.Rows(as_new, resolution, may_create, self._seen))
        taken = is_unchanged & verdict.as_unchanged
        self.skipped += int(taken.sum())
        if may_create and verdict.as_new is not False:
            is_new = self._new(values) & verdict.as_new
            self._create(as_new.with_columns(resolved).filter(is_new), resolved.columns)
            taken |= is_new
        return values.filter(~taken)

    @hashed_joins()
    def finish(self) -> Effects:
        """Raises StartOver if a row that took a shortcut shares its key with another, or was resolved too soon."""
        if self._resolver.is_outdated or (self.skipped and not no_key_repeats(self.table)):
            raise StartOver
        if self.created:
            stored = find_stored(self.run, self.table, self.entity, "stored", SQL("incoming.key"))
            query = SQL("SELECT count(*) FILTER (WHERE created_batch_id = %(batch)s) FROM {} AS incoming {}")
            if execute(query.format(self.table.name, stored), self.run.values).fetchone()[0]:
                raise StartOver
        return apply.created(self.entity, self._first_id, self.created)

    def _as_new(self, values: pl.DataFrame) -> pl.DataFrame:
        """The rows with the defaults that they would get as new records."""
        return values.with_columns(
            (values[name].fill_null(value) if name in values.columns else pl.lit(value)).alias(name)
            for name, value in self._defaults.items()
        )

    def _stays_open(self, values: pl.DataFrame) -> bool:
        renames = "new_key" in values.columns and values["new_key"].null_count() < values.height
        hashes = self.table.key_hashes
        if self.is_open and (renames or (hashes and hashes[-1].n_unique() < hashes[-1].len())):
            if self.created or self.skipped:
                raise StartOver
            self.is_open = False
        return self.is_open

    @cached_property
    def _is_hooked(self) -> bool:
        return bool(hooks_for(self.entity.name, "create", "before") or hooks_for(self.entity.name, "create", "after"))

    def _from_stored(self, query: str) -> Composed:
        self.run.flush()
        own = owned(self.run.location, self.entity, "stored")
        return SQL(query).format(SQL("FROM {} AS stored WHERE {}").format(Identifier(self.entity.table), own))

    @cached_property
    def _stored_fingerprints(self) -> pl.Series:
        packed = self._from_stored(
            "SELECT string_agg(int8send(fingerprint), ''), count(fingerprint)"
            " FROM (SELECT fingerprint {} LIMIT %s) AS some_records"
        )
        [(data, count)] = psycopg.Cursor(database()).execute(packed, [MAX_KEY_HASHES], binary=True)
        if not count:
            return pl.Series(dtype=pl.Int64)
        unpacked: pl.Series = pl.Series([data]).bin.reinterpret(dtype=pl.Array(pl.Int64, count), endianness="big")[0]
        return unpacked.sort()

    def _unchanged(self, sent: pl.Series) -> pl.Series:
        if not self.table.had_records or (stored := self._stored_fingerprints).is_empty():
            return pl.repeat(False, len(sent), eager=True)
        nearest = stored.gather(stored.search_sorted(sent.fill_null(0)).clip(upper_bound=stored.len() - 1))
        return sent.eq_missing(nearest)

    def _new(self, values: pl.DataFrame) -> pl.Series:
        """The sound rows with a key that no record has."""
        is_new = values["fingerprint"].is_not_null()
        if not self.table.had_records:
            return is_new
        return is_new & (len(self._stored_fingerprints) < MAX_TARGETS and self._own.lacks(values["key"]))

    def _create(self, rows: pl.DataFrame, resolved: list[str]) -> None:
        if not self._first_id:
            self.run.flush()
            self._first_id = apply.next_id(self.entity)
        rows = rows.drop("row", "line", "operation", "new_key", strict=False)
        rows = rows.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
        typed = {field.name: field for field in self.entity.columns if field.name in rows.columns}
        rows = rows.with_columns(_as_array(pl.col(name)) for name in typed if typed[name].many and name not in resolved)
        attributes = [name for name in rows.columns if name not in {"fingerprint", "publisher", *typed}]
        publisher = pl.col("publisher") if "publisher" in rows.columns else pl.lit(None, pl.String)
        constants = {"location_id": self.run.location.pk, "created_batch_id": self.run.batch.pk, **self.entity.scope}
        records = rows.select(
            "fingerprint",
            *(pl.col(name).alias(str(field.column)) for name, field in typed.items()),
            *([attributes_as_json(rows, attributes, resolved)] if attributes else []),
            publisher=pl.coalesce(publisher, pl.lit(self.run.load.publisher or None, pl.String)),
            **{name: pl.lit(value) for name, value in constants.items()},
        )
        self.run.copier.copy(Identifier(self.entity.table), records)
        self.created += records.height
