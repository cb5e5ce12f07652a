from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from portal.db.embedded import EmbeddedServer
from portal.management.base import AssayCommand


class Command(AssayCommand):
    help = "Stop the embedded database. The next command starts it again."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["stop"])

    def handle(self, *args: Any, **options: Any) -> None:
        stopped = EmbeddedServer(settings.ASSAY_HOME).stop()
        self.print_result(
            f"The embedded database {'has stopped' if stopped else 'was not running'}.", {"stopped": stopped}
        )
