"""Finds records by search text and by the values of their fields, and sorts them."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.contrib.postgres.fields.array import ArrayField, ArrayOverlap  # type: ignore[attr-defined]
from django.db.models import Case, F, FloatField, Func, OrderBy, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Collate, Left
from django.db.models.lookups import IContains, Regex

from hub.config.document import Configuration, get_configuration
from hub.errors import Refused, unknown
from hub.models import Location, Record
from hub.records.failing import FAILING, ids_failing
from hub.records.hierarchy import has_id_among, records_under
from hub.records.lacking import LACKING, lacking
from hub.records.local_times import instant_of
from hub.records.look_up import ids_named
from hub.records.references import key_expression, refers_to
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, ITEM_SEPARATOR, Field
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean
from hub.schema.values.lists import items_of

Filters = Mapping[str, Sequence[str]]
"""A field, `attributes.NAME`, `FIELD.min` or `FIELD.max`, with values of which any may match. "" finds empty fields."""

UNDER = "under"
"""The filter that finds the descendants of the record with a key."""

_BOUNDS = {"min": "gte", "max": "lte"}
_ORDERED_KINDS = ("decimal", "datetime")
_TEXTS = '$.* ? (@.type() == "string")'
"""Of the attributes, which leaves out the ids of references."""
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"


def matching(location: Location, entity: Entity, search: str = "", filters: Filters | None = None) -> QuerySet[Record]:
    return entity.records(location).filter(condition(location, entity, search, filters))


def condition(location: Location, entity: Entity, search: str = "", filters: Filters | None = None) -> Q:
    """Each word of `search` is somewhere in the record's text, in any letter case, and every filter holds."""
    found = has_words(search, [F(str(field.column)) for field in _searched(entity)], "attributes")
    for name, values in (filters or {}).items():
        found &= reduce(or_, (_filter(location, entity, name, value) for value in values), Q())
    return found


def ordering(entity: Entity, name: str, *, descending: bool = False) -> list[OrderBy]:
    """By a field or `attributes.NAME`, with empty values last. No index serves it."""
    sortable = {field.name: field for field in entity.main_fields if not field.many}
    field = _attribute(entity, name) if name.startswith(ATTRIBUTE) else sortable.get(name)
    terms: list[Any]
    if field is None:
        raise unknown("column", name, [*sortable, f"{ATTRIBUTE}NAME"])
    if field.target and not field.column:
        terms = [key_expression(field)]
    elif not field.column:
        text = stored_text(field)
        # Attributes are stored as text, in which 900 would follow 1000.
        terms = [Case(When(Regex(text, _NUMBER), then=Cast(Left(text, 100), FloatField()))), _alphabetical(text)]
    elif field.target:
        terms = [F(f"{field.name}__key")]
    else:
        terms = [F(str(field.column)) if field.kind in _ORDERED_KINDS else _alphabetical(F(str(field.column)))]
    return [*(OrderBy(term, descending=descending, nulls_last=True) for term in terms), F("key").asc()]


def stored_text(field: Field) -> F | Func:
    if field.column:
        return F(field.column)
    return Func(F("attributes"), Value(field.name), function="jsonb_extract_path_text", output_field=TextField())


def as_stored(text: str) -> str:
    if "\0" in text:
        raise Refused("bad_text", "No stored value holds a NUL character. Remove it.")
    return unicodedata.normalize("NFC", text.strip())


def canonical(configuration: Configuration, field: Field, text: str) -> str:
    """A filter's value as an upload would store it, so that `Belgium` finds `BE`."""
    import polars as pl

    cleaned = clean(field, pl.Series([text]), Conventions(country=configuration.location.country))
    if len(cleaned.faults):
        raise Refused(cleaned.faults["code"][0], f"The filter on {field.name}: {cleaned.faults['message'][0]}")
    return str(cleaned.values[0])


def has_words(search: str, columns: Sequence[F], json_column: str) -> Q:
    """Each word is somewhere in the columns, or in the texts of a JSON column, in any letter case."""
    texts = Func(F(json_column), Value(_TEXTS), function="jsonb_path_query_array")
    # A key's own collation would make letter case a matter of ASCII alone.
    text = Collate(Func(Value(" "), *columns, texts, function="concat_ws", output_field=TextField()), "default")
    return Q(*(IContains(text, word) for word in as_stored(search).split()))


def _searched(entity: Entity) -> list[Field]:
    return [field for field in entity.columns if not field.target and field.kind not in _ORDERED_KINDS]


def _alphabetical(text: F | Func) -> Func:
    """Puts `école` among the E's, also where the database sorts by code point."""
    return Func(text, template="normalize(lower(%(expressions)s), NFD)", output_field=TextField())


def quality_filter(location: Location, entity: Entity, name: str, text: str) -> Q:
    """The records behind a figure of the quality report."""
    text = as_stored(text)
    return has_id_among(ids_failing(location, entity, text)) if name == FAILING else lacking(location, entity, text)


def _filter(location: Location, entity: Entity, name: str, text: str) -> Q:
    if name == "key":
        return Q(key=as_stored(text))
    if name == UNDER and name not in entity.field:
        return has_id_among(records_under(location, entity, as_stored(text)))
    if name in (FAILING, LACKING) and name not in entity.field:
        return quality_filter(location, entity, name, text)
    configuration = get_configuration(location)
    field, lookup = _filtered_field(entity, name)
    value = canonical(configuration, field, text)
    if value and field.kind == "datetime" and not (field.many or entity.is_certified):
        value = instant_of(value, configuration.location.time_zone)
    if field.target and value:
        keys = [value] if not field.many else value.split(ITEM_SEPARATOR) if field.column else items_of(value)
        return refers_to(field, ids_named(location, configuration, field, keys))
    if field.many and value and not field.column:
        items = Func(stored_text(field), function="hub_items", output_field=ArrayField(TextField()))
        return Q(ArrayOverlap(items, items_of(value)))
    if not field.column:
        return Q(attributes__contains={field.name: value}) if value else ~Q(attributes__has_key=field.name)
    if not value and lookup in _BOUNDS.values():
        raise Refused("empty_bound", f"The filter {name} has no value. Give it one, or leave it out.")
    if not value:
        return Q(**{f"{field.column}__isnull": True})
    wanted: list[Any] = value.split(ITEM_SEPARATOR) if field.many else [value]
    if field.many:
        lookup = "overlap"
    return Q(**{f"{field.column}__{lookup}": wanted if field.many else wanted[0]})


def _filtered_field(entity: Entity, name: str) -> tuple[Field, str]:
    choices = {field.name: (field, "exact") for field in entity.fields}
    choices |= {
        f"{field.name}.{bound}": (field, lookup)
        for field in entity.columns
        if field.kind in _ORDERED_KINDS
        for bound, lookup in _BOUNDS.items()
    }
    if name in choices:
        return choices[name]
    if name.startswith(ATTRIBUTE):
        return _attribute(entity, name), "exact"
    raise unknown("filter", name, [*choices, f"{ATTRIBUTE}NAME"])


def _attribute(entity: Entity, name: str) -> Field:
    attribute = as_stored(name.removeprefix(ATTRIBUTE))
    return next((field for field in entity.declared if field.name == attribute), Field(attribute))
