"""Takes records out of the wrapping that GeoJSON and OData put around each one."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from hub.schema.fields import fold
from uploads.readers.cells import BadCell
from uploads.readers.json_scanner import Number

_ODATA_DATE = re.compile(r"/Date\((-?\d{1,14})([-+]\d{4})?\)/")
_NO_POSITION = BadCell("…", "bad_geometry", "The geometry gives no single position. Send a point, or null.")


def unwrapped(items: list[Any]) -> list[Any]:
    first = next((item for item in items if type(item) is dict), {})
    if first.get("type") == "Feature" and ("properties" in first or "geometry" in first):
        return [_feature(item) if type(item) is dict else item for item in items]
    if any(map(_is_odata_name, first)):
        return [_odata(item) for item in items]
    return items


def _feature(feature: dict[str, Any]) -> dict[str, Any]:
    record = dict(feature["properties"]) if type(feature.get("properties")) is dict else {}
    names = set(map(fold, record))
    if "id" in feature and "id" not in names:
        record = {"id": feature["id"], **record}
    if "geometry" in feature:
        stated = {name for name in record if fold(name) in ("latitude", "longitude") and record[name] is not None}
        if len(stated) < 2:
            spelled = {fold(name): name for name in record}
            longitude, latitude = _position(feature["geometry"])
            record |= {spelled.get("latitude", "latitude"): latitude, spelled.get("longitude", "longitude"): longitude}
    return record


def _position(geometry: Any) -> tuple[Any, Any]:
    """A point's longitude and latitude. For a line or an area, the middle of the box around it."""
    points = list(_points(geometry))
    if len(points) < 2:
        return points[0] if points else (None, None)
    try:
        longitudes, latitudes = ([Decimal(number.decode()) for number in axis] for axis in zip(*points, strict=True))
        if 180 < max(longitudes) - min(longitudes) <= 360:
            return _NO_POSITION, _NO_POSITION  # It crosses the date line, or spans half the world.
        longitude, latitude = (str((min(axis) + max(axis)) / 2).encode() for axis in (longitudes, latitudes))
    except ArithmeticError:
        return _NO_POSITION, _NO_POSITION
    return longitude, latitude


def _points(geometry: Any) -> Iterator[tuple[Number, Number]]:
    waiting = [geometry]
    while waiting:
        part = waiting.pop()
        if type(part) is dict:
            waiting.append(part.get("coordinates") or part.get("geometries"))
        elif type(part) is list:
            numbers = [item.encode() if type(item) is str else item for item in part[:2]]
            if list(map(type, numbers)) == [Number, Number]:
                yield numbers[0], numbers[1]
            else:
                waiting += part


def _is_odata_name(name: str) -> bool:
    return name == "__metadata" or "@odata." in name


def _odata(value: Any) -> Any:
    """Without the links and versions that OData adds, and with its dates as ISO text."""
    if type(value) is not dict:
        return value
    record: dict[str, Any] = {}
    for name, member in value.items():
        if type(member) is dict:
            if "__deferred" not in member and not _is_odata_name(name):
                inner = {name: item for name, item in member.items() if not _is_odata_name(name)}
                record[name] = list(map(_odata, inner["results"])) if type(inner.get("results")) is list else inner
        elif type(member) is str and (date := _ODATA_DATE.fullmatch(member)):
            moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=max(int(date[1]), -62135596800000))
            # Without an offset it is a local time, and at midnight a date.
            local = moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
            record[name] = moment.isoformat() if date[2] else local
        elif not _is_odata_name(name):
            record[name] = member
    return record
