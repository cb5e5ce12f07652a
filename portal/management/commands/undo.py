from argparse import ArgumentParser
from typing import Any

from hub.batches.loads import get_batch
from hub.undo.input import undo_batch
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import run_and_report


class Command(LocationCommand):
    help = "Take an applied batch back, as a new batch. Later work is kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)
        parser.add_argument("--preview", action="store_true", help="show what would change, and apply nothing")
        parser.add_argument("--strict", action="store_true", help="apply nothing if later work is in the way")

    def handle(self, *args: Any, **options: Any) -> Any:
        batch = get_batch(self.location, options["batch"])
        return run_and_report(undo_batch(batch, ACTOR, options["preview"], options["strict"]), self.as_json)
