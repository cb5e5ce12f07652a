"""What every command shares: a ready database, a location, and exit statuses."""

import json
import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from hub.errors import Refused
from hub.models import Location
from hub.upkeep.locations import DEFAULT_LOCATION, get_location
from portal.db import database

ACTOR = "command line"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (",".join(value) if isinstance(value, list) else str(value or "")) or "-"


class AssayCommand(BaseCommand):
    """Write `add_arguments` and `handle`, which may return an exit status. `Refused` is status 1."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }
    needs_database = True
    as_json = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        self.add_shared_arguments(parser)
        self.parser = parser
        return parser

    def add_shared_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")

    def handle(self, *args: Any, **options: Any) -> Any:
        raise NotImplementedError

    def execute(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        try:
            self.prepare(options)
            status = self.handle(*args, **options)
        except Refused as refusal:
            status = self._fail(refusal.code, refusal.message)
        except OperationalError as error:
            status = self._fail("database", f"The database failed: {error}")
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = 1
        except OSError as error:
            status = self._fail("file", f"{error.filename}: {error.strerror}." if error.filename else str(error))
        if status:
            sys.exit(status)

    def _fail(self, code: str, message: str) -> int:
        self.stderr.write(message)
        if self.as_json:
            self.print_result(message, {"code": code, "message": message})
        return 1

    def prepare(self, options: dict[str, Any]) -> None:
        if self.needs_database:
            database.prepare()

    def required(self, value: str | None, name: str) -> str:
        """An argument that only some of a command's actions need."""
        if not value:
            self.parser.error(f"the following arguments are required: {name}")
        return value

    def print_result(self, text: str, value: Any) -> None:
        """The text for people, or with --json the value."""
        self.stdout.write(json.dumps(value, cls=DjangoJSONEncoder) if self.as_json else text)

    def print_rows(self, rows: list[dict[str, Any]]) -> None:
        """A line for each, with tabs between its values."""
        if rows or self.as_json:
            self.print_result("\n".join("\t".join(map(_cell, row.values())) for row in rows), rows)


class LocationCommand(AssayCommand):
    """Works on `self.location`. Give a verb such as `on|off` as a positional with `choices`, not as a subparser."""

    location: Location

    def add_shared_arguments(self, parser: ArgumentParser) -> None:
        super().add_shared_arguments(parser)
        parser.add_argument(
            "--location", default=DEFAULT_LOCATION, metavar="TENANT/LOCATION", help="default: %(default)s"
        )

    def prepare(self, options: dict[str, Any]) -> None:
        super().prepare(options)
        self.location = get_location(options["location"])
