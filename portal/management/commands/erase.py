import sys
from argparse import ArgumentParser
from typing import Any

from hub.upkeep.erase import erase_record
from portal.access.accounts import audit
from portal.management.base import ACTOR, LocationCommand
from uploads.erase import delete_files, files_with


class Command(LocationCommand):
    help = "Remove a record and its past for good. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("entity")
        parser.add_argument("key")
        parser.add_argument("--publisher", help="whose key it is, in a domain")
        parser.add_argument("--delete-files", action="store_true", help="also delete the stored files that hold it")

    def handle(self, *args: Any, **options: Any) -> None:
        erased = erase_record(self.location, options["entity"], options["key"], options["publisher"])
        if erased.loads:
            audit(self.location.tenant, ACTOR, f"Erased a {erased.entity} in {self.location}")
        files = files_with(self.location, erased)
        if not (erased.loads or files):
            raise erased.not_found()
        listing = "".join(f"\n  load {file.load_id}: {file.name}" for file in files)
        deletes = bool(files) and (options["delete_files"] or self._confirms(listing))
        if deletes:
            delete_files(files)
        named = f"{erased.entity} '{options['key']}'"
        text = f"Erased the {named} and its history." if erased.loads else f"There is no {named} left to erase."
        if files:
            again = "These stored files still hold it. To delete them, run this again with --delete-files:"
            text += f"\n{'Deleted these stored files:' if deletes else again}{listing}"
        listed = [{"load": file.load_id, "name": file.name, "deleted": deletes} for file in files]
        self.print_result(text, {"entity": erased.entity, "files": listed})

    def _confirms(self, listing: str) -> bool:
        if self.as_json or not sys.stdin.isatty():
            return False
        self.stderr.write(f"These stored files hold the record:{listing}\nDelete them? [y/N] ", str, ending="")
        return input().strip().lower() in ("y", "yes")
