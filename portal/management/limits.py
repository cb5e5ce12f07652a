"""The options that limit an account or a token to some entities."""

from argparse import ArgumentParser
from typing import Any

from hub.models import Location
from portal.access.accounts import limit_to
from portal.models import Limit


def add_limit_arguments(parser: ArgumentParser) -> None:
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "ENTITY"}
    parser.add_argument("--entity", **many, help="limit the role to this entity; can be repeated")
    parser.add_argument("--read-only", **many, help="limit the role, and let it only read this entity; can be repeated")


def limit_given(location: Location, options: dict[str, Any]) -> Limit:
    return limit_to(location, options["entity"], options["read_only"])


def limit_listed(limit: Limit) -> dict[str, list[str]]:
    return limit.columns if limit else {}
