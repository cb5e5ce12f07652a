"""An entity's records or a domain's golden records: as a table, a map or a tree, counted and exported."""

import math
from typing import Any
from urllib.parse import urlencode

from django.contrib.messages import ERROR
from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase, JsonResponse

from hub.errors import Refused, unknown
from hub.golden.reading.find import find_golden
from hub.lists import places
from hub.lists.filters import TESTS, UNDER
from hub.lists.listing import Listing
from hub.lists.sorting import ordering
from hub.lists.tree import Tree
from hub.models import Link
from hub.records.hierarchy import parent_field
from hub.records.search import as_stored
from hub.schema.fields import Field
from hub.schema.values.lists import as_cell, items_of
from portal.admin import paging
from portal.admin.list_query import ListQuery
from portal.admin.record_values import record_rows, stored_name
from portal.admin.site import Visit, page
from portal.admin.tags import label
from portal.downloads import download
from portal.models import Role
from uploads.writers.export import export

ATTRIBUTES_SHOWN = 3
GOLDEN_COLUMNS = 6


@page("records/<slug:name>/", get=Role.VIEWER)
def records(visit: Visit, name: str) -> HttpResponse:
    visit.entity(name, domain=False)
    return _list(ListQuery.of(visit, name))


@page("golden/<slug:domain>/", get=Role.VIEWER)
def golden_records(visit: Visit, domain: str) -> HttpResponse:
    if visit.entity(domain, domain=True).is_mastered:
        return visit.redirect("golden_records", domain)
    return _list(ListQuery.of(visit, domain))


@page("count/<slug:name>/", get=Role.VIEWER)
def record_count(visit: Visit, name: str) -> HttpResponse:
    return HttpResponse(f"{ListQuery.of(visit, name).rows.count():,}")


@page("records/<slug:name>/export/<slug:format>", get=Role.VIEWER)
def export_records(visit: Visit, name: str, format: str) -> HttpResponseBase:
    query = ListQuery.of(visit, name)
    ids = list(query.rows.values_list("pk", flat=True)) if query.is_narrowed else None
    return download(export(visit.location, name, format, ids=ids), f"{query.listing.entity.plural}.{format}")


@page("records/<slug:name>/places/", get=Role.VIEWER)
def record_places(visit: Visit, name: str) -> HttpResponse:
    """For the map: the clusters in `box`, which is south, west, north, east and zoom. Without one, the extent."""
    query = ListQuery.of(visit, name)
    if not visit.query("box"):
        return JsonResponse(places.extent(query.listing, query.matching))
    try:
        numbers = [float(text) for text in visit.query("box").split(",")]
        view = places.View(*numbers)
    except (TypeError, ValueError):
        view = None
    if not (view and all(map(math.isfinite, numbers)) and 0 <= view.zoom <= places.MOST_ZOOM):
        raise Refused("invalid_box", "A box is five numbers: south, west, north, east and zoom.")
    found = places.clusters(query.listing, query.matching, view)
    links = [each | {"link": _address(visit, query.listing, each["key"])} if "key" in each else each for each in found]
    return JsonResponse({"clusters": links})


@page("records/<slug:name>/branches/", get=Role.VIEWER)
def record_branches(visit: Visit, name: str) -> HttpResponse:
    """For the tree: the records directly under the one with the id `parent`, or those at the top."""
    listing = visit.listing(name)
    tree = Tree(listing, field := _hierarchy(visit, listing))
    parent = paging.number(visit.query("parent")) if visit.query("parent") else None
    level = paging.page_of_sorted(visit.request, tree.level(parent))
    descendants = tree.descendants([id for id, *_ in level.rows])
    whole = visit.url("golden_records" if listing.is_golden else "records", name)

    def branch(id: int, key: str, title: str) -> dict[str, Any]:
        cell = as_cell([key]) if field.many else key
        return {
            "id": id,
            "key": key,
            "title": title,
            "link": _address(visit, listing, key),
            "children": tree.children.get(id),
            "children_query": urlencode({f"is.{field.name}": cell}),
            "descendants": descendants.get(id),
            "descendants_query": field is listing.entity.hierarchies[0] and urlencode({f"is.{UNDER}": key}),
        }

    branches = [branch(*row) for row in level.rows]
    return visit.fragment("lists/branches", entity=listing.entity, by=field, page=level, branches=branches, whole=whole)


def _list(query: ListQuery) -> HttpResponse:
    visit, listing, entity = query.visit, query.listing, query.listing.entity
    coordinates = places.coordinates(entity)
    view = visit.query("view")
    view = view if (view == "map" and coordinates) or (view == "tree" and entity.hierarchies) else ""
    tabs = [("Table", "", ""), *([("Map", "map", "")] if coordinates else [])]
    for field in entity.hierarchies:
        tabs.append(
            ("Tree" if len(entity.hierarchies) == 1 else f"Tree by {label(field.name).lower()}", "tree", field.name)
        )
    by = _hierarchy(visit, listing).name if view == "tree" else ""
    context: dict[str, Any] = {
        "entity": entity,
        "view": view,
        "by": by,
        "tabs": [(text, query.encoded(view=to, by=of), (to, of) == (view, by)) for text, to, of in tabs],
        "coordinates": coordinates,
        "asked": query.encoded(view="", by=""),
        "narrowed": query.is_narrowed and view != "tree",
        "may_edit": visit.may["steward" if listing.is_golden else "publish"],
    }
    status = 200
    if view != "tree":
        context |= _toolbar(query)
        try:
            matching = query.matching
            context |= {"is_valid": True} | ({} if view else _table(query, matching, context["columns"]))
        except Refused as refused:
            # Shown above the filters, where it can be corrected.
            visit.say(refused.message, ERROR)
            context, status = context | {"rows": []}, 400
    return visit.render(f"lists/{view or 'table'}", label(entity.plural), status=status, **context)


def _table(query: ListQuery, matching: Q, columns: list[str]) -> dict[str, Any]:
    visit, listing = query.visit, query.listing
    rows, sort, first = listing.rows.only(listing.order), visit.query("sort") or "key", []
    if sort.removeprefix("-") == "key":
        exact = _exactly(query)
        first = [] if visit.query("after") else exact
        others = matching & ~Q(pk=exact[0].pk) if exact else matching
        listed = paging.page_of(visit.request, rows, sort.replace("key", listing.order), others)
    else:
        listed = paging.page_of_sorted(visit.request, rows.filter(matching).order_by(*ordering(listing, sort)))
    shown = [*first, *listed.rows]
    publishers: dict[str, list[str]] = {str(row.pk): [] for row in shown}
    if listing.is_golden:
        links = Link.objects.of(visit.location).filter(golden__in=shown, state=Link.State.LIVE)
        for id, code in links.order_by("publisher").values_list("golden", "publisher").distinct():
            publishers[str(id)].append(code)
    is_whole = not (listed.next or visit.query("after") or visit.query("shown"))
    return {
        "page": listed,
        "rows": record_rows(visit, listing.entity, shown, columns),
        "publishers": listing.is_golden and publishers,
        "sort": sort,
        "total": len(shown) if is_whole else None,
    }


def _exactly(query: ListQuery) -> list[Any]:
    """The record whose key or golden id is the search. It comes first."""
    listing, search = query.listing, as_stored(query.visit.query("q"))
    if not search:
        return []
    if listing.is_golden:
        return list(find_golden(listing.location, listing.entity.name, golden_id=search).filter(query.without_search))
    return list(listing.rows.filter(query.without_search, key=search))


def _toolbar(query: ListQuery) -> dict[str, Any]:
    visit, listing, entity = query.visit, query.listing, query.listing.entity
    sample, attributes = listing.sample, listing.attribute_names()
    offered = [*(field.name for field in entity.main_fields[1:]), *attributes]
    usual = offered[:GOLDEN_COLUMNS] if listing.is_golden else [*entity.listed, *attributes[:ATTRIBUTES_SHOWN]]
    chosen = [column for column in offered if column in visit.request.GET.getlist("column")]
    boxed = [entity.field[name] for name in entity.filtered if not listing.is_golden]
    boxes = [field.name for field in boxed] + [UNDER] * bool(entity.hierarchies and UNDER not in entity.field)
    values = {name: query.filters.get(name, [""])[0] for name in boxes}

    def seen(field: Field) -> list[str]:
        """The values that a filter offers. They are complete only for a code list, and otherwise come from a sample."""
        texts = [] if field.target or field.codes else sample.values_list(listing.stored(field), flat=True)
        return sorted({item for text in texts if text for item in (items_of(text) if field.many else [text])})[:100]

    targets = {stored_name(field): field.target for field in entity.fields if field.target in visit.entities}
    domain = visit.configuration.domains.get(entity.name)
    return {
        "columns": chosen or usual,
        "offered": offered,
        "targets": targets,
        "tests": TESTS,
        "boxes": [(field, values[field.name], seen(field)) for field in boxed],
        "under": values.get(UNDER),
        "chips": query.chips(boxes),
        "publisher_codes": list(domain.publishers) if domain else [],
    }


def _hierarchy(visit: Visit, listing: Listing) -> Field:
    fields = {field.name: field for field in listing.entity.hierarchies}
    name = visit.query("by") or parent_field(listing.entity).name
    if name not in fields:
        raise unknown("hierarchy", name, fields)
    return fields[name]


def _address(visit: Visit, listing: Listing, key: str) -> str:
    name = listing.entity.name
    return visit.url("golden_record", name, key) if listing.is_golden else visit.url("record", name, key=key)
