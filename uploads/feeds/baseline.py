"""The baseline: the fingerprints of a feed's rows as they were last applied. It changes only inside a batch."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import polars as pl
import psycopg
from django.db.models import QuerySet
from psycopg.sql import SQL, Composable, Identifier

from hub.config.domains import HUB
from hub.db.statements import Statements, database, execute, planner
from hub.engine.shelf import Shelf
from hub.engine.state import Run, hashed_joins
from hub.records.read import owned
from hub.schema.entities import Entity
from uploads.diff.comparison import DIFFERENCES, Side, compare, fetch
from uploads.diff.fingerprints import halves
from uploads.feeds.past import Past
from uploads.models import DeliveredRow

statements = Statements(__file__)

BLOCK_ROWS = 100_000


class Baseline:
    """The baseline of one entity: the feed's own, or a further one in its rows (`beside`), such as each meter's
    site.
    """

    def __init__(self, run: Run, past: Past, entity: Entity, is_own: bool) -> None:
        self.run, self.past, self.entity = run, past, entity.input
        self.beside = "" if is_own else entity.name
        self.label = str(list(run.configuration.all_entities).index(entity.name))
        self.differences = Identifier(f"feed_differences_{self.label}") if self.beside else DIFFERENCES
        """The temporary table of the keys that are new, updated or removed."""

    @property
    def rows(self) -> QuerySet[DeliveredRow]:
        return DeliveredRow.objects.of(self.run.location).filter(feed=self.past.feed, beside=self.beside)

    def catch_up(self) -> None:
        """Follow the undos since the feed's last applied batch, and forget rows that were of another kind."""
        last = self.past.applied.first()
        if last is None:
            return
        is_other_publisher = self.entity.keyed_by_publisher and last.load.publisher != self.run.load.publisher
        if last.entity != self.past.entity_name or is_other_publisher:
            self.rows.delete()
            return
        for undo, undone in self.past.undos.items():
            if undo > last.batch.pk:
                self.sql("follow_undo", undo=undo, undone=undone)

    def move(self) -> None:
        """Store the fingerprints of the rows that were applied."""
        # ON CONFLICT doubles the time of a first run, which does without it. Ordering by key makes this use the index.
        has_rows = self.rows.order_by("key").values_list("key").first() is not None
        self.sql("move_baseline", {"on_conflict": statements.compose("replace_delivered") if has_rows else SQL("")})

    def outdate(self) -> None:
        """Make every row differ from the next file's, so that it is loaded again."""
        self.rows.exclude(high=None).update(high=0, low=0)

    @contextmanager
    def reading(self, shelf: Shelf) -> Iterator[Side]:
        """The baseline as the old side of a comparison. A thread reads it while the caller reads the new file."""
        side = Side(f"old_{self.label}", shelf)
        # Right after a first run the statistics are stale, and each block would sort all the rows that are left.
        with planner(enable_sort=False), ThreadPoolExecutor(max_workers=1, thread_name_prefix="baseline") as thread:
            filled = thread.submit(self._fill, side, psycopg.Cursor(database()))
            yield side
            filled.result()

    def read(self, shelf: Shelf) -> Side:
        with self.reading(shelf) as side:
            return side

    def _fill(self, side: Side, cursor: psycopg.Cursor[Any]) -> None:
        query = statements.compose("read_baseline").as_bytes()
        place = {"feed": self.past.feed.pk, "beside": self.beside, "after": "", "limit": BLOCK_ROWS}
        while block := cursor.execute(query, place, binary=True, prepare=False).fetchone():
            keys = pl.Series([block[0]]).cast(pl.String).str.split("\n").item()
            side.add(keys, halves(block[1]))
            place["after"] = keys[-1]

    def compare(self, old: Side, new: Side, last_wins: bool) -> None:
        """Fill `differences`. The feed's own entity must come last, because it keeps the table's usual name."""
        compare(old, new, last_wins)
        if self.beside:
            execute(SQL("ALTER TABLE {} RENAME TO {}").format(DIFFERENCES, self.differences))

    def keys(self, *statuses: str) -> Iterator[pl.Series]:
        """The differing keys with one of these statuses, in order and some at a time."""
        query = SQL("SELECT key FROM {} WHERE status = ANY ({}) ORDER BY key")
        return fetch(query.format(self.differences, list(statuses)))

    @hashed_joins()
    def sql(self, name: str, parts: dict[str, Composable] | None = None, /, **values: Any) -> Any:
        """Run a statement of this package. `is_own` there picks the entity's records, under the alias `record`."""
        is_own, sender = owned(self.run.location, self.entity, "record"), None
        if self.entity.keyed_by_publisher:
            is_own, sender = is_own + SQL(" AND record.publisher = %(sender)s"), self.run.load.publisher or HUB
        given = {"feed": self.past.feed.pk, "beside": self.beside, "sender": sender}
        given |= {"entity": self.entity.name, "history": self.entity.history_name}
        return statements.run(
            name,
            {**self.run.values, **given, **values},
            differences=self.differences,
            faults=self.run.faults,
            records=Identifier(self.entity.table),
            is_own=is_own,
            **(parts or {}),
        )
