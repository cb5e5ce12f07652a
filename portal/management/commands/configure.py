import tomllib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hub.errors import Refused
from hub.queues.queue import work_until
from hub.upkeep.configure import configure, show
from portal.access.accounts import audit
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import exit_status, print_report


class Command(LocationCommand):
    help = "Apply a location's configuration from a TOML file, or print it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("file", nargs="?", type=Path, metavar="FILE.toml")
        choice.add_argument("--show", action="store_true", help="print the configuration")
        parser.add_argument("--replace", action="store_true", help="also remove the tables that the file does not name")

    def handle(self, *args: Any, **options: Any) -> Any:
        if options["show"]:
            text = show(self.location)
            self.print_result(text, tomllib.loads(text))
            return 0
        try:
            text = options["file"].read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise Refused("unreadable_file", f"{options['file']} cannot be read as UTF-8 text: {error}") from None
        configured = configure(self.location, text, ACTOR, options["replace"])
        if configured.changed:
            audit(self.location.tenant, ACTOR, f"Configured {self.location}: version {configured.version}")
        batches = [work_until(batch) for batch in configured.batches]
        state = "now has" if configured.changed else "already has this as"
        self.print_result(
            f"{self.location} {state} configuration version {configured.version}.",
            {"version": configured.version, "changed": configured.changed, "batches": [batch.pk for batch in batches]},
        )
        for batch in [] if self.as_json else batches:
            print_report(batch, as_json=False)
        return 1 if any(exit_status(batch) == 1 for batch in batches) else 0
