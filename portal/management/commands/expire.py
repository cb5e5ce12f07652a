from argparse import ArgumentParser
from typing import Any

from portal.expiring import expire
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Remove what the location's retention no longer keeps. The workers also do this every hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--preview", action="store_true", help="count what would go, and remove nothing")

    def handle(self, *args: Any, preview: bool, **options: Any) -> None:
        counts = expire(self.location, actor=ACTOR, preview=preview)
        lines = [f"  {name:<12} {count:,}" for name, count in counts.items() if count]
        heading = f"{'Would expire' if preview else 'Expired'} in {self.location}, in batches or keys:"
        text = "\n".join([heading, *lines]) if lines else f"Nothing in {self.location} is due to expire."
        self.print_result(text, {"preview": preview, "expired": counts})
