"""A channel's requests: the difference between a golden record and what that publisher has or was told."""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from psycopg.sql import SQL, Composable, Literal

from hub.config.domains import Publisher
from hub.db.statements import Statements, id_array
from hub.golden.scope import Scope
from hub.models import InitialLoad, Request
from hub.records.circles import circles

statements = Statements(__file__)

ECHO_WINDOW = timedelta(days=7)
"""How long after its ack a publisher may still send a file that is older than that ack."""


def open_channels(scope: Scope) -> dict[str, Publisher]:
    if not scope.domain.channels:
        return {}
    finished = set(scope.rows(InitialLoad).exclude(finished_at=None).values_list("publisher", flat=True))
    return {code: publisher for code, publisher in scope.domain.channels.items() if code in finished}


def derive_requests(scope: Scope, goldens: Composable, batch_id: int | None = None) -> dict[str, int]:
    """Bring the unread requests of these golden records up to date. Gives each publisher's number of withdrawn ones."""
    if not (channels := open_channels(scope)):
        return {}
    options = [
        {
            "publisher": code,
            "operations": publisher.requests,
            "keys": _key_holders(scope, code),
            "codes": channel_codes(scope, code),
        }
        for code, publisher in channels.items()
    ]
    given = {"channels": json.dumps(options), "batch": batch_id, "lists": _lists(scope)}
    withdrawn = dict(scope.sql(statements, "derive_requests", given, goldens=goldens))
    release(scope, stuck_in_circles(scope, goldens))
    return withdrawn


def stuck_in_circles(scope: Scope, goldens: Composable) -> list[int]:
    """Creates that wait for each other's keys would wait for ever. Gives one request of each such circle."""
    if not (parents := scope.own_references):
        return []
    waiting = scope.sql(statements, "read_waiting_creates", {"parents": parents}, goldens=goldens)
    return [circle[-1] for circle in circles(waiting)]


def release(scope: Scope, request_ids: list[int]) -> None:
    """Let these waiting requests go out, without the references that have no key yet. An update brings those later."""
    if request_ids:
        scope.rows(Request).filter(pk__in=request_ids, state=Request.State.WAITING).update(state=Request.State.UNREAD)


def derive_rejects(scope: Scope, links: Composable) -> None:
    if publishers := [code for code, publisher in open_channels(scope).items() if "reject" in publisher.requests]:
        scope.sql(statements, "derive_rejects", {"publishers": publishers}, links=links)


def rendered(scope: Scope, requests: Composable) -> Composable:
    """A SELECT of id, publisher, operation, changed, told and sent for these rows of hub_request."""
    options: dict[str, Any] = {
        code: {"fields": publisher.fields, "keys": _key_holders(scope, code), "codes": channel_codes(scope, code)}
        for code, publisher in scope.domain.publishers.items()
    }
    return statements.compose(
        "render_requests",
        requests=requests,
        channels=Literal(json.dumps(options)),
        shown_id=SQL("hub_shown_id(request.golden_id)" if scope.entity.is_mastered else "request.golden_id::text"),
        fields=Literal(list(scope.domain.fields)),
        empty_fields=Literal(json.dumps(dict.fromkeys(scope.domain.fields))),
        translated=Literal(sorted({name for each in options.values() for name in (*each["keys"], *each["codes"])})),
        lists=Literal(_lists(scope)),
    )


def listed(ids: Iterable[int]) -> Composable:
    """A SELECT of these ids, in a column `id`."""
    return SQL("SELECT unnest({}::bigint[]) AS id").format(Literal(id_array(sorted(set(ids)))))


def channel_codes(scope: Scope, publisher: str) -> dict[str, dict[str, list[str]]]:
    """For each field in which the publisher has codes of its own: the codes of each of the hub's values."""
    if not (tables := scope.domain.publishers[publisher].codes):
        return {}
    from hub.engine.publisher_codes import codes_by_value  # Late, because it imports Polars.

    return {name: codes_by_value(scope.entity.field[name], table) for name, table in tables.items()}


def _lists(scope: Scope) -> list[str]:
    return [name for name, field in scope.domain.fields.items() if field.many]


def _key_holders(scope: Scope, code: str) -> dict[str, list[str]]:
    """For each reference field: the publishers whose keys may name its target on this channel, best first."""
    holders = {}
    for field, name in scope.domain.references.items():
        target = scope.configuration.domains[name]
        # A publisher that is asked to create the target will have a key of its own, and could misread another's.
        will_have_key = code in target.channels and "create" in target.channels[code].requests
        holders[field] = [code] if will_have_key or not target.default_publisher else [code, target.default_publisher]
    return holders
