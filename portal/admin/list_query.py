"""What a list's address asks for: a search, filters and a publisher. Its map, total and export share that."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q, QuerySet

from hub.golden.reading.find import find_golden
from hub.lists.filters import TESTS, UNDER, filtered, split_test
from hub.lists.listing import Listing
from hub.lists.words import searched
from hub.mastering import reading as mastered
from hub.records.failing import FAILING
from hub.records.lacking import LACKING
from portal.admin.site import Visit
from portal.admin.tags import label

_OF_THE_VIEW = ("q", "publisher", "sort", "column", "view", "by")
_SPECIAL = {UNDER: "Under", FAILING: "Fails the check", LACKING: "Lacks"}


@dataclass
class ListQuery:
    visit: Visit
    listing: Listing

    @classmethod
    def of(cls, visit: Visit, entity: str) -> "ListQuery":
        return cls(visit, visit.listing(entity))

    @cached_property
    def filters(self) -> dict[str, list[str]]:
        """Each `is.FIELD` that has a value, and each `field` with its `test` and `value`."""
        query = self.visit.request.GET
        given = [(name[3:], text) for name, texts in query.lists() if name.startswith("is.") for text in texts if text]
        triples = zip_longest(*(query.getlist(name) for name in ("field", "test", "value")), fillvalue="")
        given += [(field + test, text) for field, test, text in triples if field]
        filters = defaultdict(list)
        for name, text in dict.fromkeys((name, text.strip()) for name, text in given):
            filters[name].append(text)
        return dict(filters)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.filters or self.visit.query("q") or self.visit.query("publisher"))

    @cached_property
    def without_search(self) -> Q:
        location, entity = self.visit.location, self.listing.entity
        found = filtered(self.listing, self.filters, loosely=True)
        if not (publisher := self.visit.query("publisher")):
            return found
        if self.listing.is_golden:
            return found & Q(pk__in=find_golden(location, entity.name, publisher=publisher).values("pk"))
        return found & (
            mastered.named(location, entity, None, publisher) if entity.is_mastered else Q(publisher=publisher)
        )

    @cached_property
    def matching(self) -> Q:
        return self.without_search & searched(self.listing, self.visit.query("q"))

    @property
    def rows(self) -> QuerySet[Any]:
        return self.listing.rows.filter(self.matching)

    def encoded(self, without: tuple[str, str] | None = None, **changes: str) -> str:
        """The query of the list's first page, without one filter or with other parameters."""
        query = self.visit.request.GET
        kept = [(name, text) for name in _OF_THE_VIEW if name not in changes for text in query.getlist(name)]
        pairs = [(name, text) for name, text in (*kept, *changes.items()) if text]
        for name, texts in self.filters.items():
            for text in (text for text in texts if (name, text) != without):
                pairs += [(f"is.{name}", text)] if text else [("field", name), ("value", "")]
        return "?" + urlencode(pairs)

    def chips(self, boxes: list[str]) -> list[dict[str, str]]:
        """The filters in words, but for those that the toolbar's boxes show."""
        return [
            {
                "name": name,
                "value": text,
                "words": self._words(name, text, bool(place)),
                "off": self.encoded((name, text)),
            }
            for name, texts in self.filters.items()
            for place, text in enumerate(texts)
            if place or not text or name not in boxes
        ]

    def _words(self, name: str, text: str, is_further: bool) -> str:
        column, test = split_test(self.listing, name)
        if column in _SPECIAL and column not in self.listing.entity.field:
            words = f"{_SPECIAL[column]} {text}"
        else:
            words = f"{label(column)} {TESTS[test]} {text or 'empty'}"
        return f"or {words}" if is_further and test != ".not" else words
