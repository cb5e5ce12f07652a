from argparse import ArgumentParser
from typing import Any

from portal.audited import set_maintenance
from portal.management.base import ACTOR, LocationCommand


class Command(LocationCommand):
    help = "Switch a location's maintenance on or off. In maintenance it takes no new data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("switch", choices=["on", "off"])

    def handle(self, *args: Any, switch: str, **options: Any) -> None:
        set_maintenance(self.location, switch == "on", actor=ACTOR)
        self.print_result(
            f"Maintenance is {switch} in {self.location}.",
            {"location": str(self.location), "maintenance": self.location.maintenance},
        )
