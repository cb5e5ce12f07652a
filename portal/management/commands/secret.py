import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from portal import audited
from portal.management.base import ACTOR, LocationCommand
from uploads.connections import secrets


class Command(LocationCommand):
    help = "Manage the secrets of connections, webhooks and pushed channels. `set` reads one from standard input."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["set", "remove", "list"])
        parser.add_argument("name", nargs="?", metavar="NAME", help="its table's path, such as connections.utility")

    def handle(self, *args: Any, action: str, name: str | None, **options: Any) -> None:
        if action == "list":
            self.print_rows(secrets.list_secrets(self.location))
            return
        name = self.required(name, "NAME")
        if action == "remove":
            audited.remove_secret(self.location, name, actor=ACTOR)
            self.print_result(f"Removed the secret {name}.", {"removed": name})
        else:
            audited.set_secret(self.location, name, _read_secret(), actor=ACTOR)
            is_used = name in secrets.names_in_use(self.location)
            remark = "" if is_used else " The configuration has nothing of that name that uses it yet."
            self.print_result(f"Stored the secret {name}.{remark}", {"name": name, "used": is_used})


def _read_secret() -> str:
    if sys.stdin.isatty():
        return getpass.getpass("Secret: ")
    return sys.stdin.buffer.read(4 * secrets.MAX_LENGTH + 1).decode("utf-8-sig", "surrogateescape")
