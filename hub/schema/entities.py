"""The description of each entity."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import QuerySet

from hub.models import Contribution, Event, Location, Record, Site, Source, User
from hub.schema.checks import Check
from hub.schema.fields import MOST_DEGREES, Field, Kind
from hub.schema.plurals import with_s

KEY = Field("key", "key", "Your own name for the record: text that stays the same.", required=True, column="key")
NEW_KEY = Field("new_key", "key", "Renames the record, which keeps its references and history.")
OPERATION = Field(
    "operation", "code", "'delete' deletes the record.", codes={"upsert": "Create or update", "delete": "Delete"}
)
PUBLISHER = Field("publisher", "key", "The system that sends the row.")

ENERGY_TYPES = {code: code.title() for code in ("electricity", "gas", "water", "heat", "fuel", "solar")}
ROLES = {"user": "User", "manager": "Manager"}
BUILT_IN_LISTS = {"energy_type": ENERGY_TYPES, "role": ROLES}


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    plural: str
    model: type[Record]
    fields: tuple[Field, ...]
    """The key first, then typed columns, then what the location declares."""
    scope_column: str | None = None
    """Where several entities share one table: the column that holds the entity's name."""
    keyed_by_publisher: bool = False
    """Each publisher has keys of its own, so a record is identified by publisher and key."""
    is_certified: bool = False
    """Its records are contributions, from which certification builds golden records."""
    is_mastered: bool = False
    """Its records are golden records. True of the entity itself, and of its `input`."""
    in_order: tuple[str, str] | None = None
    """Two fields, of which the second may not be before the first."""
    zone_field: str | None = None
    """The field with the time zone in which the record's local times are read."""
    belongs_to: str | None = None
    """The reference to the site that the record is at. Its local times are read in that site's zone."""
    at_same_site: str | None = None
    """A list of references whose targets must be at the record's own site."""
    moved_by: str | None = None
    """The field whose change counts as a move, in reports and for hooks."""
    named_by: tuple[str, ...] = ()
    """The fields that together make the name which people know a record by."""
    listed: tuple[str, ...] = ()
    """The columns that a list of its records starts with."""
    filtered: tuple[str, ...] = ()
    """The fields that such a list offers as filters."""
    checks: tuple[Check, ...] = ()
    """What the location asks of each record, or of each golden record."""

    @property
    def spellings(self) -> tuple[str, ...]:
        """What a file, a sheet or an address may call it."""
        return self.name, self.plural, with_s(self.name)

    @property
    def view(self) -> str:
        """The name of its view in SQL."""
        return f"golden_{self.name}" if self.is_certified else re.sub("[ -]", "_", self.plural.lower())

    def title_of(self, values: Mapping[str, object]) -> str:
        """The name that people know a record by; empty if it has none."""
        return " ".join(str(values[name]) for name in self.named_by if values.get(name))

    def records(self, location: Location) -> QuerySet[Record]:
        return self.model.objects.of(location).filter(**self.scope)

    @cached_property
    def field(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def columns(self) -> tuple[Field, ...]:
        """The fields with a typed column."""
        return tuple(field for field in self.fields if field.column)

    @cached_property
    def declared(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not field.column)

    @cached_property
    def main_fields(self) -> tuple[Field, ...]:
        """Those that users see beside the key. All others are shown under `attributes`."""
        return tuple(field for field in self.fields if not field.is_attribute)

    @cached_property
    def references(self) -> tuple[Field, ...]:
        """The references that are stored as ids. A domain's are resolved by certification."""
        return () if self.is_certified else tuple(field for field in self.fields if field.target)

    @cached_property
    def declared_references(self) -> tuple[Field, ...]:
        return tuple(field for field in self.references if not field.column)

    @cached_property
    def hierarchies(self) -> tuple[Field, ...]:
        """The references to the entity itself. One called `parent` comes first, and `under` follows the first."""
        own = (field for field in self.fields if field.target == self.name)
        return tuple(sorted(own, key=lambda field: field.name.lower() != "parent"))

    def named(self, column: str) -> str:
        """The field that a column stores. History goes by columns, and users by fields."""
        return next((field.name for field in self.columns if field.column == column), column)

    @property
    def scope(self) -> dict[str, str]:
        """The values that mark its rows in a table that several entities share."""
        return {self.scope_column: self.name} if self.scope_column else {}

    @property
    def identity(self) -> tuple[str, ...]:
        return ("publisher", "key") if self.keyed_by_publisher else ("key",)

    @cached_property
    def input(self) -> "Entity":
        """What its rows are loaded as: the entity itself or, if it is mastered, contributions with the same fields."""
        if self.is_certified or not self.is_mastered:
            return self
        key, *others = self.fields
        fields = (
            key,
            *(replace(field, column=None, to_domain=field.to_domain or field.to_mastered) for field in others),
        )
        shared = {"model": Contribution, "scope_column": "domain", "keyed_by_publisher": True, "is_certified": True}
        return replace(self, fields=fields, in_order=None, **shared)  # type: ignore[arg-type]

    @property
    def history_name(self) -> str:
        """Its name in the history.

        A mastered entity's records and its contributions have separate ids, and so two names.
        """
        return f"{self.name}.contributions" if self.is_mastered and self.is_certified else self.name

    @property
    def table(self) -> str:
        return self.model._meta.db_table

    @property
    def id_sequence(self) -> str:
        return f"{self.table}_id_seq"


def referring_to(target: Entity, entities: Iterable[Entity]) -> list[tuple[Entity, Field]]:
    return [(entity, field) for entity in entities for field in entity.references if field.target == target.name]


def naming_fields(fields: Sequence[Field]) -> tuple[str, ...]:
    """Which of these declared fields name a record: `name`, else names by kind, else `title`, else the first text."""
    single = [field for field in fields if not field.many and not field.target]
    choices = (
        [field for field in single if field.name.lower() == "name"],
        [field for field in single if field.kind in ("organisation", "person_name", "title")],
        [field for field in single if field.name.lower() == "title"],
        [field for field in single if field.kind == "text"][:1],
    )
    return tuple(field.name for field in next(filter(None, choices), single[:1]))


def _column(name: str, help: str, kind: Kind = "text", matched_as: Kind | None = None) -> Field:
    return Field(name, kind, help, column=name, matched_as=matched_as)


def _degrees(name: Kind) -> Field:
    limit = MOST_DEGREES[name]
    help = f"In decimal degrees, from -{limit} to {limit}."
    return Field(name, "decimal", help, min=-limit, max=limit, column=name, matched_as=name)


def _keys_of(target: str, help: str) -> Field:
    help = f"{help}, separated by ';'."
    return Field(f"{target}s", "reference", help, many=True, target=target, column=f"{target}_ids")


_SITE = Field("site", "reference", "The key of its site.", required=True, target="site", column="site_id")
_TIME_ZONE = _column("time_zone", "An IANA or Windows name, such as Europe/Brussels.", "time_zone")
_DESCRIPTION = _column("description", "Free text.")

BUILT_IN = (
    Entity(
        "site",
        "sites",
        Site,
        (
            KEY,
            _column("name", "What people call the site.", matched_as="organisation"),
            _column("type", "Such as Office or School.", matched_as="category"),
            _column("street", "Street and number.", matched_as="address"),
            _column("postal_code", "As text, so that leading zeros stay.", "identifier", matched_as="postcode"),
            _column("city", "Town or city."),
            _column("country", "An ISO 3166 code or the country's name.", "country"),
            _TIME_ZONE,
            _degrees("latitude"),
            _degrees("longitude"),
        ),
        zone_field="time_zone",
        named_by=("name",),
        listed=("name", "type", "city", "country"),
        filtered=("type", "city", "country"),
    ),
    Entity(
        "source",
        "sources",
        Source,
        (
            KEY,
            _SITE,
            _column("name", "What people call the meter or sensor."),
            Field("energy_type", "code", "What it measures.", codes=ENERGY_TYPES, column="energy_type"),
            _column("type", "Such as Main meter or Submeter."),
            _column("usage", "What it supplies, such as Lighting."),
            _column("unit", "Such as kWh."),
            _column("serial_number", "As text.", "identifier"),
            _column("ean", "As text: a spreadsheet keeps only 15 digits of a number.", "identifier"),
            _column("meter_number", "As text.", "identifier"),
            _TIME_ZONE,
            _DESCRIPTION,
            Field("tags", "text", "Labels, separated by ';'.", many=True, column="tags"),
        ),
        belongs_to="site",
        moved_by="site",
        named_by=("name",),
        listed=("name", "site", "energy_type", "unit", "serial_number"),
        filtered=("site", "energy_type", "type"),
    ),
    Entity(
        "event",
        "events",
        Event,
        (
            KEY,
            _SITE,
            _keys_of("source", "Keys of sources at that site"),
            _column("name", "What happened."),
            _column("type", "Such as Maintenance or Closure."),
            Field("start", "datetime", "Without an offset, in the site's time zone.", required=True, column="start"),
            _column("end", "Not before the start.", "datetime"),
            _DESCRIPTION,
        ),
        in_order=("start", "end"),
        belongs_to="site",
        at_same_site="sources",
        named_by=("name",),
        listed=("name", "site", "type", "start", "end"),
        filtered=("site", "type"),
    ),
    Entity(
        "user",
        "users",
        User,
        (
            Field("key", "key", KEY.help, required=True, column="key", computed_from="email"),
            Field("email", "email", "Also the key, where there is no key column.", required=True, column="email"),
            _column("first_name", "Given name.", "person_name"),
            _column("last_name", "Family name.", "person_name"),
            _column("language", "Such as en or fr."),
            _column("phone", "As text, so that + and leading zeros stay.", "identifier", matched_as="phone"),
            Field("role", "code", "user or manager.", codes=ROLES, column="role"),
            _keys_of("site", "Keys of the sites that this person sees"),
            _keys_of("source", "Keys of the sources that this person sees"),
        ),
        named_by=("first_name", "last_name"),
        listed=("first_name", "last_name", "email", "role"),
        filtered=("role", "sites"),
    ),
)
"""In processing order: each refers only to those before it."""
