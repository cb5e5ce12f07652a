"""Records as pages show them: attributes beside the fields, and times on the clocks of the record's site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.utils.timezone import get_current_timezone_name

from hub.golden.reading.find import every_field
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_values
from hub.models import GoldenRecord, Location, Site
from hub.records.read import record_json
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from portal.admin.site import Visit
from portal.admin.wording import clock, flat

Row = tuple[str, list[tuple[Any, Field | None]]]
"""A key, and for each column a value with its field."""

_known_zones = cache(available_timezones)


@dataclass(frozen=True)
class RecordValues:
    entity: Entity
    stored: dict[str, Any]
    """Under the name of a field, or `attributes.NAME`."""
    zone: ZoneInfo
    """The one in which a batch reads this record's times, where they have no offset."""

    @property
    def key(self) -> str:
        return str(self.stored["key"])

    @property
    def title(self) -> str:
        return self.entity.title_of(self.stored) or self.key

    def cell(self, name: str) -> tuple[Any, Field | None]:
        value = self.stored.get(name)
        field = next((field for field in self.entity.fields if stored_name(field) == name), None)
        is_time = field and field.kind == "datetime" and isinstance(value, str)
        return clock(str(value), self.zone) if is_time else value, field


def stored_name(field: Field) -> str:
    return ATTRIBUTE + field.name if field.is_attribute else field.name


def record_values(location: Location, entity: Entity, ids: Sequence[int]) -> list[RecordValues]:
    """In the order of `ids`. For a domain, of its golden records."""
    if entity.is_certified:
        return golden_values(Scope.of(location, entity.name), ids)
    records = [flat(record) for record in record_json(location, entity, ids)]
    zones = zones_of(location, entity, records)
    return [RecordValues(entity, each, zone) for each, zone in zip(records, zones, strict=True)]


def golden_values(scope: Scope, ids: Sequence[int]) -> list[RecordValues]:
    stored = dict(GoldenRecord.objects.of(scope.location).filter(pk__in=ids).values_list("pk", "values"))
    entity, zone, found = scope.entity, ZoneInfo(scope.configuration.location.time_zone), []
    for id, shown in zip(ids, shown_values(scope, [stored[id] for id in ids]), strict=True):
        values = {stored_name(entity.field[name]): value for name, value in every_field(scope, shown).items()}
        found.append(RecordValues(entity, values | {"key": str(id)}, zone))
    return found


def zones_of(location: Location, entity: Entity, records: Sequence[Mapping[str, Any]]) -> list[ZoneInfo]:
    zones = [record.get(entity.zone_field or "") for record in records]
    if entity.belongs_to and any(field.kind == "datetime" for field in entity.fields):
        sites = [record[entity.belongs_to] for record in records]
        of_site = dict(Site.objects.of(location).filter(key__in=sites).values_list("key", "time_zone"))
        zones = [of_site.get(site) for site in sites]
    default = get_current_timezone_name()  # The location's, on every page.
    return [ZoneInfo(zone if zone in _known_zones() else default) for zone in map(str, zones)]


def record_rows(visit: Visit, entity: Entity, records: Sequence[Any], columns: Sequence[str]) -> list[Row]:
    found = record_values(visit.location, entity, [record.pk for record in records])
    rows = [(each.key, [each.cell(column) for column in columns]) for each in found]
    visit.names.load(cell for _, cells in rows for cell in cells)
    return rows
