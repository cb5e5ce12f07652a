"""The command `assay`."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, execute_from_command_line, get_commands

from hub.errors import Refused
from portal.runtime.program import collect_garbage_rarely, version

COMMANDS = sorted(
    path.stem.replace("_", "-") for path in (Path(__file__).parent / "management" / "commands").glob("[a-z]*.py")
)
SERVERS = {"serve", "web", "worker"}
WEB_COMMANDS = {"demo", "migrate", *SERVERS}
"""Assay's other commands start without the web's apps, which take a second to import."""

DJANGO_COMMANDS_WITH_DATA = {"changepassword", "createsuperuser", "dbshell", "shell", "showmigrations"}


def main() -> None:
    if not hasattr(signal, "SIGHUP"):
        sys.exit(
            "Assay needs Linux or macOS; on Windows, run it inside WSL (https://learn.microsoft.com/windows/wsl/)."
        )
    collect_garbage_rarely()
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    os.environ["PYTHONSAFEPATH"] = "1"  # Child processes must not import from the user's folder.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A report may quote what the terminal cannot show.
    try:
        match sys.argv[1:]:
            case [] | ["help" | "--help" | "-h"]:
                print(_overview())
            case ["version" | "--version"]:
                print(version())
            case ["help", name]:
                _run(name, ["--help"])
            case [name, *arguments]:
                _run(name, arguments)
    except (Refused, ImproperlyConfigured) as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)


def _run(name: str, arguments: list[str]) -> None:
    own = name.replace("_", "-") in COMMANDS
    if name in SERVERS:
        os.environ.setdefault("ASSAY_LOG_LEVEL", "INFO")
    if own and name not in WEB_COMMANDS:
        settings.INSTALLED_APPS = settings.DATA_APPS
    if name == "makemigrations":
        settings.DATABASES = {}
    django.setup()
    if own:
        _command(name).run_from_argv(["assay", name, *arguments])
    elif name in get_commands():
        if name in DJANGO_COMMANDS_WITH_DATA:
            from portal.db import database

            database.prepare()
        execute_from_command_line(["assay", name, *arguments])
    else:
        print(f"There is no command '{name}'. Choose from: {', '.join(COMMANDS)}.", file=sys.stderr)
        sys.exit(2)


def _command(name: str) -> BaseCommand:
    return import_module(f"portal.management.commands.{name.replace('-', '_')}").Command()


def _overview() -> str:
    django.setup()
    lines = [f"  {name:<14}{_command(name).help.split('. ')[0].rstrip('.')}" for name in COMMANDS]
    return "\n".join(["usage: assay COMMAND [options]", "", *lines, "", "`assay COMMAND --help` gives the options."])
