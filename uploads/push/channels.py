"""Pushes a channel's requests, and takes the answer for their ack. The channel itself is the outbox."""

import json
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pydantic
from django.db import connections

from hub.config.document import get_configuration
from hub.db.refusals import refusing
from hub.errors import Refused, Unavailable, WrongState
from hub.golden.channels.acks import acknowledge
from hub.golden.channels.outbox import read_channel
from uploads.connections.guard import Guard, TransferFailed
from uploads.models import Delivery, Endpoint
from uploads.push.calls import call, encoded, note_accepted, waiting

FRESH_SECONDS = 1
"""A page that was read longer ago is read again before it is sent, as an erase or an ack may have changed it."""


@dataclass
class _Ack:
    id: int
    key: str | pydantic.StrictInt | None = None
    error: str | None = None


_ACKS = pydantic.TypeAdapter(list[_Ack])


@dataclass(frozen=True)
class _Page:
    """The requests of one call."""

    delivery: Delivery
    ids: list[int]
    data: bytes
    is_full: bool
    read_at: float


def send_pages(guard: Guard, endpoint: Endpoint) -> Generator[None]:
    """Yields after each call that was accepted. The next is made only once its ack is stored.

    While the endpoint is working off a backlog, a thread with its own connection reads one page ahead.
    """
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="ahead") as reader:
        page, has_answered = _oldest_page(endpoint), False
        try:
            while page:
                ahead = reader.submit(_page_after, endpoint, page) if has_answered and page.is_full else None
                _take_answer(endpoint, page, call(guard, endpoint, page.delivery, page.data))
                has_answered = True
                yield
                page = ahead.result() if ahead else None
                if not page or time.monotonic() - page.read_at > FRESH_SECONDS:
                    page = _oldest_page(endpoint)
        finally:
            reader.submit(connections.close_all)
    endpoint.note_success()


def _oldest_page(endpoint: Endpoint) -> _Page | None:
    """A call that failed is made again with the same requests and id, unless those have left the channel."""
    return _read_page(endpoint, 0, waiting(endpoint).first())


def _page_after(endpoint: Endpoint, page: _Page) -> _Page | None:
    try:
        with refusing():
            return _read_page(endpoint, page.ids[-1], None)
    except Unavailable:
        return None


def _read_page(endpoint: Endpoint, after: int, unanswered: Delivery | None) -> _Page | None:
    domain = get_configuration(endpoint.location).domains.get(endpoint.domain)
    if not (domain and (publisher := domain.channels.get(endpoint.publisher))):
        return None
    limit = min(publisher.push_limit, unanswered.about["requests"]) if unanswered else publisher.push_limit
    try:
        requests = read_channel(endpoint.location, endpoint.domain, endpoint.publisher, after, limit)
    except WrongState:  # Its initial load has begun again.
        requests = []
    ids, read_at = [request["id"] for request in requests], time.monotonic()
    about = {"requests": len(ids), "first": ids[0], "last": ids[-1]} if ids else None
    if unanswered and unanswered.about != about:
        waiting(endpoint).delete()
        unanswered = None
    if not about:
        return None
    delivery = unanswered or endpoint.deliveries.create(
        location=endpoint.location, type="channel.requests", about=about
    )
    return _Page(delivery, ids, encoded({"requests": requests}), len(ids) == publisher.push_limit, read_at)


def _take_answer(endpoint: Endpoint, page: _Page, body: bytes) -> None:
    told = _acks_in(body)
    acks = [told.get(id) or {"id": id} for id in page.ids]
    while True:
        try:
            with refusing():
                acknowledge(
                    endpoint.location, endpoint.domain, endpoint.publisher, acks, f"push to {endpoint.publisher}"
                )
                note_accepted(page.delivery)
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
        acks = _ACKS.validate_python(listed) if isinstance(listed, list) else []
    except (ValueError, RecursionError):
        form = '{"requests": [{"id": 31, "key": "A-5"}, {"id": 32, "error": "…"}]}'
        raise TransferFailed(f"The answer is not an ack, as in {form}.") from None
    return {ack.id: vars(ack) for ack in acks}
