from argparse import ArgumentParser
from typing import Any

from hub.landing.access import sql_logins
from hub.models import SqlLogin
from portal.audited import renew_login, revoke_login
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Create or renew one of the location's database logins, and print its connection URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", default=SqlLogin.DEFAULT, help="which login (default: %(default)s)")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--read-only", action="store_true", help="it reads the views, and cannot load")
        action.add_argument("--revoke", action="store_true", help="end the login instead")
        action.add_argument("--list", action="store_true", help="list the logins instead")

    def handle(self, *args: Any, name: str, read_only: bool, revoke: bool, **options: Any) -> None:
        if options["list"]:
            self.print_rows([dict(row) for row in sql_logins(self.location).values("name", "read_only", "created_at")])
        elif revoke:
            revoke_login(self.location, name, actor=ACTOR)
            self.print_result(f"{self.location} has no SQL login '{name}' now.", {"url": None})
        else:
            url = renew_login(self.location, name, read_only, actor=ACTOR)
            self.print_result(url, {"url": url})
