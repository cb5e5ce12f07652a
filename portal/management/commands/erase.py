import sys
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from hub.errors import WrongState
from hub.queues.queue import work_until
from portal.erasing import delete_stored_files, erase
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Remove a record and its past for good. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("entity")
        parser.add_argument("key")
        parser.add_argument("--publisher", help="whose key it is, in a domain")
        parser.add_argument("--delete-files", action="store_true", help="also delete the stored files that hold it")

    def handle(self, *args: Any, **options: Any) -> None:
        outcome = erase(self.location, options["entity"], options["key"], options["publisher"], actor=ACTOR)
        if outcome.batch:
            with suppress(WrongState):  # Its queue is paused, and it runs later.
                work_until(outcome.batch)
        files = outcome.files
        listing = "".join(f"\n  load {file.load_id}: {file.name}" for file in files)
        deletes = bool(files) and (options["delete_files"] or self._confirms(listing))
        if deletes:
            delete_stored_files(self.location, files, actor=ACTOR)
        named = f"{outcome.entity} '{options['key']}'"
        text = f"Erased the {named} and its history." if outcome.erased else f"There is no {named} left to erase."
        if files:
            again = "These stored files still hold it. To delete them, run this again with --delete-files:"
            text += f"\n{'Deleted these stored files:' if deletes else again}{listing}"
        self.print_result(text, outcome.as_json(deletes))

    def _confirms(self, listing: str) -> bool:
        if self.as_json or not sys.stdin.isatty():
            return False
        self.stderr.write(f"These stored files hold the record:{listing}\nDelete them? [y/N] ", str, ending="")
        return input().strip().lower() in ("y", "yes")
