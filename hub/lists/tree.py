"""A hierarchy as a tree, one level at a time."""

from collections import defaultdict
from typing import Any

from django.db.models import BigIntegerField, Count, Func, Q, QuerySet

from hub.db.expressions import Sql, holds
from hub.lists.listing import Listing
from hub.records.hierarchy import has_id_among
from hub.records.search import alphabetical
from hub.schema.fields import Field


class Tree:
    """No index leads from a parent to its children, so one scan counts the children of all parents."""

    def __init__(self, listing: Listing, field: Field) -> None:
        self.listing, self.field = listing, field
        item = Func(listing.items(field), function="unnest") if field.many else listing.first_item(field)
        referring = listing.rows.filter(self._has_parent).values(of=Sql("{0}", item))
        counted = referring.annotate(count=Count("*")).values_list("of", "count")
        self.children = {int(parent): count for parent, count in counted}
        """The number of children of each record that has any."""

    def level(self, parent: int | None) -> QuerySet[Any]:
        """The `pk`, `key` and `title` of a record's children, or of the top. Those with children come first."""
        listing = self.listing
        below = ~self._has_parent if parent is None else listing.has_item(self.field, [str(parent)])
        is_leaf = Sql("NOT {0}", has_id_among(list(self.children)))
        rows = listing.rows.filter(below).order_by(is_leaf, alphabetical(listing.title), listing.order)
        return rows.values_list("pk", listing.key, listing.title)

    def descendants(self, ids: list[int]) -> dict[int, int]:
        """How many records are below each of these, at any depth. Not for a record that can have several parents."""
        if self.field.many:
            return {}
        parent = Sql("{0}::bigint", self.listing.first_item(self.field), output_field=BigIntegerField())
        branches = defaultdict(list)
        for id, above in self.listing.rows.filter(has_id_among(list(self.children))).values_list("pk", parent):
            branches[above].append(id)

        def count(top: int) -> int:
            found = [top]
            for id in found:
                found += (branch for branch in branches[id] if branch != top)
            return sum(self.children.get(id, 0) for id in found)

        return {id: count(id) for id in ids}

    @property
    def _has_parent(self) -> Q:
        return holds("{0} IS NOT NULL", self.listing.first_item(self.field))
