"""Lists that cost the same at any size: no counts, and no request that reads more than a bounded stretch."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from hub.errors import Refused

PAGE_SIZE = 50
STRETCH = 30_000
"""A search has no index, which every bulk load would pay for. It reads this many rows a request, and goes on."""


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next: str | None
    searching: bool = False
    """The page is not full yet, so `next` is fetched without a click."""
    nothing: bool = False


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def number(text: str) -> int:
    if not is_number(text):
        raise Refused("invalid_number", f"'{text}' is not a whole number.")
    return int(text)


def numbered(rows: QuerySet[Any], noun: str, search: str) -> int | None:
    """The row that a search names as the list writes it, `Batch 28`, or by its number alone."""
    digits = search.lower().removeprefix(noun).lstrip(" #")
    return int(digits) if is_number(digits) and rows.filter(pk=digits).exists() else None


def with_query(request: HttpRequest, **changes: object) -> str:
    query = request.GET.copy()
    for name, value in changes.items():
        query[name] = str(value)
    return f"{request.path}?{query.urlencode()}"


def page_of(
    request: HttpRequest,
    rows: QuerySet[Any],
    order: str,
    matching: Q | QuerySet[Any] | None = None,
    size: int = PAGE_SIZE,
) -> Page:
    """The next rows in `order`, a unique and indexed column, that are `matching`."""
    column = order.removeprefix("-")
    beyond, within = (f"{column}__gt", f"{column}__lte") if order == column else (f"{column}__lt", f"{column}__gte")
    rows = rows.order_by(order)
    if after := request.GET.get("after"):
        rows = rows.filter(**{beyond: after if column == "key" else number(after)})
    edge = None
    if isinstance(matching, QuerySet) or matching:
        edge = next(iter(rows.values_list(column, flat=True)[STRETCH : STRETCH + 1]), None)
        rows = rows.filter(matching) if isinstance(matching, Q) else (rows & matching).order_by(order)
        rows = rows if edge is None else rows.filter(**{within: edge})
    shown = number(request.GET.get("shown", "0"))
    wanted = size - shown % size
    found = list(rows[: wanted + 1])
    if len(found) > wanted:
        del found[wanted:]
        edge = getattr(found[-1], column)
    shown += len(found)
    if edge is None:
        return Page(found, None, nothing=not shown)
    return Page(found, with_query(request, after=edge, shown=shown), searching=len(found) < wanted)


def is_short(rows: QuerySet[Any], column: str) -> bool:
    """Whether one request may read them all, as sorting without an index does. `column` has an index."""
    return not rows.order_by(column).values_list(column)[STRETCH : STRETCH + 1]


def page_of_short(request: HttpRequest, rows: QuerySet[Any]) -> Page:
    """The next rows of a list that `is_short`, in its own order."""
    shown = number(request.GET.get("shown", "0"))
    found = list(rows[shown : shown + PAGE_SIZE + 1])
    further = with_query(request, shown=shown + PAGE_SIZE) if len(found) > PAGE_SIZE else None
    return Page(found[:PAGE_SIZE], further, nothing=not found and not shown)
