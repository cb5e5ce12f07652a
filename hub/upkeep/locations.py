"""Makes and finds locations by their name, `TENANT/LOCATION`."""

import re

from django.db import transaction

from hub.config.document import get_configuration
from hub.errors import NotFound, Refused, WrongState
from hub.models import Location, Tenant
from hub.queues.queue import sync_queues

DEFAULT_LOCATION = "default/main"

# Each half becomes a folder's name and a part of addresses.
_NAME = re.compile(r"([a-z0-9][a-z0-9_-]{0,49})/([a-z0-9][a-z0-9_-]{0,49})")


def create_location(name: str) -> Location:
    """A new location, and its tenant if that is new too."""
    location, created = ensure_location(name)
    if not created:
        raise WrongState("location_exists", f"The location '{name}' already exists.")
    return location


def get_location(name: str) -> Location:
    """The default location is made on first use; any other must exist."""
    tenant, slug = _split(name)
    location = Location.objects.select_related("tenant").filter(tenant__slug=tenant, slug=slug).first()
    if location:
        return location
    if name == DEFAULT_LOCATION:
        return ensure_location(name)[0]
    raise NotFound("unknown_location", f"There is no location '{name}'. `assay location create {name}` makes it.")


@transaction.atomic
def ensure_location(name: str) -> tuple[Location, bool]:
    """The location, and whether this call made it."""
    tenant_slug, slug = _split(name)
    tenant, _ = Tenant.objects.get_or_create(slug=tenant_slug)
    location, created = Location.objects.get_or_create(tenant=tenant, slug=slug)
    if created:
        sync_queues(location, None, get_configuration(location))
    return location, created


def _split(name: str) -> tuple[str, str]:
    if match := _NAME.fullmatch(name):
        return match[1], match[2]
    raise Refused(
        "bad_location_name",
        f"{name!r} is no location's name. Write TENANT/LOCATION, such as acme/production, "
        "each with up to 50 small letters, digits, - or _.",
    )
