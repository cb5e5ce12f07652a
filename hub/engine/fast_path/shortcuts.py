"""Two shortcuts by which the rows of a large input skip the input table.

A row is skipped if its fingerprint is that of the row which last wrote its record. A sound row with a new key is
copied straight into the entity's table. Neither happens unless every rule in force has its counterpart.

A key that has a row in the input table is *in doubt*: the plan may reject, rename, move or delete its record. Every
other row with that key, and every row that refers to it, has to be in the input table too. So the rows that took a
shortcut are kept on disk, and those that a later row puts in doubt are taken back at the end.
"""

from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache, cached_property, partial

import polars as pl
from psycopg.sql import SQL

from hub.batches.report import FIRST_LINKS
from hub.config.domains import HUB
from hub.config.mastered import may_wait
from hub.db.statements import execute
from hub.engine import rules
from hub.engine.effects import Effects
from hub.engine.fast_path import counterparts
from hub.engine.fast_path.doubts import Doubts
from hub.engine.fast_path.fingerprints import are_among, fingerprints, stored_fingerprints
from hub.engine.fast_path.key_filter import KeyFilter
from hub.engine.fast_path.new_records import NewRecords
from hub.engine.fast_path.resolver import Resolved, Resolver
from hub.engine.fast_path.seen_values import SeenValues
from hub.engine.fast_path.taken_rows import TakenRows
from hub.engine.fast_path.targets import MAX_TARGETS, Targets
from hub.engine.input_rows import copy_to_input
from hub.engine.input_table import PART_SHIFT, InputTable
from hub.engine.shelf import Pile, Shelf
from hub.engine.state import Run
from hub.engine.steps import defaults
from hub.hooks import hooks_for
from hub.models import Request

FINGERPRINT_FROM_CELLS = 1_000
"""A smaller input leaves its records without fingerprints, which would cost it more than they could later save."""
CREATE_FROM_CELLS = 20_000
"""From this size of input, new rows are copied straight into a location that has none of these records yet."""
SKIP_FROM_CELLS = 200_000
"""From this size of input, it pays to read the stored records' fingerprints, and both shortcuts are taken."""
GATHERED_ROWS = 5_000


def _needs_every_row(run: Run, table: InputTable) -> bool:
    """A contribution may bear on a reference, even if it is unchanged."""
    entity = table.entity
    if not entity.is_certified:
        return False
    if entity.is_mastered:
        return True  # A new record takes the key of its first contribution, so these need ids in the file's order.
    referring = [
        field
        for each in run.configuration.all_entities.values()
        for field in each.fields
        if field.target == entity.name
    ]
    if any(field.target for field in entity.fields) or any(field.is_ahead for field in referring):
        return True
    return table.had_records and bool(referring)


class Shortcuts:
    """Sends each cleaned row of one entity on its road. `of_batch` has these for all of the batch's entities."""

    def __init__(self, run: Run, table: InputTable, of_batch: Mapping[str, "Shortcuts"], shelf: Shelf) -> None:
        self.run, self.table, self.of_batch = run, table, of_batch
        self.entity = entity = table.entity
        self._rules = rules.in_force(entity)
        self._are_possible = (
            not _needs_every_row(run, table)
            # A declared time is not stored as it is sent, and only the times in typed columns are resolved here.
            and not any(field.kind == "datetime" for field in entity.declared)
            # A row that refers to a mastered record may have to wait for it, and that is decided in the input table.
            and not may_wait(entity, run.configuration.all_entities)
            and counterparts.all_have_one(self._rules)
        )
        self._created, self._waiting, self._for_plan = KeyFilter(), Pile(shelf), Pile(shelf)
        self._waits = self._is_all_read = self._resolved_early = False
        self._cells = 0
        self._stored: Future[pl.Series] | None = None
        self._resolver, self._new = Resolver(run, entity), NewRecords(run, entity)
        self._own = cache(partial(Targets, run, entity))
        self.doubts = Doubts(entity, lambda name: of_batch[name].doubts if name in of_batch else None)
        self._taken = TakenRows(shelf, self.doubts, self._new, self._to_plan)
        self._defaults = defaults(run.configuration, entity)
        unique = (entity.field[check.field] for check in entity.checks if check.unique)
        self._seen = {field.name: SeenValues(run, entity, field) for field in unique}

    def expect(self, cells: int) -> None:
        """Call it before cleaning a chunk, so that PostgreSQL can look up the stored fingerprints meanwhile."""
        if self._are_possible and cells >= SKIP_FROM_CELLS:
            self._ask_for_fingerprints()

    def take(self, values: pl.DataFrame, rejected: pl.Series) -> None:
        """`values` is in the order of its rows, and `rejected` has row numbers."""
        if not self._are_possible:
            self._to_plan(values)
            return
        self._cells += values.height * values.width
        is_plain = values["row"] >= 0
        if len(rejected):
            is_plain.scatter(values["row"].search_sorted(rejected), False)
        for control in {"operation", "new_key"}.intersection(values.columns):
            is_plain &= values[control].is_null()
        if self.entity.is_certified:
            # The report lists the links of the first rows, which it finds in the input table.
            is_plain &= values["row"] % (1 << PART_SHIFT) >= FIRST_LINKS
            # A steward's edit is no ordinary contribution.
            is_plain &= values["publisher"].ne_missing(HUB)
        if not is_plain.all():
            others, values = values.filter(~is_plain), values.filter(is_plain)
            self._note_unique(others)
            self._gather_for_plan(others)
        self._waiting.add(values)
        # What the batch does to the records that these rows name is known only at its end.
        self._waits |= any(field.target in self.of_batch for field in self.entity.references if field.name in values)
        if not self._waits and self._is_large:
            self._sort_out_waiting()

    def finish(self) -> Effects:
        """Call it once the whole input is read, and after finishing the entities that this one refers to."""
        self._send_gathered()
        self._waits, self._is_all_read = False, True
        if self._resolved_early and self.doubts.references:
            # These fingerprints cover ids and time zones that the batch may change.
            self.run.flush()
            execute(SQL("UPDATE {} SET fingerprint = NULL WHERE fingerprint IS NOT NULL").format(self.table.name))
        self._resolver = Resolver(self.run, self.entity)
        if self.entity.hierarchies and self._waiting.rows and self._is_large:
            self._resolver.expect((rows["key"].sort() for rows in self._waiting.columns("key")), self._new.draw_ids)
        self._sort_out_waiting()
        self._new.send()
        self._send_gathered()
        repeats = self._taken.settle(self._resolver.parent)
        self.run.flush()
        self.table.created = self._taken.created if self._new.count else None
        self.table.created_or_dropped = self._new.count + repeats
        return self._new.effects() + Effects.counted(self.entity.name, repeats=repeats)

    @property
    def _is_large(self) -> bool:
        """A few sites count as many if their meters are many, as those could not take a shortcut without them."""
        is_plain_start = not (self.table.had_records or self.entity.references)
        return self._cells >= (CREATE_FROM_CELLS if is_plain_start else SKIP_FROM_CELLS) or any(
            field.target == self.entity.name and not field.is_ahead and other._is_large
            for other in self.of_batch.values()
            for field in other.entity.references
        )

    def _gather_for_plan(self, values: pl.DataFrame) -> None:
        """A few rows cost about as much to send as thousands, so those of several chunks go together."""
        self._for_plan.add(values)
        if self._for_plan.rows >= GATHERED_ROWS:
            self._send_gathered()

    def _send_gathered(self) -> None:
        if self._for_plan.rows:
            self._to_plan(pl.concat(self._for_plan.drain(), how="diagonal", rechunk=True))

    def _to_plan(self, values: pl.DataFrame) -> None:
        # Doubts bear on the rows that took a shortcut, and on those that still may.
        may_matter = not self._is_all_read or self._is_large
        if values.height and may_matter and (self._are_possible or not self.entity.is_certified):
            self.doubts.add(values)
        copy_to_input(self.run, self.table, values)

    def _sort_out_waiting(self) -> None:
        for values in self._waiting.drain():
            is_cheap = self._cells >= FINGERPRINT_FROM_CELLS and not self.entity.references
            is_worth_it = not self._waits and (self._is_large or is_cheap)
            resolution = self._resolver.resolve(values) if is_worth_it else None
            if resolution and not self._is_all_read:
                # Where most references are unknown, their targets are probably on a later sheet.
                self._waits = 2 * resolution.is_sure.sum() < values.height
                self._resolved_early |= not self._waits
            if self._waits:
                self._waiting.add(values)
            else:
                self._sort_out(values, resolution)

    def _sort_out(self, values: pl.DataFrame, resolution: Resolved | None) -> None:
        self._note_unique(values)
        if resolution is None:
            self._to_plan(values)
            return
        is_sure = resolution.is_sure & ~self.doubts.are_named(values)
        values = values.with_columns(fingerprint=pl.when(is_sure).then(fingerprints(values, resolution.stored)))
        if not self._is_large:
            self._to_plan(values)
            return
        if self.entity.is_certified:
            is_sure &= ~values["publisher"].is_in(self._told_publishers)
        is_unchanged = are_among(values["fingerprint"], self._stored_fingerprints)
        # Where most rows are known, the others are too few to be worth reading the stored keys.
        may_create = self._may_create(values["row"][0] >> PART_SHIFT) and 2 * is_unchanged.sum() <= values.height
        as_new = self._as_new(values)
        verdict = counterparts.judge(self._rules, counterparts.Rows(as_new, resolution, may_create, self._seen))
        is_taken = is_sure & is_unchanged & verdict.as_unchanged
        self._taken.skipped.add(values.filter(is_taken))
        if may_create and verdict.as_new is not False:
            keys = values["key"]
            is_new = is_sure & verdict.as_new & self._lack_records(values)
            is_taken |= is_new
            is_again = is_new & (self._created.may_have(keys) | ~keys.is_first_distinct())
            is_new &= ~is_again
            new = as_new.with_columns(resolution.stored).filter(is_new)
            self._new.create(new, resolution.stored.columns, self._resolver.drawn_ids(new["key"]))
            self._created.add(new["key"])
            self._taken.created.add(values.filter(is_new) if self._defaults or resolution.stored.width else new)
            self._taken.again.add(values.filter(is_again))
        self._gather_for_plan(values.filter(~is_taken))

    def _note_unique(self, values: pl.DataFrame) -> None:
        for name, seen in self._seen.items():
            seen.add(self._as_new(values).get_column(name, default=values["key"].clear(values.height)))

    def _as_new(self, values: pl.DataFrame) -> pl.DataFrame:
        """The rows with the defaults that they would get as new records."""
        return values.with_columns(
            (values[name].fill_null(value) if name in values.columns else pl.lit(value)).alias(name)
            for name, value in self._defaults.items()
        )

    def _may_create(self, part: int) -> bool:
        """Hooks have to see a new record. A deleted one may come back with its id, and an erased one has to wait."""
        table = self.table
        if self.entity.is_certified and self.run.objections:
            return False  # The plan rejects the rows that were objected to.
        is_hooked = any(hooks_for(self.entity.name, "create", moment) for moment in ("before", "after"))
        return not (is_hooked or table.has_erased_keys or table.returning or table.only.get(part) == "update")

    @cached_property
    def _told_publishers(self) -> list[str]:
        """Those whose echo of a request is still awaited. Any of their rows may be that answer, even if unchanged."""
        self.run.flush()
        told = Request.objects.of(self.run.location).filter(domain=self.entity.name, told__isnull=False)
        return list(told.values_list("publisher", flat=True).distinct())

    def _ask_for_fingerprints(self) -> None:
        if self.table.had_records and not self._stored:
            self._stored = stored_fingerprints(self.run, self.entity)

    @property
    def _stored_fingerprints(self) -> pl.Series:
        self._ask_for_fingerprints()
        return self._stored.result() if self._stored else pl.Series(dtype=pl.Int64)

    def _lack_records(self, values: pl.DataFrame) -> pl.Series | bool:
        if not self.table.had_records:
            return True
        if len(self._stored_fingerprints) >= MAX_TARGETS:
            return False
        keys = values["key"]
        if not self.entity.keyed_by_publisher:
            return self._own().lacks(keys)
        # A chunk nearly always has one publisher. The rows of any other go through the plan.
        publisher = values["publisher"][0]
        return (values["publisher"] == publisher) & self._own(publisher).lacks(keys)
