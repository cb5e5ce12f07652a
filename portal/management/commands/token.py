from argparse import ArgumentParser
from typing import Any

from portal.access import accounts
from portal.management.base import ACTOR, LocationCommand
from portal.management.limits import add_limit_arguments, limit_given, limit_listed
from portal.models import Role


class Command(LocationCommand):
    help = "Manage a location's API tokens. A new token is printed once, and cannot be had again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["create", "revoke", "list"])
        parser.add_argument("--role", choices=Role.values)
        parser.add_argument("--name", default="", help="what history calls it; default: its role and a number")
        parser.add_argument("--publisher", default="", help="the only publisher that it may act as")
        add_limit_arguments(parser)

    def handle(self, *args: Any, action: str, role: str | None, name: str, publisher: str, **options: Any) -> None:
        if action == "create":
            role = self.required(role, "--role")
            token, secret = accounts.create_token(
                self.location,
                role,
                actor=ACTOR,
                name=name,
                publisher=publisher,
                limit=limit_given(self.location, options),
            )
            self.print_result(secret, {"token": secret, "name": token.name, "role": role})
        elif action == "revoke":
            accounts.revoke_token(self.location, self.required(name, "--name"), actor=ACTOR)
            self.print_result(f"Revoked {name}.", {"revoked": name})
        else:
            shown = ("name", "role", "publisher", "last_used_at")
            tokens = accounts.live_tokens(self.location)
            self.print_rows([{key: getattr(each, key) for key in shown} | limit_listed(each.limit) for each in tokens])
