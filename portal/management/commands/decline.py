from argparse import ArgumentParser
from typing import Any

from hub.batches.loads import get_batch
from hub.batches.report import report
from portal.declining import decline
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Turn down a held or previewed batch, and tell its submitter why."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)
        parser.add_argument("--reason", required=True, metavar="TEXT", help="shown with the batch, and mailed")

    def handle(self, *args: Any, batch: int, reason: str, **options: Any) -> None:
        declined = decline(get_batch(self.location, batch), reason, actor=ACTOR)
        self.print_result(f"{declined} is declined, and applies nothing.", report(declined))
