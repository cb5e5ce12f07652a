"""A location's queues: working, pausing and cancelling. `hub.queues.turns` runs their batches."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.db.models.functions import Now

from hub.batches.loads import cancel_load
from hub.config.document import Configuration
from hub.db.refusals import refusing
from hub.db.statements import Statements, execute
from hub.errors import WrongState, unknown
from hub.models import Batch, Heartbeat, Location, Queue, QueueGate, Route
from hub.queues.turns import release_load, take_turn

statements = Statements(__file__)

ALIVE_FOR = timedelta(seconds=15)
"""How long after its last heartbeat a supervisor counts as alive."""


@dataclass(frozen=True)
class QueueState:
    name: str
    paused: bool
    stopped_by: int | None
    unfinished: int


def work_until(batch: Batch, progress: Callable[[dict[str, Any]], None] | None = None) -> Batch:
    """Run the batch's queue until the batch has ended, or wait while another process does.

    `progress` is called for every batch up to this one, with that batch's id under `batch`.
    """
    pause = 0.005
    while True:
        batch.refresh_from_db()
        if batch.status not in Batch.UNFINISHED:
            return batch
        if take_turn(batch.queue_id, up_to=batch.pk, watch=progress):
            continue
        waiting = Batch.unscoped.filter(queue=batch.queue_id, status__in=Batch.UNFINISHED, pk__lte=batch.pk)
        running = waiting.filter(status=Batch.Status.RUNNING).first()
        if running and progress and running.progress:
            progress({**running.progress, "batch": running.pk})
        if not running and (held_up := waiting.filter(pk=batch.pk, queue__gate__paused=True).first()):
            raise WrongState(
                "queue_paused",
                f"The queue '{held_up.queue}' is paused. Batch {batch.pk} waits, and runs once the queue is resumed.",
            )
        time.sleep(pause)
        pause = min(pause * 2, 0.1)


def cancel_batch(batch: Batch, actor: str = "") -> None:
    """Make sure that a batch applies nothing. A running one ends a moment later.

    A batch that waits for a decision (previewed, held or failed) is given up together with its load.
    """
    if batch.status in (*Batch.APPROVABLE, Batch.Status.FAILED):
        cancel_load(batch.load, actor)
        batch.refresh_from_db()
        return
    with transaction.atomic():
        # The lock keeps a worker from starting or finishing the batch in between.
        row = Batch.unscoped.filter(pk=batch.pk)
        batch.refresh_from_db(from_queryset=row.select_for_update(no_key=True))
        if batch.status in Batch.UNFINISHED and actor and not batch.cancelled_at:
            row.update(cancelled_by=actor, cancelled_at=Now())
        if batch.status == Batch.Status.QUEUED:
            row.update(status=Batch.Status.CANCELLED, finished_at=Now())
            release_load(batch)
        elif batch.status == Batch.Status.RUNNING:
            row.update(cancel_requested=True)
            # The flag alone is enough; this only cuts a long statement short.
            statements.run("interrupt_batch", {"batch": batch.pk})
        elif batch.status != Batch.Status.CANCELLED:
            raise WrongState("batch_ended", f"Batch {batch.pk} has already ended as '{batch.status}'.")
    batch.refresh_from_db()


def queues_of(location: Location) -> QuerySet[Queue]:
    """The queues that some job uses. An unused queue is not deleted, since its old batches name it."""
    return Queue.objects.of(location).filter(routes__isnull=False).select_related("gate").order_by("name").distinct()


def queue_states(location: Location) -> list[QueueState]:
    unfinished = Batch.objects.of(location).filter(status__in=Batch.UNFINISHED)
    return [
        QueueState(queue.name, queue.gate.paused, queue.gate.stopped_by_id, unfinished.filter(queue=queue).count())
        for queue in queues_of(location)
    ]


def get_queue(location: Location, name: str) -> Queue:
    queues = {queue.name: queue for queue in queues_of(location)}
    if name not in queues:
        raise unknown("queue", name, queues)
    return queues[name]


def pause_queue(queue: Queue) -> None:
    """A running batch runs to its end. Batches can still be submitted, and wait."""
    with refusing():
        QueueGate.objects.filter(queue=queue).update(paused=True)


def resume_queue(queue: Queue) -> None:
    with refusing():
        QueueGate.objects.filter(queue=queue).update(paused=False, stopped_by=None)
        execute("NOTIFY assay_work")


def live_workers() -> int:
    """How many workers serve the queues, on all machines."""
    alive = Heartbeat.objects.filter(seen_at__gt=Now() - ALIVE_FOR)
    return int(alive.aggregate(workers=Sum("workers", default=0))["workers"])


def sync_queues(location: Location, old: Configuration | None, new: Configuration) -> None:
    """Give each job of the new configuration its route and queue. `old` is None for a new location."""
    with refusing():
        # Waits for submissions under way, so that the check sees their batches.
        routes = Route.objects.of(location)
        list(routes.select_for_update().order_by("pk"))
        if old is not None:
            _refuse_stranding(location, old, new)
        routes.exclude(job__in=new.all_jobs).delete()
        for name, job in new.all_jobs.items():
            queue, _ = Queue.unscoped.get_or_create(location=location, name=job.queue)
            QueueGate.objects.get_or_create(queue=queue)
            route = {"queue": queue, "entities": new.entities_of(name), "stop_on_failure": job.stop_on_failure}
            Route.unscoped.update_or_create(location=location, job=name, defaults=route)


def _refuse_stranding(location: Location, old: Configuration, new: Configuration) -> None:
    for batch in Batch.objects.of(location).filter(status__in=Batch.UNFINISHED).order_by("job", "pk").distinct("job"):
        stays = batch.job in new.all_jobs and new.job(batch.job).queue == old.job(batch.job).queue
        if not stays or not set(old.entities_of(batch.job)) <= set(new.entities_of(batch.job)):
            raise WrongState(
                "batches_waiting",
                f"Batch {batch.pk} is waiting, so its job '{batch.job}' cannot be removed, change queue or lose an"
                " entity yet. Let the batch run, or cancel it.",
            )
