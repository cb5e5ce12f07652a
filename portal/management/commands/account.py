import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from hub.errors import Refused
from portal.access import accounts
from portal.access.permissions import Rights
from portal.management.base import ACTOR, LocationCommand
from portal.management.limits import add_limit_arguments, limit_given, limit_listed
from portal.models import Membership, Role


class Command(LocationCommand):
    help = "Manage the accounts of a location's tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "action",
            choices=["create", "role", "password", "reset-2fa", "remove", "list"],
            help="role gives an account a role, remove takes it away, and reset-2fa removes a lost second factor",
        )
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("--role", choices=Role.values)
        parser.add_argument("--this-location", action="store_true", help="a role in this location alone")
        add_limit_arguments(parser)
        parser.add_argument("--all-entities", action="store_true", help="end the limit that the role has")
        parser.add_argument("--email", default="", help="for notices, and for a forgotten password")
        parser.add_argument("--superuser", action="store_true", help="an admin of every tenant")
        parser.add_argument("--password-stdin", action="store_true", help="read the password instead of asking")

    def handle(self, *args: Any, action: str, name: str | None, role: str | None, **options: Any) -> None:
        tenant = self.location.tenant
        if action == "list":
            members = tenant.memberships.select_related("account", "location").order_by(
                "account__username", "-location"
            )
            self.print_rows([_listed(member) for member in members])
            return
        name, place = self.required(name, "NAME"), self.location if options["this_location"] else tenant
        limit, news = limit_given(self.location, options), None
        if action == "create":
            role = (role or Role.ADMIN) if options["superuser"] else self.required(role, "--role")
            password = read_password(options["password_stdin"])
            accounts.create_account(
                place,
                name,
                role,
                password,
                actor=ACTOR,
                email=options["email"],
                superuser=options["superuser"],
                limit=limit,
            )
        account = accounts.get_account(name)
        if action == "role":
            stated = limit if limit or options["all_entities"] else None
            accounts.set_role(place, account, self.required(role, "--role"), actor=ACTOR, limit=stated)
        elif action == "password":
            accounts.set_password(account, read_password(options["password_stdin"]))
            accounts.audit(tenant, ACTOR, f"Set a new password for {name}")
            news = "a new password"
        elif action == "reset-2fa":
            accounts.reset_second_factor(account, actor=ACTOR)
            news = "no second factor any more, and can set up a new one after signing in"
        elif action == "remove":
            accounts.remove_role(place, account, actor=ACTOR)
        held = Rights.of_account(account, place)
        role = held.role if held else None
        state = f"{f'the role {role}' if role else 'no role'} in {place}"
        state += f", for {held.limit}" if held and held.limit else ""
        self.print_result(f"{name} has {news or state}.", {"account": name, "tenant": str(tenant), "role": role})


def _listed(member: Membership) -> dict[str, Any]:
    location = {"location": str(member.location)} if member.location else {}
    return {"account": member.account.username, "role": member.role, **location, **limit_listed(member.limit)}


def read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise Refused("no_password", "There is no terminal to ask for a password. Pipe it in, with --password-stdin.")
    password = getpass("Password: ")
    if password != getpass("Once more: "):
        raise Refused("passwords_differ", "The two passwords differ. Nothing was changed.")
    return password
