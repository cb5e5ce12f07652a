"""Lists, a page at a time. A cursor holds the last position, so every page costs the same."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from django.core import signing
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.utils.urls import replace_query_param

from hub.errors import Refused
from portal.api.call import Call
from portal.api.inputs import Input

MAX_LIMIT = 10_000


class Paged(Input):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=MAX_LIMIT, help_text="Results on a page.")
    cursor = serializers.CharField(required=False, help_text="Follow `next`, which sets it.")


@cache
def page_of(shape: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    fields = {"results": shape(many=True), "next": serializers.CharField(allow_null=True, help_text="A URL.")}
    return type(f"{shape.__name__}Page", (serializers.Serializer,), fields)


def position(call: Call) -> Any:
    """Where the previous page ended, or None."""
    if "cursor" not in call.query:
        return None
    try:
        return _signer(call).unsign_object(call.query["cursor"])
    except signing.BadSignature:
        raise Refused("invalid_cursor", "This cursor is not from this list. Follow `next`, or start again.") from None


def page(call: Call, results: Iterable[Any], next_position: Any) -> dict[str, Any]:
    following = None
    if next_position is not None:
        cursor = _signer(call).sign_object(next_position)
        following = replace_query_param(call.request.build_absolute_uri(), "cursor", cursor)
    return {"results": list(results), "next": following}


def page_through(
    call: Call, rows: QuerySet[Any], order: str, show: Callable[[list[Any]], Iterable[Any]]
) -> dict[str, Any]:
    """`order` names a unique field, with `-` for newest first. `show` turns a page's rows into JSON."""
    field, limit = order.removeprefix("-"), call.query["limit"]
    if (after := position(call)) is not None:
        rows = rows.filter(**{f"{field}__{'gt' if field == order else 'lt'}": after})
    found = list(rows.order_by(order)[: limit + 1])
    return page(call, show(found[:limit]), getattr(found[limit - 1], field) if len(found) > limit else None)


def page_of_list(call: Call, results: Sequence[Any]) -> dict[str, Any]:
    """For a short list that only grows at its end."""
    start = position(call) or 0
    end = start + call.query["limit"]
    return page(call, results[start:end], end if end < len(results) else None)


def _signer(call: Call) -> signing.Signer:
    return signing.Signer(salt=f"cursor {call.request.path}")
