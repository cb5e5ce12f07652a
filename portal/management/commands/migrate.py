from argparse import ArgumentParser
from typing import Any

from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import transaction

from hub.db.statements import execute
from portal.db import database
from portal.management.base import AssayCommand


class Command(AssayCommand):
    help = "Upgrade the database to this version of Assay."
    needs_database = False
    autodetector = migrate.Command.autodetector  # a system check of Django looks for it

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--noinput", "--no-input", action="store_true", help="for Django's habits: it never asks")

    def handle(self, *args: Any, verbosity: int, **options: Any) -> None:
        database.connect()
        before = database.applied_migrations()
        if not before:
            database.require_suitable()
        elif not database.folds_letter_case():
            self.stderr.write(f"{database.WRONG_LOCALE} `assay backup` and `assay restore` move the data there.")
        # One transaction, so that no other command meets a half-made schema. It locks a table, since any SQL login
        # could block an advisory lock. Only an empty database, which has neither tables nor logins, uses one.
        with transaction.atomic():
            execute(
                "LOCK TABLE django_migrations IN EXCLUSIVE MODE"
                if before
                else "SELECT pg_advisory_xact_lock(hashtext('assay migrate'))"
            )
            database.refuse_newer(database.applied_migrations())
            call_command(migrate.Command(), verbosity=0, interactive=False)
            call_command("createcachetable", verbosity=0)
        applied = sorted(f"{app}.{name}" for app, name in database.applied_migrations() - before)
        if verbosity:
            self.print_result(f"The database is up to date. Migrations applied: {len(applied)}.", {"applied": applied})
