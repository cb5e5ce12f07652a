"""What a control that takes a key or a golden id offers while someone types."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse

from hub.config.domains import HUB
from hub.db.seeking import first_matching
from hub.golden.reading.find import find_golden
from hub.lists.filters import filtered
from hub.lists.listing import Listing
from hub.lists.words import searched
from hub.records.search import as_stored
from hub.schema.values.lists import as_cell
from portal.admin.paging import with_query
from portal.admin.site import Visit, page
from portal.models import Role

SUGGESTED = 8


@page("suggest/<slug:name>/", get=Role.VIEWER)
def suggest(visit: Visit, name: str) -> HttpResponse:
    """First what an index finds at once. If that is too little, `next` leads to a search, which may take a second."""
    listing, text = visit.listing(name), as_stored(visit.query("q"))
    rows, site = listing.rows, listing.entity.belongs_to
    text = text.removeprefix(f"{HUB}:") if listing.is_golden else text
    if site and visit.query("site"):
        rows = rows.filter(filtered(listing, {site: [visit.query("site")]}))
    further = None
    if visit.query("search") or not text:
        found = first_matching(_named(listing, rows), listing.order, searched(listing, text), SUGGESTED)
    else:
        found = [each for starting in _starting(listing, rows, text) for each in _named(listing, starting)[:SUGGESTED]]
        further = with_query(visit.request, search=1) if len(found) < SUGGESTED else None
    titles = list(dict(found).items())[:SUGGESTED]
    options = [{"key": key, "item": as_cell([key]), "name": "" if title == key else title} for key, title in titles]
    return JsonResponse({"options": options, "next": further})


def _starting(listing: Listing, rows: QuerySet[Any], text: str) -> list[QuerySet[Any]]:
    if listing.is_golden:
        return [find_golden(listing.location, listing.entity.name, golden_id=text)]
    return [rows.filter(key__gte=start, key__lt=start + "\U0010ffff") for start in dict.fromkeys((text, text.upper()))]


def _named(listing: Listing, rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.order_by(listing.order).values_list(listing.key, listing.title)
