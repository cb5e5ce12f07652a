"""The template tags that draw a map. `static/assay/map.js` does the rest."""

import json
from collections.abc import Mapping
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from django import template
from django.conf import settings

from hub.lists.places import coordinates
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, MOST_DEGREES

register = template.Library()


@register.simple_tag
def map_settings() -> str:
    return json.dumps({"tiles": settings.ASSAY_MAP_TILES, "credit": settings.ASSAY_MAP_CREDIT})


@register.inclusion_tag("portal/lists/small_map.html")
def small_map(entity: Entity, *records: Any, style: str = "", folded: bool = False) -> dict[str, Any]:
    """Of one record's values. Several are lettered in their order, and drawn if at least two have a place.

    An argument may also be a list of candidates, each with its `fields`.
    """
    listed = [
        values
        for record in records
        for values in ([each["fields"] for each in record] if isinstance(record, list) else [record])
    ]
    points = [
        {"at": at, "letter": letter if len(listed) > 1 else "", "title": entity.title_of(values)}
        for letter, values in zip(ascii_uppercase, listed, strict=False)
        if (at := _place(entity, values))
    ]
    is_drawn = points and len(points) >= min(len(listed), 2)
    return {"points": points if is_drawn else [], "json": json.dumps(points), "style": style, "folded": folded}


@register.simple_tag
def distance(entity: Entity, one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    """Between two records' coordinates, which say little side by side. Empty unless both have them."""
    places = [_place(entity, values) for values in (one, other)]
    if not all(places):
        return ""
    import polars as pl

    from hub.golden.matching.things.places import metres

    (apart,) = metres(*(pl.DataFrame([place], list(MOST_DEGREES), orient="row") for place in places))
    return f"{apart:,.0f} m apart" if apart < 1000 else f"{apart / 1000:,.1f} km apart"


def _place(entity: Entity, values: Mapping[str, Any]) -> list[float] | None:
    with suppress(TypeError, ValueError):
        fields = coordinates(entity) or ()
        place = [float(values.get(field.name, values.get(ATTRIBUTE + field.name))) for field in fields]
        if place and abs(place[0]) <= MOST_DEGREES["latitude"] and abs(place[1]) <= MOST_DEGREES["longitude"]:
            return place
    return None
