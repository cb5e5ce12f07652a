"""The rows of a list on a map. They are gathered into clusters in the database, so the answer is small at any size."""

from dataclasses import asdict, dataclass
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import transaction
from django.db.models import Q
from psycopg import ClientCursor
from psycopg.sql import SQL

from hub.db.statements import Statements, database, planner
from hub.errors import NotFound
from hub.lists.listing import Listing
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)

CELL = 44
"""The side of a cluster's square in pixels, of which the world has 256 at zoom 0 and twice as many at each next."""
MOST_CLUSTERS = 5000
MOST_ZOOM = 20

_NAMES = {"latitude": ("latitude", "lat"), "longitude": ("longitude", "lon", "lng", "long")}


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
    parts = _gathered(listing, matching, View(-90, -180, 90, 180, 0), cells=0)
    return {name: parts[0][name] for name in ("count", "south", "west", "north", "east")} if parts else {"count": 0}


def clusters(listing: Listing, matching: Q, view: View) -> list[dict[str, Any]]:
    """Each has a `count`, its centre and its edges. A single row also has its `key` and `title`."""
    found = _gathered(listing, matching, view, cells=256 * 2**view.zoom / CELL)
    single = listing.rows.filter(pk__in=[each["first"] for each in found if each["count"] == 1])
    named = single.values_list("pk", listing.key, listing.title)
    names = {id: {"key": key, "title": title} for id, key, title in named}
    return [names.get(each.pop("first"), {}) | each for each in found]


def _gathered(listing: Listing, matching: Q, view: View, cells: float) -> list[dict[str, Any]]:
    if not (fields := coordinates(listing.entity)):
        raise NotFound("no_coordinates", f"A {listing.entity.name} has no fields of the kinds latitude and longitude.")
    rows = listing.rows.filter(matching).values_list("pk", *map(listing.number, fields))
    try:
        select = ClientCursor(database()).mogrify(*rows.query.sql_with_params())
    except EmptyResultSet:
        return []
    values = asdict(view) | {"cells": cells, "most": MOST_CLUSTERS}
    # A row is only three numbers, so it pays to have other cores read them.
    with transaction.atomic(), planner(parallel_tuple_cost=0.001):
        cursor = statements.run("clusters", values, rows=SQL(select.replace("%", "%%")))
    return [dict(zip((column.name for column in cursor.description), row, strict=True)) for row in cursor]
