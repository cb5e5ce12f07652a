"""Records as pages show them: attributes beside the fields, and times on the clocks of the record's site."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.timezone import get_current_timezone_name

from hub.models import Location, Site
from hub.records.read import record_json
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from portal.admin.wording import clock, flat


@dataclass(frozen=True)
class RecordValues:
    entity: Entity
    stored: dict[str, Any]
    """Under the name of a typed field, or `attributes.NAME`."""
    zone: ZoneInfo
    """The one in which a batch reads this record's times, where they have no offset."""

    @property
    def key(self) -> str:
        return str(self.stored["key"])

    def cell(self, name: str) -> tuple[Any, Field | None]:
        value = self.stored.get(name)
        field = next((field for field in self.entity.fields if stored_name(field) == name), None)
        return clock(value, self.zone) if value and field and field.kind == "datetime" else value, field


def stored_name(field: Field) -> str:
    return field.name if field.column else ATTRIBUTE + field.name


def record_values(location: Location, entity: Entity, ids: Sequence[int]) -> list[RecordValues]:
    records = [flat(record) for record in record_json(location, entity, ids)]
    if entity.name == "site":
        zones = [record["time_zone"] for record in records]
    else:
        has_times = "site" in entity.field and any(field.kind == "datetime" for field in entity.fields)
        keys = {record["site"] for record in records if has_times}
        of_site = dict(Site.objects.of(location).filter(key__in=keys).values_list("key", "time_zone"))
        zones = [of_site.get(record.get("site", "")) for record in records]
    default = get_current_timezone_name()  # The location's, on every page.
    return [RecordValues(entity, each, ZoneInfo(zone or default)) for each, zone in zip(records, zones, strict=True)]
