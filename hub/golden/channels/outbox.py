"""A publisher's outbox: reading it, and the requests that an error has parked."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now
from psycopg.sql import SQL, Composable
from pydantic_core import from_json

from hub.config.document import get_configuration
from hub.db.refusals import refusing
from hub.db.statements import Statements, execute, id_array
from hub.errors import NotFound, WrongState, unknown
from hub.golden.channels.requests import (
    derive_requests,
    listed,
    open_channels,
    release,
    rendered,
    stuck_in_circles,
)
from hub.golden.scope import Scope
from hub.models import Location, Request
from hub.records.read import is_typed, typed_value
from hub.schema.values.lists import items_of

statements = Statements(__file__)

State = Request.State


def backlog(location: Location, domain: str, publisher: str) -> QuerySet[Request]:
    return Request.objects.of(location).filter(domain=domain, publisher=publisher, state__in=Request.ON_CHANNEL)


def read_channel(
    location: Location, domain: str, publisher: str, after: int = 0, limit: int = 100
) -> list[dict[str, Any]]:
    """The oldest requests without an ack. Reading freezes them, so later changes follow in new requests."""
    scope = channel_scope(location, domain, publisher)
    if publisher not in open_channels(scope):
        raise WrongState(
            "initial_load_unfinished",
            f"The channel of {publisher} opens when its initial load has finished. "
            "With nothing to load, start that and finish it.",
        )
    page, given = statements.compose("page"), {"publisher": publisher, "after": after, "limit": limit}
    first, has_unread = scope.sql(statements, "look_at_page", given, page=page).fetchone()
    if first is None and _release_stored_circles(scope, publisher):
        first, has_unread = scope.sql(statements, "look_at_page", given, page=page).fetchone()
    if first is None:
        return []
    given["after"] = first - 1
    if has_unread:
        # A running batch may be about to withdraw or replace them.
        with refusing(), scope.locked("reads"):
            content = rendered(scope, SQL("SELECT unread.*"))
            rows = scope.sql(statements, "mark_read", given, page=page, rendered=content).fetchall()
    else:
        rows = scope.sql(statements, "read_again", given, page=page).fetchall()
    present = _Presenter(scope, publisher)
    return [
        present(id, operation, changed, from_json(told or "{}"), from_json(sent))
        for id, operation, changed, told, sent in rows
    ]


def _release_stored_circles(scope: Scope, publisher: str) -> bool:
    """Release creates that wait for each other's keys. False if there are none.

    No batch may have come by to do so since they began to wait.
    """
    waiting = SQL(
        "SELECT golden_id AS id FROM hub_request"
        " WHERE location_id = {} AND domain = {} AND publisher = {} AND state = 'waiting'"
    ).format(scope.location.pk, scope.name, publisher)
    if stuck := stuck_in_circles(scope, waiting):
        with refusing(), scope.locked():
            release(scope, stuck)
    return bool(stuck)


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
    drafts = {
        id: (from_json(told or "{}"), from_json(sent))
        for id, *_, told, sent in (execute(rendered(scope, _rows(unfixed))) if unfixed else ())
    }
    presenters = {code: _Presenter(scope, code) for code in {request.publisher for request in requests}}
    return [
        presenters[each.publisher](each.pk, each.operation, each.changed, *content)
        | {"publisher": each.publisher, "state": each.state, "error": each.error}
        for each in requests
        if (content := (each.told or {}, each.sent) if each.sent else drafts.get(each.pk))
    ]


def channel_scope(location: Location, domain: str, publisher: str) -> Scope:
    scope = Scope.of(location, domain)
    if publisher not in scope.domain.channels:
        raise unknown("channel", publisher, scope.domain.channels, NotFound)
    return scope


def _rows(ids: Sequence[int]) -> Composable:
    return SQL("SELECT * FROM hub_request WHERE id = ANY ({}::bigint[])").format(id_array(ids))


class _Presenter:
    """Turns the stored columns of one publisher's requests into what it reads."""

    def __init__(self, scope: Scope, publisher: str) -> None:
        declared = scope.entity.declared
        self.names = [field.name for field in declared]
        self.typed = [field for field in declared if is_typed(field)]
        self.coded = scope.domain.publishers[publisher].codes if publisher in scope.domain.publishers else ()

    def __call__(
        self, id: int, operation: str, changed: list[str] | None, told: dict[str, Any], sent: dict[str, Any]
    ) -> dict[str, Any]:
        values = told | sent["fields"] if "fields" in sent else told
        fields = {name: values[name] for name in self.names if name in values}
        for field in self.typed:
            if text := fields.get(field.name):
                # A code stays text, whatever the kind of the value that it stands for.
                is_code = field.name in self.coded
                fields[field.name] = (items_of(text) if field.many else text) if is_code else typed_value(field, text)
        request = {
            "id": id,
            "operation": operation,
            "golden_id": sent["golden_id"],
            "key": sent["key"],
            "fields": fields,
            "changed": changed or [name for name, value in fields.items() if value is not None],
        }
        if "reason" in sent:
            request["reason"] = sent["reason"]
        return request
