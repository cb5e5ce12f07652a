"""A location's endpoints: its webhooks and pushed channels."""

from django.db.models.functions import Now

from hub.config.document import Configuration
from hub.errors import NotFound
from hub.models import Location, Request
from uploads.config.document import with_mappings
from uploads.models import Endpoint


def sync(location: Location, new: Configuration) -> None:
    """Bring the endpoints in line with the configuration.

    A new address keeps the waiting deliveries; a removal drops them.
    """
    wanted = {f"webhooks.{name}": {"url": webhook.url} for name, webhook in with_mappings(new).webhooks.items()}
    for domain, described in new.domains.items():
        for code, publisher in described.publishers.items():
            if publisher.push:
                name = f"domains.{domain}.publishers.{code}"
                wanted[name] = {"url": publisher.push, "domain": domain, "publisher": code}
    endpoints = Endpoint.objects.of(location)
    # The lock keeps a worker from adding a delivery between the removal of the deliveries and that of the endpoint.
    for removed in endpoints.exclude(name__in=wanted).select_for_update():
        removed.delete()
    for name, values in wanted.items():
        if not endpoints.filter(name=name, **values).exists():
            Endpoint.unscoped.update_or_create(location=location, name=name, defaults={**values, "due_at": Now()})


def get_endpoint(location: Location, name: str) -> Endpoint:
    if endpoint := Endpoint.objects.of(location).filter(name=name).first():
        return endpoint
    raise NotFound("unknown_endpoint", f"There is no webhook or pushed channel '{name}'.")


def backlog(endpoint: Endpoint) -> int:
    """A channel's requests, or a webhook's messages."""
    if not endpoint.domain:
        return endpoint.deliveries.filter(ended_at=None).count()
    channel = {"domain": endpoint.domain, "publisher": endpoint.publisher}
    return Request.unscoped.filter(location=endpoint.location_id, state__in=Request.ON_CHANNEL, **channel).count()
