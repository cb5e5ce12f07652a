"""Saves a configuration for the command, REST and the pages alike."""

from hub.models import Location
from hub.upkeep.configure import Configured, configure
from portal.access.accounts import audit


def save_configuration(
    location: Location, text: str, actor: str, replace: bool, based_on: int | None = None
) -> Configured:
    configured = configure(location, text, actor, replace, based_on)
    if configured.changed:
        audit(location.tenant, actor, f"Saved version {configured.version} of the configuration of {location}")
    return configured
