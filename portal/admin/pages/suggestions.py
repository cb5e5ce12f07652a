"""What a control that takes a key or a golden id offers while someone types."""

from django.db.models import Q
from django.http import HttpResponse, JsonResponse

from hub.config.domains import HUB
from hub.golden.reading.find import find_golden
from hub.models import Record
from hub.records.search import as_stored, condition
from hub.schema.entities import Entity
from hub.schema.values.lists import as_cell
from portal.admin.paging import page_of
from portal.admin.site import Visit, page
from portal.models import Role

SUGGESTED = 8

Found = tuple[list[tuple[str, str]], str | None]
"""Keys with their names, and where the search goes on if it has found too few."""


@page("suggest/<slug:name>/", get=Role.VIEWER)
def suggest(visit: Visit, name: str) -> HttpResponse:
    entity = visit.entity(name)
    found, further = (_golden_records if entity.is_certified else _records)(visit, entity, as_stored(visit.query("q")))
    options = [{"key": key, "item": as_cell([key]), "name": name} for key, name in found]
    return JsonResponse({"options": options, "next": further})


def _records(visit: Visit, entity: Entity, text: str) -> Found:
    stored = entity.records(visit.location)
    if (site := visit.query("site")) and entity.belongs_to:
        stored = stored.filter(condition(visit.location, entity, "", {entity.belongs_to: [site]}))
    found: list[Record] = []
    if not visit.query("after"):
        # The index finds the start of a key at once, wherever it is in the order.
        for start in dict.fromkeys((text, text.upper())):
            found += stored.filter(key__gte=start, key__lt=start + "\U0010ffff").order_by("key")[:SUGGESTED]
    further = None
    if text and len(found) < SUGGESTED:
        listed = page_of(visit.request, stored, "key", condition(visit.location, entity, text), SUGGESTED)
        found += listed.rows
        further = listed.next if listed.searching else None
    titles = {record.key: entity.title_of(record.attributes | vars(record)) for record in found}
    return list(titles.items())[:SUGGESTED], further


def _golden_records(visit: Visit, entity: Entity, text: str) -> Found:
    text = text.removeprefix(f"{HUB}:")
    matching = find_golden(visit.location, entity.name, search=text) if text else Q()
    listed = page_of(visit.request, find_golden(visit.location, entity.name), "id", matching, SUGGESTED)
    named = list(find_golden(visit.location, entity.name, golden_id=text)) if not visit.query("after") else []
    found = {str(record.pk): entity.title_of(record.values) for record in (*named, *listed.rows)}
    return list(found.items()), listed.next if listed.searching else None
