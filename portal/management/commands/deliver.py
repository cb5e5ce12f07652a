from argparse import ArgumentParser
from typing import Any

from portal.management.base import LocationCommand
from uploads.exports import write_now


class Command(LocationCommand):
    help = "Write a scheduled export now."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="EXPORT")
        parser.add_argument("--full", action="store_true", help="every record, also for an export of changes")

    def handle(self, *args: Any, name: str, full: bool, **options: Any) -> None:
        path = write_now(self.location, name, whole=full)
        self.print_result(f"Wrote {path}." if path else "Nothing has changed since the last file.", {"path": path})
