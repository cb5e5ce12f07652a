from argparse import ArgumentParser
from typing import Any

from hub.batches.approval import approve_batch
from hub.batches.loads import get_batch
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import run_and_report


class Command(LocationCommand):
    help = "Apply exactly what a previewed or held batch showed, as a new batch."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)

    def handle(self, *args: Any, **options: Any) -> Any:
        return run_and_report(approve_batch(get_batch(self.location, options["batch"]), ACTOR), self.as_json)
