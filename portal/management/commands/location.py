from argparse import ArgumentParser
from typing import Any

from hub.models import Location
from hub.upkeep.locations import create_location
from portal.management.base import AssayCommand


class Command(AssayCommand):
    help = "Create a location, or list them. A new location's tenant is created too, if need be."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["create", "list"])
        parser.add_argument("name", nargs="?", metavar="TENANT/LOCATION")

    def handle(self, *args: Any, action: str, name: str | None, **options: Any) -> None:
        if action == "list":
            locations = Location.objects.select_related("tenant").order_by("tenant__slug", "slug")
            self.print_rows([{"location": str(location)} for location in locations])
        else:
            location = create_location(self.required(name, "TENANT/LOCATION"))
            self.print_result(f"Created {location}.", {"location": str(location)})
