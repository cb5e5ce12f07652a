"""The rows of a list on a map. They are gathered into clusters in the database, so the answer is small at any size."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Avg, Count, F, Max, Min, Q, QuerySet

from hub.db.expressions import Sql
from hub.errors import NotFound
from hub.lists.listing import Listing
from hub.schema.entities import Entity
from hub.schema.fields import MOST_DEGREES, Field

CELL = 64
"""The side of a cluster's square in pixels, of which the world has 256 at zoom 0 and twice as many at each next."""
MOST_CLUSTERS = 3000
MOST_ZOOM = 20

_NAMES = {"latitude": ("latitude", "lat"), "longitude": ("longitude", "lon", "lng", "long")}
_EDGES = {"south": Min("y"), "west": Min("x"), "north": Max("y"), "east": Max("x")}


@dataclass(frozen=True)
class View:
    south: float
    west: float
    north: float
    east: float
    zoom: float


def coordinates(entity: Entity) -> tuple[Field, Field] | None:
    """Its latitude and longitude: the first fields of these kinds, or else decimals that are called so."""

    def field_for(kind: str) -> Field | None:
        single = [field for field in entity.fields if not field.many]
        named = (field for field in single if field.kind == "decimal" and field.name.lower() in _NAMES[kind])
        return next((field for field in single if kind in (field.kind, field.matched_as)), next(named, None))

    latitude, longitude = field_for("latitude"), field_for("longitude")
    return (latitude, longitude) if latitude and longitude else None


def extent(listing: Listing, matching: Q) -> dict[str, Any]:
    """The `count` of the rows that have a place, and the edges of the box that holds them."""
    return _placed(listing, matching, -90, -180, 90, 180).aggregate(count=Count("*"), **_EDGES)


def clusters(listing: Listing, matching: Q, view: View) -> list[dict[str, Any]]:
    """Each has a `count`, its centre and its edges. A single row also has its `key` and `title`."""
    cells = 256 * 2**view.zoom / CELL
    rows = _placed(listing, matching, view.south, view.west, view.north, view.east)
    # Mercator's projection, so that the cells are squares on the screen. It has no place for the poles.
    row = "floor(asinh(tan(radians({0} * 0.9999))) * {1}::float8 / 2 / pi())::int"
    grouped = rows.values(
        cell_x=Sql("floor({0} * {1}::float8 / 360)::int", F("x"), cells), cell_y=Sql(row, F("y"), cells)
    )
    figures = {"count": Count("*"), "lat": Avg("y"), "lng": Avg("x"), "first": Min("pk"), **_EDGES}
    found = list(grouped.annotate(**figures).values(*figures)[:MOST_CLUSTERS])
    single = listing.rows.filter(pk__in=[each["first"] for each in found if each["count"] == 1])
    names = {
        id: {"key": key, "title": title} for id, key, title in single.values_list("pk", listing.key, listing.title)
    }
    return [names.get(each.pop("first"), {}) | each for each in found]


def _placed(listing: Listing, matching: Q, south: float, west: float, north: float, east: float) -> QuerySet[Any]:
    if not (fields := coordinates(listing.entity)):
        raise NotFound("no_coordinates", f"A {listing.entity.name} has no fields of the kinds latitude and longitude.")
    y, x = map(listing.number, fields)
    most_y, most_x = (float(MOST_DEGREES[kind]) for kind in _NAMES)
    box = Q(y__range=(max(south, -most_y), min(north, most_y)), x__range=(max(west, -most_x), min(east, most_x)))
    return listing.rows.annotate(y=y, x=x).filter(box, matching)
