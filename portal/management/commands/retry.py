from argparse import ArgumentParser
from typing import Any

from hub.batches.loads import get_batch, run_again
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import run_and_report


class Command(LocationCommand):
    help = "Run a failed batch again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)

    def handle(self, *args: Any, batch: int, **options: Any) -> Any:
        return run_and_report(run_again(get_batch(self.location, batch), actor=ACTOR), self.as_json)
