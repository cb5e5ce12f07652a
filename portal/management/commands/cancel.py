from argparse import ArgumentParser
from typing import Any

from hub.batches.details import Details
from hub.batches.loads import get_batch
from hub.models import Load
from hub.queues.queue import cancel_batch
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Cancel a batch that is queued or running, or give up one that is previewed, held or failed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)

    def handle(self, *args: Any, batch: int, **options: Any) -> None:
        found = get_batch(self.location, batch)
        cancel_batch(found, ACTOR)
        message = f"{found} is cancelled, and applies nothing."
        if found.load.status != Load.Status.CANCELLED and Details.of(found.load).is_upkeep:
            message += " The stored data needs its work, so a new batch at the end of the queue does that."
        self.print_result(message, {"batch": found.pk, "status": found.status})
