from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from hub.config.document import DEFAULT
from hub.queues.queue import QueueState, queue_states
from portal.audited import pause_queue, resume_queue
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "List a location's queues, or pause or resume one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["list", "pause", "resume"])
        parser.add_argument("name", nargs="?", default=DEFAULT, help="default: %(default)s")

    def handle(self, *args: Any, action: str, name: str, **options: Any) -> None:
        if action != "list":
            (pause_queue if action == "pause" else resume_queue)(self.location, name, actor=ACTOR)
        states = queue_states(self.location)
        self.print_result("\n".join(map(_describe, states)), list(map(asdict, states)))


def _describe(queue: QueueState) -> str:
    state = f"stopped by batch {queue.stopped_by}" if queue.stopped_by else "paused" if queue.paused else "open"
    return f"{queue.name}: {state}, {queue.unfinished} queued or running"
