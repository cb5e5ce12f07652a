"""What the hub has taken of a feed's rows. It changes only inside a batch's transaction."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier

from hub.config.domains import HUB
from hub.db.statements import Statements, database, planner
from hub.engine.state import Run, hashed_joins
from hub.models import Batch
from hub.records.read import owned
from hub.schema.entities import Entity
from uploads.config.document import with_mappings
from uploads.diff.comparison import DIFFERENCES, Side
from uploads.diff.disk_frames import Shelf
from uploads.diff.fingerprints import halves
from uploads.models import DeliveredRow, FeedRun, FeedState

statements = Statements(__file__)

RECENT_RUNS = 3
BLOCK_ROWS = 100_000


class Baseline:
    def __init__(self, run: Run, entity: Entity) -> None:
        self.run, self.entity = run, entity.input
        self.feed: FeedState = run.load.feed_run.feed
        self._rows = DeliveredRow.objects.of(run.location).filter(feed=self.feed)
        self._applied = self.feed.runs.filter(batch__status__in=Batch.APPLIED).select_related("load").order_by("-batch")

    def catch_up(self) -> None:
        """With the undos since the feed's last applied batch, and with a change of what the feed delivers."""
        last = self._applied.first()
        if last is None:
            return
        if last.entity != self.entity.name or (
            self.entity.keyed_by_publisher and last.load.publisher != self.run.load.publisher
        ):
            self._rows.delete()
            return
        undos = Batch.objects.of(self.run.location).filter(undoes__isnull=False, status__in=Batch.APPLIED)
        for undo in undos.filter(pk__gt=last.batch_id).order_by("pk"):
            undone = undo
            while undone.undoes:
                undone = undone.undoes
            if self._applied.filter(batch=undone, entity=self.entity.name).exists():
                self._sql("follow_undo", undo=undo.pk, undone=undone.pk)

    @contextmanager
    def reading(self, shelf: Shelf) -> Iterator[Side]:
        """The side to compare with. A thread fills it until the block ends, while the caller reads the new file."""
        side = Side("old", shelf)
        # Just after a first run, statistics would have each block sort all the rows that are left.
        with planner(enable_sort=False), ThreadPoolExecutor(max_workers=1, thread_name_prefix="baseline") as thread:
            filled = thread.submit(self._fill, side, psycopg.Cursor(database()))
            yield side
            filled.result()

    def _fill(self, side: Side, cursor: psycopg.Cursor[Any]) -> None:
        query = statements.compose("read_baseline").as_bytes()
        place = {"feed": self.feed.pk, "after": "", "limit": BLOCK_ROWS}
        while block := cursor.execute(query, place, binary=True, prepare=False).fetchone():
            keys = pl.Series([block[0]]).cast(pl.String).str.split("\n").item()
            side.add(keys, halves(block[1]))
            place["after"] = keys[-1]

    def recent_runs(self) -> list[FeedRun]:
        """The last few that were applied and are not undone, newest first."""
        return list(islice(self._standing_runs(), RECENT_RUNS))

    def disown(self) -> int:
        """Mark the removed rows whose record is not this feed's to delete, and count them."""
        configuration = with_mappings(self.run.configuration)
        others = [
            name
            for name, feed in configuration.feeds.items()
            if configuration.entity(feed.entity).input is self.entity and name != self.feed.name
            if not self.entity.keyed_by_publisher or feed.publisher == self.run.load.publisher
        ]
        states = FeedState.objects.of(self.run.location).filter(name__in=others)
        return int(self._sql("disown", others=list(states.values_list("pk", flat=True))).rowcount)

    def move(self) -> None:
        self._sql("move_baseline")

    @hashed_joins()
    def _sql(self, name: str, **values: Any) -> Any:
        is_own = owned(self.run.location, self.entity, "record")
        if self.entity.keyed_by_publisher:
            is_own += SQL(" AND record.publisher = {}").format(self.run.load.publisher or HUB)
        return statements.run(
            name,
            {
                **self.run.values,
                "feed": self.feed.pk,
                "entity": self.entity.name,
                "history": self.entity.history_name,
                **values,
            },
            differences=DIFFERENCES,
            faults=self.run.faults,
            records=Identifier(self.entity.table),
            is_own=is_own,
        )

    def _standing_runs(self) -> Iterator[FeedRun]:
        for run in self._applied.filter(entity=self.entity.name)[:100]:
            batch, stands = run.batch, True
            while undo := batch.undos.filter(status__in=Batch.APPLIED).first():
                batch, stands = undo, not stands
            if stands:
                yield run
