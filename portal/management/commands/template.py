from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.management.base import LocationCommand
from portal.management.output import output_file
from uploads.writers.template import write_template


class Command(LocationCommand):
    help = "Write the location's empty workbook, to be filled in and uploaded."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("output", type=Path, metavar="OUT.xlsx")

    def handle(self, output: Path, **options: Any) -> None:
        with output_file(output) as out:
            write_template(self.location, out)
        self.print_result(f"Wrote {output}.", {"output": str(output)})
