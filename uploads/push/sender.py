"""Sends what waits for an endpoint, one call at a time and in order."""

import time
from collections.abc import Generator
from contextlib import closing
from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from hub.errors import Refused, Unavailable
from uploads.connections.guard import Guard
from uploads.models import Delivery, Endpoint
from uploads.push import channels
from uploads.push.calls import NotAccepted, call, encoded, note_accepted, waiting
from uploads.push.events import data_of

TURN_SECONDS = 5
"""After this long the worker is given back, so that other endpoints get their turn."""
KEPT_FOR = timedelta(days=30)


def send_backlog(endpoint_id: int) -> bool:
    """False if there was nothing to do."""
    with Endpoint.claim(endpoint_id) as endpoint, Guard() as guard:
        if not (endpoint and endpoint.due_at):
            return False
        until, has_sent = time.monotonic() + TURN_SECONDS, False
        send = channels.send_pages if endpoint.domain else _send_messages
        try:
            with endpoint.noting_failure(), closing(send(guard, endpoint)) as accepted_calls:
                for _ in accepted_calls:
                    endpoint.note_success()
                    has_sent = True
                    if time.monotonic() >= until:
                        break
        except Unavailable:
            raise
        except Refused as refusal:
            _note_on_delivery(endpoint, refusal)
            return True
        _forget_old(endpoint)
        return has_sent


def _send_messages(guard: Guard, endpoint: Endpoint) -> Generator[None]:
    """Yields after each call that was accepted."""
    while delivery := waiting(endpoint).first():
        data, cursor = data_of(delivery)
        if data:
            call(guard, endpoint, delivery, encoded(data))
        note_accepted(delivery, cursor)
        yield


def _note_on_delivery(endpoint: Endpoint, refusal: Refused) -> None:
    if delivery := waiting(endpoint).first():
        endpoint.deliveries.filter(pk=delivery.pk).update(error=refusal.message, attempts=F("attempts") + 1)
    if isinstance(refusal, NotAccepted) and refusal.status == 410:
        # The specification's way for a receiver to say "stop". What waits is kept until somebody resumes it.
        endpoint.store(due_at=None)


def _forget_old(endpoint: Endpoint) -> None:
    oldest = endpoint.deliveries.order_by("pk").values("pk")[:1000]
    Delivery.unscoped.filter(pk__in=oldest, ended_at__lt=Now() - KEPT_FOR).delete()


def send_test(endpoint: Endpoint) -> Delivery:
    """One call, at once and never repeated. The delivery has the `error`, if any."""
    delivery = endpoint.deliveries.create(location=endpoint.location, type="test", attempts=1, ended_at=timezone.now())
    data: dict[str, object] = {"requests": []} if endpoint.domain else {"location": str(endpoint.location)}
    try:
        with Guard() as guard:
            call(guard, endpoint, delivery, encoded(data))
    except Refused as refusal:
        delivery.error = refusal.message
        delivery.save(update_fields=["error"])
    return delivery
