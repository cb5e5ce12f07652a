"""A turn: the transaction in which one batch runs, under its queue's lock.

The attempt and its progress are written through the side connection, so that they outlive a crash. A batch
that is `running` while its queue's lock is free has crashed, and the next turn runs it again.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from psycopg.types.json import Jsonb

from hub.batches.details import Details
from hub.batches.loads import cancel_load, enqueue_again
from hub.db.prepared import PreparedQuery
from hub.db.refusals import refusal_of
from hub.db.side_connection import close_side_connection, side_connection
from hub.db.statements import Statements, execute, forget_old_plans
from hub.errors import Refused, StorageAway, Unavailable
from hub.models import Batch, Message, QueueGate, Route
from hub.queues.progress import Progress

logger = logging.getLogger(__name__)
statements = Statements(__file__)

MAX_ATTEMPTS = 3

current_batch: ContextVar[str] = ContextVar("current_batch", default="")
"""Names the batch that is being run, for log lines."""

Watcher = Callable[[dict[str, Any]], None]


def take_turn(queue_id: int, up_to: int | None = None, watch: Watcher | None = None) -> bool:
    """Run the queue's oldest batch. False if it has none up to that id, is paused, or is being worked already."""
    attempt = None
    try:
        forget_old_plans()
        with ExitStack() as afterwards, transaction.atomic(durable=True):
            lock = statements.run_prepared("lock_queue", {"queue": queue_id}).fetchone()
            batch = _oldest_unfinished.first(queue=queue_id) if lock else None
            if batch is None or (up_to is not None and batch.pk > up_to):
                return False
            turn_began, database_started, _ = lock
            batch.load.location = batch.location
            attempt = Attempt(batch, watch)
            current_batch.set(f"location={batch.location} batch={batch.pk}")
            attempt.run(turn_began, database_started, afterwards)
    except BaseException as fault:
        close_side_connection()
        if attempt is None or not attempt.began:
            raise
        attempt.break_off(fault)
    finally:
        current_batch.set("")
    return True


@PreparedQuery
def _oldest_unfinished(queue: int) -> QuerySet[Batch]:
    oldest = Batch.unscoped.filter(queue=queue, status__in=Batch.UNFINISHED).order_by("pk")[:1]
    # A pause does not hold back a batch that had already started.
    is_due = Q(status=Batch.Status.RUNNING) | Q(queue__gate__paused=False)
    return Batch.unscoped.select_related("load", "location__tenant").filter(is_due, pk=Subquery(oldest.values("pk")))


def release_load(batch: Batch) -> None:
    """Cancel the load of a cancelled batch, unless another batch of that load can still be approved or retried.

    Upkeep is queued again instead. Otherwise the stored values would never match the configuration.
    """
    if Details.of(batch.load).is_upkeep:
        enqueue_again(batch, batch.actor)
    elif not Batch.unscoped.filter(load=batch.load_id).exclude(status=Batch.Status.CANCELLED).exists():
        cancel_load(batch.load)


class Attempt:
    def __init__(self, batch: Batch, watch: Watcher | None) -> None:
        self.batch = batch
        self.watch = watch
        self.began: datetime | None = None

    def run(self, turn_began: datetime, database_started: datetime, afterwards: ExitStack) -> None:
        from hub.queues.run_batch import run_batch

        batch, since = self.batch, time.monotonic()
        if batch.status == Batch.Status.RUNNING and batch.started_at and batch.started_at < database_started:
            batch.attempts -= 1  # It was the database that went down, not the worker.
        if batch.cancel_requested:
            self._end(Batch.Status.CANCELLED)
        elif batch.attempts >= MAX_ATTEMPTS:
            self._give_up()
        elif self._begin(turn_began):
            run_batch(batch, self._reporter(afterwards))
        else:
            return
        logger.info("Ended as %s after %.3f s", batch.status, time.monotonic() - since)
        import_string(settings.ASSAY_BATCH_ENDED)(batch)
        if batch.status == Batch.Status.CANCELLED:
            release_load(batch)
        elif batch.status == Batch.Status.FAILED and not batch.preview:
            self._stop_queue_if_job_says_so()

    def break_off(self, fault: BaseException) -> None:
        """Record why the transaction was lost. Raises where trying again at once would not help."""
        refusal = fault if isinstance(fault, StorageAway) else refusal_of(fault)
        postponed = refusal is not None and refusal.code in ("disk_full", "storage")
        stopped = not isinstance(fault, Exception)
        cause = refusal.message if refusal else type(fault.__cause__ or fault).__name__
        with suppress(psycopg.OperationalError):
            # No batch should fail for a clean stop, a full disk or an absent file store, so none counts as an attempt.
            self._note(
                side_connection(),
                "attempts = attempts - %(spared)s, progress = %(progress)s,"
                " status = CASE WHEN cancel_requested THEN status ELSE 'queued' END",
                spared=int(stopped or postponed),
                progress=Jsonb({"phase": "waiting", "error": cause, "postponed": postponed}),
            )
        if refusal and postponed:
            raise Unavailable(refusal.code, f"{cause} {self.batch} keeps its place, and runs then.") from fault
        if stopped or connection.connection is None or not connection.is_usable():
            raise fault
        execute("DISCARD TEMP")  # The tables that the session keeps are emptied by a commit, but not by a rollback.
        if not Batch.unscoped.filter(pk=self.batch.pk, cancel_requested=True).exists():
            logger.error("The batch broke off and will run again", exc_info=fault)

    def _begin(self, began: datetime) -> bool:
        batch = self.batch
        batch.status, batch.started_at, batch.attempts = Batch.Status.RUNNING, began, batch.attempts + 1
        # The batch may have been cancelled since it was read.
        started = side_connection().execute(
            "UPDATE hub_batch SET status = 'running', started_at = %s, attempts = %s, progress = DEFAULT"
            " WHERE id = %s AND status IN ('queued', 'running')",
            [began, batch.attempts, batch.pk],
        )
        self.began = began
        return bool(started.rowcount)

    def _reporter(self, afterwards: ExitStack) -> Watcher:
        side = side_connection()
        stored = Progress(lambda progress: self._note(side, "progress = %(progress)s", progress=Jsonb(progress)))
        afterwards.enter_context(closing(stored))

        def report(progress: dict[str, Any]) -> None:
            if stored.report(progress):
                raise Refused("cancelled", f"Batch {self.batch.pk} was cancelled.")
            if self.watch:
                self.watch({**progress, "batch": self.batch.pk})

        return report

    def _note(self, side: psycopg.Connection[Any], assignments: str, **values: object) -> bool:
        """Write to the batch's row, unless a later attempt has taken over. True if it is to be cancelled."""
        row = side.execute(
            f"UPDATE hub_batch SET {assignments}"
            " WHERE id = %(batch)s AND status = 'running' AND started_at = %(began)s RETURNING cancel_requested",
            {"batch": self.batch.pk, "began": self.began, **values},
        )
        return row.fetchone() == (True,)

    def _give_up(self) -> None:
        batch = self.batch
        cause = batch.progress.get("error", "the process was killed, perhaps for lack of memory")
        message = Message.unscoped.create(
            location_id=batch.location_id,
            batch=batch,
            position=1,
            level=Message.Level.ERROR,
            code="worker_died",
            message=f"The worker died {MAX_ATTEMPTS} times while it ran this batch ({cause})."
            " Nothing was applied. Remove the cause and run the batch again.",
        )
        causes = [{"level": message.level, "entity": None, "code": message.code, "count": 1}]
        self._end(Batch.Status.FAILED, messages_total=1, causes=causes)

    def _end(self, status: Batch.Status, **result: object) -> None:
        Batch.unscoped.filter(pk=self.batch.pk).update(status=status, finished_at=Now(), **result)
        self.batch.status = status

    def _stop_queue_if_job_says_so(self) -> None:
        batch = self.batch
        if Route.unscoped.filter(location=batch.location_id, job=batch.job, stop_on_failure=True).exists():
            QueueGate.objects.filter(queue=batch.queue_id).update(paused=True, stopped_by=batch)
