"""Removes the parts of old batches that a location's retention no longer keeps.

A part is first marked as expired, so that nobody reads half of it. It is then removed in small transactions, and marked
as removed. A run that breaks off is finished by the next.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Value

from hub.batches.loads import cancel_load
from hub.config.document import get_configuration
from hub.db.statements import Statements
from hub.errors import WrongState
from hub.models import Batch, Load, Location, Message, PreviewedChange, PreviewedCreates, Queue, QueueGate, WaitingRow

statements = Statements(__file__)

ACTOR = "retention"
CHUNK_ROWS = 5_000

Part = Batch.Part


@dataclass(frozen=True)
class Expiry:
    """One part of the batches, and how it is removed."""

    part: Part
    due: Callable[[Location, datetime], QuerySet[Batch]]
    """The batches whose part is due to go, given the time before which a batch must have ended."""
    remove: Callable[[Batch], None]

    def pending(self, location: Location, before: datetime | None) -> QuerySet[Batch]:
        """The batches whose part is due, and those whose removal an earlier run began and did not finish."""
        wanted = Q(expired__contains=[self.part])
        if before:
            wanted |= Q(pk__in=self.due(location, before).values("pk"))
        return Batch.objects.of(location).filter(wanted).exclude(removed__contains=[self.part]).order_by("pk")

    def apply(self, batch: Batch) -> None:
        self._mark(batch, "expired")
        self.remove(batch)
        self._mark(batch, "removed")

    def _mark(self, batch: Batch, column: str) -> None:
        unmarked = Batch.unscoped.filter(pk=batch.pk).exclude(**{f"{column}__contains": [self.part]})
        unmarked.update(**{column: Func(F(column), Value(self.part.value), function="array_append")})


def applied_before(location: Location, time: datetime) -> QuerySet[Batch]:
    return Batch.objects.of(location).filter(status__in=Batch.APPLIED, finished_at__lt=time)


def left_before(location: Location, time: datetime) -> QuerySet[Batch]:
    """The batches that applied nothing, unless a steward, a queue or the hub itself still waits for their load."""
    batches = Batch.objects.of(location)
    of_load = batches.filter(load=OuterRef("load"))
    in_use = of_load.filter(Q(finished_at=None) | Q(finished_at__gte=time))
    is_settled = Q(load__status=Load.Status.CANCELLED) | Exists(of_load.filter(status__in=Batch.APPLIED))
    is_awaited = (
        Exists(of_load.filter(status__in=Batch.APPROVABLE, needs_steward=True, preview=False))
        | Exists(QueueGate.objects.filter(stopped_by__load=OuterRef("load")))
        | Q(load__details__has_any_keys=["upkeep", "final"])
    )
    return batches.filter(~Exists(in_use), is_settled | ~is_awaited).exclude(status__in=Batch.APPLIED)


def give_up(load: Load) -> bool:
    """Cancel a load and empty its input. False if it has been applied, or has just been submitted again."""
    try:
        with transaction.atomic():
            cancel_load(load, ACTOR)
            # An edit or a steward's decision has its values in the load itself.
            emptied = {name: type(value)() for name, value in load.details.items() if name in ("rows", "arguments")}
            Load.unscoped.filter(pk=load.pk).update(details=load.details | emptied)
    except WrongState:
        return False
    return True


def remove_preview(batch: Batch) -> None:
    _delete_by_position(PreviewedChange.unscoped.filter(batch=batch), CHUNK_ROWS)
    _delete_by_position(PreviewedCreates.unscoped.filter(batch=batch), CHUNK_ROWS // PreviewedCreates.PAGE + 1)
    MESSAGES.apply(batch)


def _with_old_messages(location: Location, time: datetime) -> QuerySet[Batch]:
    old = Q(pk__in=applied_before(location, time).values("pk")) | Q(pk__in=left_before(location, time).values("pk"))
    return Batch.objects.of(location).filter(old, messages_total__gt=0)


def _remove_messages(batch: Batch) -> None:
    _delete_by_position(Message.unscoped.filter(batch=batch), CHUNK_ROWS)


def _delete_by_position(rows: QuerySet[Message | PreviewedChange | PreviewedCreates], size: int) -> None:
    last = rows.order_by("position").values_list("position", flat=True).last() or 0
    for start in range(0, last + 1, size):
        rows.filter(position__gte=start, position__lt=start + size).delete()


def remove_history(batch: Batch) -> None:
    queue_of = get_configuration(batch.location).queue_of
    queues = Queue.objects.of(batch.location).filter(
        Q(pk=batch.queue_id) | Q(name__in=[queue_of.get(name) for name in batch.counts])
    )
    for name in ("expire_changes", "expire_versions"):
        # Each statement takes the next rows after a place in its table's index, and gives the place of the last.
        place: tuple[str, int] | None = ("", 0)
        while place:
            with transaction.atomic():
                # A running batch may be reading this history, to undo it or to bring a deleted record back.
                list(queues.select_for_update(no_key=True).order_by("pk"))
                given = {"location": batch.location_id, "batch": batch.pk, "name": place[0], "id": place[1]}
                place = statements.run(name, given | {"size": CHUNK_ROWS}).fetchone()
    WaitingRow.objects.of(batch.location).filter(until=batch.pk).delete()


MESSAGES = Expiry(Part.MESSAGES, _with_old_messages, _remove_messages)
