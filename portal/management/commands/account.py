import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from hub.errors import Refused
from portal.access import accounts
from portal.management.base import ACTOR, LocationCommand
from portal.models import Role


class Command(LocationCommand):
    help = "Manage the accounts of a location's tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "action",
            choices=["create", "role", "password", "remove", "list"],
            help="role gives an existing account a role in this tenant, and remove takes it away",
        )
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("--role", choices=Role.values)
        parser.add_argument("--email", default="", help="for notices, and for a forgotten password")
        parser.add_argument("--superuser", action="store_true", help="an admin of every tenant")
        parser.add_argument("--password-stdin", action="store_true", help="read the password instead of asking")

    def handle(self, *args: Any, action: str, name: str | None, role: str | None, **options: Any) -> None:
        tenant = self.location.tenant
        if action == "list":
            members = tenant.memberships.select_related("account").order_by("account__username")
            self.print_rows([{"account": member.account.username, "role": member.role} for member in members])
            return
        name = self.required(name, "NAME")
        if action == "create":
            role = self.required(role, "--role")
            password = read_password(options["password_stdin"])
            accounts.create_account(
                tenant, name, role, password, actor=ACTOR, email=options["email"], superuser=options["superuser"]
            )
        elif action == "role":
            accounts.set_role(tenant, accounts.get_account(name), self.required(role, "--role"), actor=ACTOR)
        elif action == "password":
            accounts.set_password(accounts.get_account(name), read_password(options["password_stdin"]))
            accounts.audit(tenant, ACTOR, f"Set a new password for {name}")
        else:
            accounts.remove_role(tenant, accounts.get_account(name), actor=ACTOR)
        role = accounts.role_of(accounts.get_account(name), tenant)
        state = "a new password" if action == "password" else f"{f'the role {role}' if role else 'no role'} in {tenant}"
        self.print_result(f"{name} has {state}.", {"account": name, "tenant": str(tenant), "role": role})


def read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise Refused("no_password", "There is no terminal to ask for a password. Pipe it in, with --password-stdin.")
    password = getpass("Password: ")
    if password != getpass("Once more: "):
        raise Refused("passwords_differ", "The two passwords differ. Nothing was changed.")
    return password
