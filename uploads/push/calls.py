"""One signed call to an endpoint, and the delivery that it is for."""

import json
from datetime import datetime

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from standardwebhooks import Webhook

from uploads.connections.guard import BLOCK_BYTES, Guard, TransferFailed, at_most
from uploads.connections.secrets import read_secrets
from uploads.models import Delivery, Endpoint

MAX_ANSWER_BYTES = 16 * 2**20
LONGEST_RETRY_AFTER = 3600


class NotAccepted(TransferFailed):
    def __init__(self, status: int, retry_after: str) -> None:
        hint = " Redirects are not followed: name the final address." if 300 <= status < 400 else ""
        super().__init__(f"The endpoint answered {status}.{hint}")
        self.status = status
        self.retry_after = min(int(retry_after[:9]), LONGEST_RETRY_AFTER) if retry_after.isdecimal() else 0


def waiting(endpoint: Endpoint) -> QuerySet[Delivery]:
    return endpoint.deliveries.filter(ended_at=None).order_by("pk")


def note_accepted(delivery: Delivery, cursor: str | None = None) -> None:
    """`cursor` is where its next call begins, if it has more."""
    progress = {"cursor": cursor} if cursor else {"ended_at": Now(), "attempts": F("attempts") + 1}
    Delivery.unscoped.filter(pk=delivery.pk).update(error="", **progress)


def encoded(value: object) -> bytes:
    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False, separators=(",", ":")).encode()


def call(guard: Guard, endpoint: Endpoint, delivery: Delivery, data: bytes) -> bytes:
    """`data` is JSON. Gives the body of a channel's answer. Raises `Refused` unless the status is 2xx."""
    secrets = read_secrets(endpoint.location, endpoint.name)
    if not secrets:
        raise TransferFailed("The endpoint has no signing secret yet.", "no_secret")
    body = b'{"type":%b,"timestamp":%b,"data":%b}' % (encoded(delivery.type), encoded(delivery.created_at), data)
    id = "_".join(filter(None, ("msg", delivery.message_id.hex, delivery.cursor)))
    headers = {"Content-Type": "application/json", **_signed(id, timezone.now(), body, secrets)}
    with (
        guard.within(settings.ASSAY_PUSH_SECONDS),
        guard.request("POST", endpoint.url, data=body, headers=headers, allow_redirects=False) as answer,
    ):
        if not 200 <= answer.status_code < 300:
            raise NotAccepted(answer.status_code, answer.headers.get("Retry-After", ""))
        return b"".join(at_most(MAX_ANSWER_BYTES, answer.iter_content(BLOCK_BYTES), "The answer"))


def _signed(id: str, now: datetime, body: bytes, secrets: list[str]) -> dict[str, str]:
    return {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(id, now, body) for secret in secrets),
    }
