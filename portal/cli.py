"""The command `assay`."""

import os
import sys
from importlib import import_module
from pathlib import Path

ASSAY = [sys.executable, "-P", "-m", "portal"]
"""Runs `assay` as a child process. -P keeps the user's folder off the import path."""

WEB_COMMANDS = {"demo", "migrate", "serve", "web", "worker"}
"""Assay's other commands start without the web's apps, which take a second to import."""

DJANGO_COMMANDS_WITH_DATA = {"changepassword", "createsuperuser", "dbshell", "shell", "showmigrations"}


def main() -> None:
    name = sys.argv[1] if sys.argv[1:] else "help"
    module = name.replace("-", "_")
    own = module in _commands()
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    import django
    from django.conf import settings
    from django.core.management import execute_from_command_line

    if own:
        if module not in WEB_COMMANDS:
            settings.INSTALLED_APPS = settings.DATA_APPS
        django.setup()
        import_module(f"portal.management.commands.{module}").Command().run_from_argv(["assay", *sys.argv[1:]])
        return
    if name == "makemigrations":
        settings.DATABASES = {}
    elif name in DJANGO_COMMANDS_WITH_DATA:
        from portal import database

        database.prepare()
    execute_from_command_line(["assay", *sys.argv[1:]])


def _commands() -> list[str]:
    return sorted(path.stem for path in (Path(__file__).parent / "management" / "commands").glob("[a-z]*.py"))
