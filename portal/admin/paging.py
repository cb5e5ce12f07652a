"""Lists, a page at a time."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from hub.db.seeking import beyond, first_matching
from hub.errors import Refused

PAGE_SIZE = 50


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next: str | None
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


def page_of(request: HttpRequest, rows: QuerySet[Any], order: str, matching: Q | None = None) -> Page:
    """The next rows in `order`, a unique and indexed column, that are `matching`."""
    column = order.removeprefix("-")
    if after := request.GET.get("after"):
        rows = rows.filter(**{beyond(order): after if column == "key" else number(after)})
    found = first_matching(rows, order, matching or Q(), PAGE_SIZE + 1)
    further = with_query(request, after=getattr(found[-2], column)) if len(found) > PAGE_SIZE else None
    return Page(found[:PAGE_SIZE], further, nothing=not found and not after)


def page_of_sorted(request: HttpRequest, rows: QuerySet[Any]) -> Page:
    """The next rows of a list whose order has no index."""
    shown = number(request.GET.get("shown", "0"))
    found = list(rows[shown : shown + PAGE_SIZE + 1])
    further = with_query(request, shown=shown + PAGE_SIZE) if len(found) > PAGE_SIZE else None
    return Page(found[:PAGE_SIZE], further, nothing=not found and not shown)
