from argparse import ArgumentParser
from typing import Any

from hub.landing.access import revoke_sql_access, sql_access
from portal.access.accounts import audit
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Create or renew the location's database login, and print its connection URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--revoke", action="store_true", help="end the login instead")

    def handle(self, *args: Any, revoke: bool, **options: Any) -> None:
        if revoke:
            revoke_sql_access(self.location)
            self.print_result(f"{self.location} has no SQL login now.", {"url": None})
        else:
            url = sql_access(self.location)
            self.print_result(url, {"url": url})
        audit(self.location.tenant, ACTOR, f"{'Revoked' if revoke else 'Renewed'} the SQL login of {self.location}.")
