from argparse import ArgumentParser
from typing import Any

from hub.batches.report import report
from hub.queues.queue import work_until
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import exit_status, run_and_report
from portal.runtime.program import importing_polars
from uploads.feeds.runs import run_feed


class Command(LocationCommand):
    help = "Pick up a feed's waiting files now, oldest first, and load their differences."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["run"])
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--full", action="store_true", help="load every row again; with no file waiting, the last")

    def handle(self, *args: Any, **options: Any) -> Any:
        with importing_polars():
            batches = run_feed(self.location, options["name"], actor=ACTOR, full=options["full"])
        if self.as_json and len(batches) > 1:
            *earlier, last = map(report, map(work_until, batches))
            self.print_result("", {**last, "earlier": earlier})
            statuses = set(map(exit_status, batches))
        else:
            statuses = {run_and_report(batch, self.as_json) for batch in batches}
        return 1 if 1 in statuses else max(statuses)
