"""A publisher's outbox: reading, acks, and the requests that an error has parked."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now
from psycopg.sql import SQL, Composable

from hub.config.document import get_configuration
from hub.db.refusals import refusing
from hub.db.statements import Statements, execute, id_array
from hub.errors import NotFound, Refused, WrongState, unknown
from hub.golden.channels.requests import (
    ECHO_WINDOW,
    derive_requests,
    listed,
    open_channels,
    release,
    rendered,
    stuck_in_circles,
)
from hub.golden.scope import Scope, shared_statements
from hub.golden.tasks import submit_upkeep
from hub.models import Batch, Location, Request
from hub.records.changed_since import last_applied
from hub.records.read import is_typed, typed_value
from hub.records.search import as_stored
from hub.schema.entities import KEY
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean
from hub.schema.values.lists import items_of

statements = Statements(__file__)

State = Request.State


@dataclass(frozen=True)
class Acknowledged:
    acked: int
    parked: int
    batch: Batch | None
    """The batch that links the keys for which a new link is not enough, such as one that was published before its ack.
    """


def backlog(location: Location, domain: str, publisher: str) -> QuerySet[Request]:
    return Request.objects.of(location).filter(domain=domain, publisher=publisher, state__in=Request.ON_CHANNEL)


def read_channel(
    location: Location, domain: str, publisher: str, after: int = 0, limit: int = 100
) -> list[dict[str, Any]]:
    """The oldest requests without an ack. Reading freezes them, so later changes follow in new requests."""
    scope = _channel(location, domain, publisher)
    if publisher not in open_channels(scope):
        raise WrongState(
            "initial_load_unfinished",
            f"The channel of {publisher} opens when its initial load has finished. "
            "With nothing to load, start that and finish it.",
        )
    on_channel = backlog(location, domain, publisher).filter(pk__gt=after)
    if scope.own_references and not on_channel.exists():
        _release_stored_circles(scope, publisher)
    page = on_channel.order_by("pk")[:limit]
    if State.UNREAD in page.values_list("state", flat=True):
        # A running batch may be about to withdraw or replace them.
        with refusing(), scope.locked():
            unread = [id for id, state in page.values_list("pk", "state") if state == State.UNREAD]
            scope.sql(statements, "mark_read", {"ids": id_array(unread)}, rendered=rendered(scope, _rows(unread)))
            return _shown(scope, page.values_list("pk", "publisher", "sent"))
    # A batch may have added an unread one since the look above. It is left for the next read.
    return _shown(scope, takewhile(lambda request: request[2], page.values_list("pk", "publisher", "sent")))


def _release_stored_circles(scope: Scope, publisher: str) -> None:
    """Release creates that wait for each other's keys. No batch may have come by to do so since they began to wait."""
    waiting = SQL(
        "SELECT golden_id AS id FROM hub_request"
        " WHERE location_id = {} AND domain = {} AND publisher = {} AND state = 'waiting'"
    ).format(scope.location.pk, scope.name, publisher)
    if stuck := stuck_in_circles(scope, waiting):
        with refusing(), scope.locked():
            release(scope, stuck)


def acknowledge(
    location: Location, domain: str, publisher: str, acks: Sequence[Mapping[str, Any]], actor: str
) -> Acknowledged:
    """An id that is not waiting for an ack is passed over, so that an ack can safely be sent again."""
    scope = _channel(location, domain, publisher)
    errors = {ack["id"]: as_stored(ack["error"]) for ack in acks if ack.get("error")}
    keys = _cleaned_keys({ack["id"]: ack["key"] for ack in acks if ack.get("key") is not None and not ack.get("error")})
    with refusing(), scope.locked():
        given = {"publisher": publisher, "window": ECHO_WINDOW, "single_link": publisher in scope.domain.single_link}
        parked = scope.sql(statements, "park", {**given, "ids": list(errors), "errors": list(errors.values())}).rowcount
        named = scope.sql(
            statements, "sort_keys", {**given, "ids": id_array(keys), "keys": list(keys.values())}
        ).fetchall()
        ids = id_array(ack["id"] for ack in acks if ack["id"] not in errors)
        (acked,) = scope.sql(statements, "acknowledge", {**given, "ids": ids}).fetchone()
        scope.sql(statements, "forget_old_told", {**given, "ids": ids})
        _link(scope, {id: key for id, key, is_plain in named if is_plain})
        batch = None
        if involved := [(id, key) for id, key, is_plain in named if not is_plain]:
            batch = submit_upkeep(scope, "take_keys", f"Keys that {publisher} acked", actor, keys=involved)
    return Acknowledged(acked, parked, batch)


def _link(scope: Scope, keys: Mapping[int, str]) -> None:
    if not keys:
        return
    given = {"requests": id_array(keys), "links": [], "keys": list(keys.values())}
    next_batch = last_applied(scope.location, scope.entity) + 1
    goldens = listed(id for (id,) in scope.sql(shared_statements, "link_created", {**given, "first_batch": next_batch}))
    derive_requests(scope, goldens)
    if scope.is_referred_to:
        referrers = defaultdict(list)
        for domain, _, golden_id in scope.sql(shared_statements, "referrers", goldens=goldens):
            referrers[domain].append(golden_id)
        for mate in scope.queue_mates:
            if mate.name in referrers:
                derive_requests(mate, listed(filter(None, referrers[mate.name])))


def parked(location: Location, domain: str | None = None) -> QuerySet[Request]:
    names = [Scope.of(location, domain).name] if domain else list(get_configuration(location).domains)
    return Request.objects.of(location).filter(domain__in=names, state=State.PARKED).order_by("pk")


def retry_request(location: Location, domain: str, request_id: int) -> None:
    """Ask again, with the golden record's present values."""
    scope = Scope.of(location, domain)
    with refusing(), scope.locked():
        request = _get_parked(scope, request_id)
        if request.operation == "reject":
            Request.unscoped.filter(pk=request.pk).update(state=State.UNREAD, error=None)
            return
        if not (request.golden_id or request.link_id):
            # The delete of an erased record, which cannot be derived again.
            Request.unscoped.filter(pk=request.pk).update(state=State.READ, error=None)
            return
        golden_ids = [id for (id,) in scope.sql(statements, "withdraw_request", {"id": request.pk})]
        derive_requests(scope, listed(filter(None, golden_ids)))


def drop_request(location: Location, domain: str, request_id: int) -> None:
    """Give up a parked request. The publisher is not asked for this again."""
    scope = Scope.of(location, domain)
    with refusing(), scope.locked():
        request = _get_parked(scope, request_id)
        Request.unscoped.filter(pk=request.pk).update(state=State.ACKED, acked_at=Now(), sent=None, error=None)


def _get_parked(scope: Scope, request_id: int) -> Request:
    if request := parked(scope.location, scope.name).filter(pk=request_id).first():
        return request
    raise NotFound("unknown_request", f"No request {request_id} of {scope.name} is parked. It may have been settled.")


def requests_json(location: Location, domain: str, requests: Iterable[Request]) -> list[dict[str, Any]]:
    """Show requests to a steward, without marking them as read."""
    scope, requests = Scope.of(location, domain), list(requests)
    unfixed = [request.pk for request in requests if request.sent is None]
    drafts = {id: json.loads(sent) for id, _, _, sent in execute(rendered(scope, _rows(unfixed)))} if unfixed else {}
    requests = [request for request in requests if request.sent or request.pk in drafts]
    shown = _shown(scope, ((each.pk, each.publisher, each.sent or drafts[each.pk]) for each in requests))
    return [
        content | {"publisher": request.publisher, "state": request.state, "error": request.error}
        for request, content in zip(requests, shown, strict=True)
    ]


def _channel(location: Location, domain: str, publisher: str) -> Scope:
    scope = Scope.of(location, domain)
    if publisher not in scope.domain.channels:
        refusal = unknown("channel", publisher, scope.domain.channels)
        raise NotFound(refusal.code, refusal.message)
    return scope


def _cleaned_keys(keys: Mapping[int, str]) -> dict[int, str]:
    """Clean the acked keys as the keys of contributions are cleaned. Empty ones are left out."""
    if not keys:
        return {}
    import polars as pl

    cleaned = clean(KEY, pl.Series([str(key) for key in keys.values()]), Conventions())
    if len(cleaned.faults):
        raise Refused(cleaned.faults["code"][0], f"The key of an ack: {cleaned.faults['message'][0]}")
    return {id: key for id, key in zip(keys, cleaned.values, strict=True) if key}


def _rows(ids: Sequence[int]) -> Composable:
    return SQL("SELECT * FROM hub_request WHERE id = ANY ({}::bigint[])").format(id_array(ids))


def _shown(scope: Scope, requests: Iterable[tuple[int, str, Any]]) -> list[dict[str, Any]]:
    """Each request is given as its id, its publisher and its `sent`."""
    declared, shown = scope.entity.declared, []
    names = [field.name for field in declared]
    typed = [field for field in declared if is_typed(field)]
    codes = {code: publisher.codes for code, publisher in scope.domain.publishers.items()}
    for id, publisher, sent in requests:
        told = sent["fields"]
        fields = {name: told[name] for name in names if name in told}
        for field in typed:
            if text := fields.get(field.name):
                # A code stays text, whatever the kind of the value that it stands for.
                is_code = field.name in codes.get(publisher, ())
                fields[field.name] = (items_of(text) if field.many else text) if is_code else typed_value(field, text)
        request = {
            "id": id,
            "operation": sent["operation"],
            "golden_id": sent["golden_id"],
            "key": sent["key"],
            "fields": fields,
            "changed": sent["changed"] or [name for name, value in fields.items() if value is not None],
        }
        if "reason" in sent:
            request["reason"] = sent["reason"]
        shown.append(request)
    return shown
