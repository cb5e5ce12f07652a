"""An admin's changes to a location, each with its entry in the tenant's log. Pages, REST and commands call these."""

from hub.batches import maintenance
from hub.landing.access import revoke_sql_access, sql_access
from hub.models import Location
from hub.queues import queue
from hub.upkeep.configure import Configured, configure
from portal.access.accounts import audit
from uploads.connections import secrets


def save_configuration(
    location: Location, text: str, actor: str, replace: bool, based_on: int | None = None
) -> Configured:
    configured = configure(location, text, actor, replace, based_on)
    if configured.changed:
        audit(location.tenant, actor, f"Saved version {configured.version} of the configuration of {location}")
    return configured


def set_maintenance(location: Location, on: bool, *, actor: str) -> None:
    maintenance.set_maintenance(location, on)
    audit(location.tenant, actor, f"Turned maintenance {'on' if on else 'off'} in {location}")


def pause_queue(location: Location, name: str, *, actor: str) -> None:
    queue.pause_queue(queue.get_queue(location, name))
    audit(location.tenant, actor, f"Paused the queue {name} of {location}")


def resume_queue(location: Location, name: str, *, actor: str) -> None:
    queue.resume_queue(queue.get_queue(location, name))
    audit(location.tenant, actor, f"Resumed the queue {name} of {location}")


def set_secret(location: Location, name: str, secret: str, *, actor: str) -> None:
    secrets.set_secret(location, name, secret)
    audit(location.tenant, actor, f"Set the secret {name} of {location}")


def remove_secret(location: Location, name: str, *, actor: str) -> None:
    secrets.remove_secret(location, name)
    audit(location.tenant, actor, f"Removed the secret {name} of {location}")


def renew_login(location: Location, name: str, read_only: bool, *, actor: str) -> str:
    url = sql_access(location, name, read_only)
    audit(location.tenant, actor, f"Created or renewed the SQL login {name} of {location}")
    return url


def revoke_login(location: Location, name: str, *, actor: str) -> None:
    revoke_sql_access(location, name)
    audit(location.tenant, actor, f"Revoked the SQL login {name} of {location}")
