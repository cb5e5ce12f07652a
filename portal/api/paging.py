"""Lists, a page at a time. A cursor holds the last position, so every page costs the same."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from django.core import signing
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.utils.urls import replace_query_param

from hub.db.seeking import beyond
from hub.errors import Refused
from hub.records.horizon import last_expired
from portal.api.call import Call
from portal.api.inputs import Input

MAX_LIMIT = 10_000


class Paged(Input):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=MAX_LIMIT, help_text="Results on a page.")
    cursor = serializers.CharField(required=False, help_text="Follow `next`, which sets it.")
    total = serializers.BooleanField(default=False, help_text="Also count the results of all pages.")


def total_field() -> serializers.IntegerField:
    return serializers.IntegerField(required=False, help_text="With total=true: the results of all pages.")


@cache
def page_of(shape: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    fields = {"results": shape(many=True), "next": serializers.CharField(allow_null=True, help_text="A URL.")}
    fields["total"] = total_field()
    return type(f"{shape.__name__}Page", (serializers.Serializer,), fields)


@cache
def history_of(shape: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    expired = serializers.IntegerField(required=False, help_text="The changes of batches up to this one have expired.")
    return type(f"{shape.__name__}History", (page_of(shape),), {"expired_up_to": expired})


def position(call: Call) -> Any:
    """Where the previous page ended, or None."""
    if "cursor" not in call.query:
        return None
    try:
        return _signer(call).unsign_object(call.query["cursor"])
    except signing.BadSignature:
        raise Refused("invalid_cursor", "This cursor is not from this list. Follow `next`, or start again.") from None


def page(call: Call, results: Iterable[Any], next_position: Any, count: Callable[[], int]) -> dict[str, Any]:
    """`count` is called only if the total is asked for."""
    following = None
    if next_position is not None:
        cursor = _signer(call).sign_object(next_position)
        following = replace_query_param(call.request.build_absolute_uri(), "cursor", cursor)
    return {"results": list(results), "next": following} | ({"total": count()} if call.query["total"] else {})


def page_through(
    call: Call, rows: QuerySet[Any], order: str, show: Callable[[list[Any]], Iterable[Any]]
) -> dict[str, Any]:
    """`order` names a unique field, with `-` for newest first. `show` turns a page's rows into JSON."""
    field, limit = order.removeprefix("-"), call.query["limit"]
    rest = rows if (after := position(call)) is None else rows.filter(**{beyond(order): after})
    found = list(rest.order_by(order)[: limit + 1])
    last = getattr(found[limit - 1], field) if len(found) > limit else None
    return page(call, show(found[:limit]), last, rows.count)


def page_of_list(call: Call, results: Sequence[Any]) -> dict[str, Any]:
    """For a short list that only grows at its end."""
    start = position(call) or 0
    end = start + call.query["limit"]
    return page(call, results[start:end], end if end < len(results) else None, lambda: len(results))


def page_of_history(call: Call, entity: str, changes: Sequence[Any]) -> dict[str, Any]:
    expired = last_expired(call.location, [entity])
    return page_of_list(call, changes) | ({"expired_up_to": expired} if expired else {})


def _signer(call: Call) -> signing.Signer:
    return signing.Signer(salt=f"cursor {call.request.path}")
