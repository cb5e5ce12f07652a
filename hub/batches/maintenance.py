"""A location's maintenance switch."""

from hub.db.refusals import refusing
from hub.db.statements import execute
from hub.models import Location, Route


def set_maintenance(location: Location, on: bool) -> None:
    """In maintenance no load is opened or submitted, repairs aside. Batches already submitted run to their end."""
    with refusing():
        if on:
            # Waits for submissions under way, so that none of them commits after this has returned.
            list(Route.objects.of(location).select_for_update().order_by("pk"))
        Location.objects.filter(pk=location.pk).update(maintenance=on)
    location.maintenance = on


def require_open(location: Location) -> None:
    """Refuse if the location is in maintenance. Call it before costly work, such as storing a file."""
    with refusing():
        execute("SELECT assay_require_open(%(location)s)", {"location": location.pk})
