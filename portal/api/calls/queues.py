"""Pausing and resuming."""

from typing import Any

from rest_framework.serializers import BooleanField, CharField, IntegerField, SerializerMethodField

from hub import models
from hub.queues import queue as queues
from portal import audited
from portal.api.call import Call, named_in_path
from portal.api.operation import operation
from portal.api.paging import Paged, page_of, page_through
from portal.api.shapes import Shape
from portal.models import Role


class Queue(Shape):
    name = CharField()
    paused = BooleanField(source="gate.paused")
    stopped_by = IntegerField(
        source="gate.stopped_by_id", allow_null=True, help_text="The failed batch that paused it."
    )
    unfinished = SerializerMethodField(help_text="How many of its batches are queued or running.")

    def get_unfinished(self, queue: models.Queue) -> int:
        return queue.batches.filter(status__in=models.Batch.UNFINISHED).count()


@operation(Role.VIEWER, page_of(Queue), query=Paged)
def list_queues(call: Call) -> dict[str, Any]:
    return page_through(call, queues.queues_of(call.location), "name", Queue(many=True).to_representation)


@operation(Role.ADMIN, Queue)
def pause_queue(call: Call, queue: str) -> dict[str, Any]:
    """A running batch runs to its end. Batches can still be submitted, and wait."""
    audited.pause_queue(call.location, _queue(call, queue).name, actor=call.actor)
    return Queue().to_representation(_queue(call, queue))


@operation(Role.ADMIN, Queue)
def resume_queue(call: Call, queue: str) -> dict[str, Any]:
    audited.resume_queue(call.location, _queue(call, queue).name, actor=call.actor)
    return Queue().to_representation(_queue(call, queue))


def _queue(call: Call, name: str) -> models.Queue:
    call.rights.require_unbound()
    with named_in_path():
        return queues.get_queue(call.location, name)
