"""The rows that a list shows, and each of their fields as an expression. Only this file knows how they are stored."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import (
    Aggregate,
    BigIntegerField,
    DateTimeField,
    F,
    FloatField,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
)

from hub.config.document import Configuration
from hub.db.expressions import Sql, holds
from hub.errors import unknown
from hub.models import GoldenRecord, Link, Location, MasteredKey
from hub.records.search import as_stored, spaced
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field

SAMPLE = 1000
NUMBERS = ("integer", "decimal", "latitude", "longitude")
NUMBER = r"^-?[0-9]+(?:\.[0-9]+)?$"
_DAY = (
    "(?:[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:[1-9][0-9](?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
)
_TIME = f"^{_DAY}T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:[.][0-9]+)?"
"""Text is matched against these before it is cast: a stored value may not fit its kind, and a failed cast is an error.
"""


@dataclass(frozen=True)
class Listing:
    """An entity's records or, for a domain, its living golden records."""

    location: Location
    configuration: Configuration
    entity: Entity
    readable: Collection[str] | None = None
    """The entities whose names the reader may see in references. None for all."""
    path: str = ""
    """Where these rows are joined to others, such as `site__`."""

    @property
    def is_golden(self) -> bool:
        return self.entity.is_certified

    @property
    def rows(self) -> QuerySet[Any]:
        if self.is_golden:
            return GoldenRecord.objects.of(self.location).filter(domain=self.entity.name, ended=False)
        return self.entity.records(self.location)

    @property
    def order(self) -> str:
        """The column that names a row, and has an index."""
        return "id" if self.is_golden else "key"

    @property
    def json(self) -> str:
        """The column that holds the declared fields."""
        return self.path + ("values" if self.is_golden else "attributes")

    @property
    def sample(self) -> QuerySet[Any]:
        """The first rows, from which a page learns what to offer."""
        return self.rows.order_by(self.order)[:SAMPLE]

    def attribute_names(self) -> list[str]:
        """As `attributes.NAME`: the declared ones, and those that the sample has."""
        if self.is_golden:
            return []
        sampled = self.entity.model.unscoped.filter(pk__in=self.sample.values("pk"))
        names = sampled.values_list(Sql("jsonb_object_keys({0})", F("attributes")), flat=True)
        declared = {field.name: field for field in self.entity.declared}
        return [
            *(ATTRIBUTE + name for name, field in declared.items() if field.is_attribute),
            *(ATTRIBUTE + name for name in sorted(names.distinct()) if name not in declared),
        ]

    def field(self, name: str, what: str = "column") -> Field:
        """By its name, or as `attributes.NAME`."""
        if name in self.entity.field:
            return self.entity.field[name]
        attribute = as_stored(name.removeprefix(ATTRIBUTE))
        declared = next((field for field in self.entity.declared if field.name == attribute), None)
        if name.startswith(ATTRIBUTE) and (declared or not self.is_golden):
            return declared or Field(attribute, is_attribute=True)
        raise unknown(what, name, [*self.entity.field, *([] if self.is_golden else [f"{ATTRIBUTE}NAME"])])

    def stored(self, field: Field, ref: Any = F) -> Any:
        """Its typed column, or its canonical text. `ref` is `OuterRef` for use in a subquery."""
        if field.column:
            return ref(self.path + (self.order if field.name == "key" else field.column))
        return Sql("{0} ->> {1}::text", ref(self.json), field.name)

    def text(self, field: Field) -> Sql:
        return Sql("array_to_string({0}, ' ')" if field.many and field.column else "{0}::text", self.stored(field))

    def items(self, field: Field, ref: Any = F) -> Any:
        """The field as an array, also if it holds one value. A reference gives what it stores: ids or keys."""
        if field.target and not (field.column or self.is_golden):
            ids = "translate({0} -> {1}::text ->> {2}::text, '[]', '{}')::bigint[]"
            return Sql(ids, ref(self.json), field.name, field.target)
        if not field.many:
            return Sql("ARRAY[{0}]", self.stored(field, ref))
        return self.stored(field, ref) if field.column else Sql("hub_items({0})", self.stored(field, ref))

    def first_item(self, field: Field, ref: Any = F) -> Any:
        if field.many:
            return Sql("({0})[1]", self.items(field, ref))
        if field.target and not (field.column or self.is_golden):
            return Sql("({0} -> {1}::text -> {2}::text ->> 0)::bigint", ref(self.json), field.name, field.target)
        return self.stored(field, ref)

    def number(self, field: Field) -> Any:
        """The field as a number, or NULL where its text is not one."""
        if field.column:
            return self.stored(field)
        return Sql(
            "CASE WHEN {0} ~ {1} THEN left({0}, 100)::float8 END", self.stored(field), NUMBER, output_field=FloatField()
        )

    def instant(self, field: Field) -> Any:
        if field.column:
            return self.stored(field)
        # A golden record keeps a time that came without an offset as it came.
        cases = "CASE WHEN {0} ~ {1} THEN {0}::timestamptz WHEN {0} ~ {2} THEN {0}::timestamp AT TIME ZONE {3} END"
        patterns = _TIME + "(?:Z|[+]00:00)$", _TIME + "$"
        return Sql(cases, self.first_item(field), *patterns, self._zone, output_field=DateTimeField())

    def local_time(self, field: Field) -> Sql:
        """The field as a local time at the record's site, as the list shows it."""
        return Sql("{0} AT TIME ZONE {1}", self.instant(field), self._zone)

    @property
    def _zone(self) -> Any:
        entity, default = self.entity, self.configuration.location.time_zone
        if self.is_golden or not (entity.zone_field or entity.belongs_to):
            return default
        return Sql("coalesce({0}, {1})", F(entity.zone_field or f"{entity.belongs_to}__time_zone"), default)

    @property
    def key(self) -> Sql:
        return Sql("{0}::text", F(self.path + self.order))

    @property
    def title(self) -> Sql:
        """The name that a reference to the row shows: its own, or else its key."""
        names = [self.text(self.entity.field[name]) for name in self.entity.named_by]
        if not names or not (self.readable is None or self.entity.name in self.readable):
            return self.key
        return Sql("coalesce(nullif({0}, ''), {1} COLLATE \"default\")", spaced(names), self.key)

    def target(self, field: Field) -> "Listing":
        return replace(self, entity=self.configuration.all_entities[str(field.target)])

    def target_title(self, field: Field) -> Any:
        """The name of the record that a reference points at, or of the first of several."""
        target, item = self.target(field), self.first_item(field, OuterRef)
        if field.column and not field.many:
            return replace(target, path=f"{field.name}__").title
        if self.is_golden and field.to_mastered:
            named = Q(key=Sql("SELECT key FROM hub_masteredkey WHERE golden_id = {0}::bigint", item))
        elif self.is_golden and not field.to_domain:
            named = Q(key=item)
        else:
            is_link = field.to_domain and not self.is_golden
            id = "SELECT golden_id FROM hub_link WHERE id = {0}" if is_link else "{0}::bigint"
            named = Q(pk=Sql(id, item, output_field=BigIntegerField()))
        return Subquery(target.rows.filter(named).values(shown=target.title))

    def refers_to(self, field: Field, targets: QuerySet[Any]) -> Q:
        """The rows whose reference names one of these rows of its target."""
        column = "pk"
        if self.is_golden and field.to_mastered:
            held = MasteredKey.objects.of(self.location).filter(domain=field.target, is_held=True)
            targets = held.filter(key__in=targets.values("key"))
        elif self.is_golden and not field.to_domain:
            column = "key"
        elif field.to_domain and not self.is_golden:
            targets = Link.objects.of(self.location).filter(golden__in=targets.values("pk"))
        # Fetched first, because PostgreSQL hashes a constant array of any size, and a subquery only if it seems small.
        found = targets.aggregate(items=_Gathered(column))["items"]
        return self.has_item(field, found) if found else Q(pk=None)

    def has_item(self, field: Field, wanted: Any) -> Q:
        """`wanted` is a list, or an array as PostgreSQL writes it."""
        array = "{1}::bigint[]" if field.target and not self.is_golden else "{1}::text[]"
        if not field.many:
            return holds(f"{{0}} = ANY ({array})", self.first_item(field), wanted)
        return holds(
            f"EXISTS (SELECT FROM unnest({{0}}) AS item WHERE item = ANY ({array}))", self.items(field), wanted
        )


class _Gathered(Aggregate):
    """A column's values as the text of an array, which is far quicker to pass on than a list."""

    template = "array_agg(%(expressions)s)::text"
    output_field = TextField()
