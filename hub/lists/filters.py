"""Filters on the fields of a list."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from django.db.models import Q

from hub.config.document import Configuration
from hub.db.expressions import Sql, holds
from hub.errors import Refused
from hub.golden.reading.find import find_golden
from hub.golden.reading.hierarchy import golden_named, ids_under
from hub.golden.scope import Scope
from hub.lists.listing import NUMBER, NUMBERS, Listing
from hub.lists.words import shows
from hub.records.failing import FAILING, ids_failing
from hub.records.hierarchy import has_id_among
from hub.records.lacking import LACKING, lacking
from hub.records.look_up import ids_named
from hub.records.references import refers_to
from hub.records.search import alphabetical, as_stored, reads_as
from hub.schema.fields import ITEM_SEPARATOR, Field
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean
from hub.schema.values.lists import items_of

Filters = Mapping[str, Sequence[str]]
"""A field or `attributes.NAME`, perhaps with one of `TESTS`, and values of which any may match. "" is empty."""

TESTS = {"": "is", ".not": "is not", ".contains": "contains", ".min": "is at least", ".max": "is at most"}
UNDER = "under"
"""The filter that finds the descendants of the record with a key."""

_COMPARISONS = {"": "=", ".min": ">=", ".max": "<="}
_FREE_TEXT = ("text", "category", "identifier", "person_name", "organisation", "title", "address", "postcode", "email")


def filtered(listing: Listing, filters: Filters, *, loosely: bool = False) -> Q:
    """The condition that all filters hold. With `loosely`, `ghent` finds `Ghent`, and a site is found by its name."""
    found = Q()
    for name, texts in filters.items():
        column, test = split_test(listing, name)
        asked = "" if test == ".not" else test
        passes = reduce(or_, (_filter(listing, column, asked, text, loosely) for text in texts), Q())
        if test == ".not":
            passes = holds("({0}) IS NOT TRUE", passes)
        elif test and column not in listing.entity.field and not listing.is_golden:
            # An attribute may itself be called `Temp.max`.
            passes |= Q(*(Q(attributes__contains={listing.field(name).name: text}) for text in texts), _connector="OR")
        found &= passes
    return found


def split_test(listing: Listing, name: str) -> tuple[str, str]:
    """`latitude.min` is the column `latitude` and the test `.min`."""
    column, dot, test = name.rpartition(".")
    is_test = dot and dot + test in TESTS and column != "attributes" and name not in listing.entity.field
    return (column, dot + test) if is_test else (name, "")


def canonical(configuration: Configuration, field: Field, text: str) -> str:
    """A value as an upload would store it, so that `Belgium` finds `BE`."""
    import polars as pl

    cleaned = clean(field, pl.Series([text]), Conventions(country=configuration.location.country))
    if len(cleaned.faults):
        raise Refused(cleaned.faults["code"][0], f"The filter on {field.name}: {cleaned.faults['message'][0]}")
    return str(cleaned.values[0])


def _filter(listing: Listing, name: str, test: str, text: str, loosely: bool) -> Q:
    location, entity, text = listing.location, listing.entity, as_stored(text)
    if not test and name not in entity.field:
        if name == UNDER:
            return has_id_among(ids_under(location, entity, text))
        if name == FAILING:
            return has_id_among(ids_failing(location, entity, text))
        if name == LACKING:
            return lacking(location, entity, text)
    field = listing.field(name, "filter")
    if test and not text:
        raise Refused("empty_bound", f"The filter {name}{test} has no value. Give it one, or leave it out.")
    if test == ".contains":
        return shows(listing, field, text)
    if name == "key" and not test:
        return _has_key(listing, text, loosely)
    # A filter may ask for a value outside the field's limits.
    field = replace(field, min=None, max=None, required=False, pattern=None)
    value = _as_listed(listing, field, text) if text and name != "key" else text
    if not value:
        return (
            Q(**{f"{field.column}__isnull": True}) if field.column else ~Q(**{f"{listing.json}__has_key": field.name})
        )
    if field.kind == "datetime" and not field.many:
        return _at_time(
            listing, field, test, value, is_day=not re.search(r"[0-9](:|h)[0-9]|[ap]\.?m|uhr", text.lower())
        )
    if test:
        return _within(listing, field, test, value)
    wanted = [value] if not field.many else value.split(ITEM_SEPARATOR) if field.column else items_of(value)
    if field.target:
        return _refers_to(listing, field, wanted, loosely)
    if loosely and field.kind in _FREE_TEXT:
        return Q(*(_has_text(listing, field, each) for each in wanted), _connector="OR")
    if field.many:
        return listing.has_item(field, wanted)
    return Q(**{field.column: value}) if field.column else Q(**{f"{listing.json}__contains": {field.name: value}})


def _as_listed(listing: Listing, field: Field, text: str) -> str:
    value = canonical(listing.configuration, field, text)
    if not listing.is_golden:
        return value
    import polars as pl

    from hub.golden.standardise import standardised

    region = pl.Series([listing.configuration.location.country], dtype=pl.String)
    return str(standardised(field.kind, pl.Series([value]), region).item())


def _has_key(listing: Listing, key: str, loosely: bool) -> Q:
    if listing.is_golden:
        return Q(pk__in=[each.pk for each in find_golden(listing.location, listing.entity.name, golden_id=key)])
    return reads_as(listing.key, key) if loosely and not listing.rows.filter(key=key).exists() else Q(key=key)


def _has_text(listing: Listing, field: Field, text: str) -> Q:
    if not field.many:
        return reads_as(listing.stored(field), text)
    return holds(
        "EXISTS (SELECT FROM unnest({0}) AS item WHERE {1})", listing.items(field), reads_as(Sql("item"), text)
    )


def _refers_to(listing: Listing, field: Field, keys: list[str], loosely: bool) -> Q:
    location, configuration, target = listing.location, listing.configuration, listing.target(field)
    if not listing.is_golden:
        if ids := ids_named(location, configuration, field, keys):
            return refers_to(field, ids)
    elif field.to_domain or field.to_mastered:
        scope = Scope(location, configuration, str(field.target))
        if goldens := [str(id) for key in keys if (id := golden_named(scope, key))]:
            return listing.has_item(field, goldens)
    elif not loosely or target.rows.filter(key__in=keys).exists():
        return listing.has_item(field, keys)
    if not loosely:
        return Q(pk=None)
    named = (reads_as(target.key, key) | reads_as(target.title, key) for key in keys)
    return listing.refers_to(field, target.rows.filter(reduce(or_, named)))


def _at_time(listing: Listing, field: Field, test: str, time: str, is_day: bool) -> Q:
    """A time without an offset is on each record's own clocks. A date alone is that whole day."""
    comparison, instant = _COMPARISONS[test], listing.instant(field)
    if time.endswith("Z"):
        return holds(f"{{0}} {comparison} {{1}}::timestamptz", instant, time)
    cast = "date" if is_day and time.endswith("T00:00:00") else "timestamp"
    # No time zone is a whole day from UTC, so most rows are decided without looking up their zone's rules.
    return holds(
        "CASE WHEN {0} BETWEEN {2}::timestamptz - interval '1 day' AND {2}::timestamptz + interval '2 days'"
        f" THEN {{1}}::{cast} {comparison} {{2}}::{cast} ELSE {{0}} {comparison} {{2}}::timestamptz END",
        instant,
        listing.local_time(field),
        time,
    )


def _within(listing: Listing, field: Field, test: str, value: str) -> Q:
    comparison = _COMPARISONS[test]
    if field.many or field.target:
        raise Refused("unknown_filter", f"A list or a reference such as {field.name} has no bounds. Use .contains.")
    is_number = field.kind in NUMBERS or (field.kind == "text" and not field.column)
    if (is_number or (field.name == "key" and listing.is_golden)) and (
        field.kind in NUMBERS or re.match(NUMBER, value)
    ):
        return holds(f"{{0}} {comparison} {{1}}::float8", listing.number(field), value[:100])
    return holds(f"{{0}} {comparison} {{1}}", alphabetical(listing.text(field)), alphabetical(Sql("{0}::text", value)))
