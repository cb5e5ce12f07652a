"""Pushes a channel's requests, and takes the answer for their ack. The channel itself is the outbox."""

import json
from typing import Any

import pydantic

from hub.config.document import get_configuration
from hub.errors import Refused, Unavailable, WrongState
from hub.golden.channels.outbox import acknowledge, read_channel
from uploads.connections.guard import TransferFailed
from uploads.models import Delivery, Endpoint

Requests = list[dict[str, Any]]


class _Ack(pydantic.BaseModel):
    id: int
    key: str | pydantic.StrictInt | None = None
    error: str | None = None


def next_call(endpoint: Endpoint, unanswered: Delivery | None) -> tuple[Delivery, Requests] | None:
    """A call that failed is made again with the same requests and id, unless those have left the channel."""
    domain = get_configuration(endpoint.location).domains.get(endpoint.domain)
    if not (domain and (publisher := domain.channels.get(endpoint.publisher))):
        return None
    limit = min(publisher.push_limit, unanswered.about["requests"]) if unanswered else publisher.push_limit
    try:
        requests = read_channel(endpoint.location, endpoint.domain, endpoint.publisher, limit=limit)
    except WrongState:  # Its initial load has begun again.
        requests = []
    about = {"requests": len(requests), "first": requests[0]["id"], "last": requests[-1]["id"]} if requests else None
    if unanswered and unanswered.about == about:
        return unanswered, requests
    if unanswered:
        unanswered.delete()
    if not about:
        return None
    return endpoint.deliveries.create(location=endpoint.location, type="channel.requests", about=about), requests


def take_answer(endpoint: Endpoint, requests: Requests, body: bytes) -> None:
    told = _acks_in(body)
    acks = [told.get(request["id"]) or {"id": request["id"]} for request in requests]
    while True:
        try:
            acknowledge(endpoint.location, endpoint.domain, endpoint.publisher, acks, f"push to {endpoint.publisher}")
            return
        except Unavailable as refusal:
            # A batch is certifying the domain. The answer has the new keys, so it is kept until that has ended.
            if refusal.code != "busy":
                raise
        except Refused as refusal:
            raise TransferFailed(f"The answer has a key that cannot be stored ({refusal.code}).") from None


def _acks_in(body: bytes) -> dict[int, dict[str, Any]]:
    """An answer that is meant as an ack but cannot be read is a failure: to go on would lose its keys and errors."""
    if b'"requests"' not in body:
        return {}
    try:
        answer = json.loads(body)
        listed = answer.get("requests") if isinstance(answer, dict) else None
        acks = [_Ack.model_validate(ack) for ack in listed] if isinstance(listed, list) else []
    except (ValueError, RecursionError):
        form = '{"requests": [{"id": 31, "key": "A-5"}, {"id": 32, "error": "…"}]}'
        raise TransferFailed(f"The answer is not an ack, as in {form}.") from None
    return {ack.id: {"id": ack.id, "key": ack.key, "error": ack.error and ack.error[:10_000]} for ack in acks}
