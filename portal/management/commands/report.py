import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hub.batches.loads import get_batch
from hub.upkeep.record_history import all_changes
from portal.management.base import LocationCommand
from portal.management.output import output_file
from portal.management.terminal import print_report


class Command(LocationCommand):
    help = "Print a batch's report again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("batch", type=int)
        parser.add_argument(
            "--errors", type=Path, metavar="OUT.xlsx", help="write the rejected rows, to fix and upload"
        )
        parser.add_argument("--changes", action="store_true", help="print each change instead, as JSON Lines")

    def handle(self, *args: Any, **options: Any) -> Any:
        batch = get_batch(self.location, options["batch"])
        if options["errors"]:
            from uploads.writers.error_workbook import write_errors

            with output_file(options["errors"]) as out:
                write_errors(batch, out)
            self.stderr.write(f"Wrote {options['errors']}.", style_func=str)
        if not options["changes"]:
            return print_report(batch, self.as_json)
        if self.as_json:
            self.print_result("", list(all_changes(batch)))
        else:
            for change in all_changes(batch):
                self.stdout.write(json.dumps(change))
        return 0
