from argparse import ArgumentParser
from typing import Any

from hub.golden.stewardship.tuning import rematch
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import run_and_report


class Command(LocationCommand):
    help = "Link what waits and merge what is now sure, after new rules, thresholds or answers. It never splits."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("domain")
        parser.add_argument("--preview", action="store_true", help="show what would change, and apply nothing")

    def handle(self, *args: Any, **options: Any) -> Any:
        batch = rematch(self.location, options["domain"], actor=ACTOR, preview=options["preview"])
        return run_and_report(batch, self.as_json)
