"""Finds the first rows of a large table that meet a condition for which there may be no index."""

from typing import Any

from django.db.models import F, OrderBy, Q, QuerySet

from hub.db.expressions import Sql, holds

WALKED = 5000
"""How many rows are first read in the order of the index. That is enough to find a page of any common value."""


def beyond(order: str) -> str:
    """The lookup for the rows after a position. `order` is a column, with `-` before it for the last first."""
    return f"{order[1:]}__lt" if order.startswith("-") else f"{order}__gt"


def first_matching(rows: QuerySet[Any], order: str, matching: Q, limit: int) -> list[Any]:
    """The first matching rows in `order`, a unique and indexed column.

    If the first rows of the index do not have enough, the value is rare, and a parallel scan of the rest is quicker.
    """
    column, rows = order.removeprefix("-"), rows.order_by(order)
    walked = max(WALKED, 2 * limit)
    if not matching or not (edge := list(rows.values_list(column, flat=True)[walked : walked + 1])):
        return list(rows.filter(matching)[:limit])
    rest = Q(**{beyond(order): edge[0]})
    found = list(rows.filter(~rest, matching)[:limit])
    if len(found) < limit:
        # An expression, so that the planner does not take the order's index again.
        unindexed = Sql("coalesce({0}, {0})", F(column))
        later = rows.filter(matching, holds(f"{{0}} {'>' if order == column else '<'} {{1}}", unindexed, edge[0]))
        found += later.order_by(OrderBy(unindexed, descending=order != column))[: limit - len(found)]
    return found
