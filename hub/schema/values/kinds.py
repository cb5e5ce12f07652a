"""Takes a column through the steps of its field's kind, and then through the field's own checks."""

import operator

import polars as pl

from hub.schema.fields import Field
from hub.schema.values import Cleaned, Conventions
from hub.schema.values.codes import lookup_for
from hub.schema.values.column import Column
from hub.schema.values.dates import parse_dates
from hub.schema.values.many import clean_many
from hub.schema.values.numbers import parse_numbers
from hub.schema.values.text import check_email, check_key, parse_list, parse_odd, tidy

NUMBERS = ("integer", "decimal")
DATES = ("date", "datetime")
PROSE = ("text", "category", "person_name", "organisation", "address", "title")


def clean_column(field: Field, cells: pl.Series, conventions: Conventions, typed: pl.Series | None) -> Cleaned:
    if field.many and not field.column:
        return clean_many(field, cells, typed, lambda one, items, marks: clean_column(one, items, conventions, marks))
    column = Column(cells.cast(pl.String), typed)
    if cells.null_count() < len(cells):
        _parse(column, field, conventions)
        check_limits(column, field)
    return column.cleaned(cells.name)


def check_limits(column: Column, field: Field) -> None:
    _check_bounds(column, field)
    if field.pattern:
        why = f"does not have the form that {field.name} must have: {field.pattern}"
        column.reject(~column.values.str.contains(f"^(?:{field.pattern})$"), "pattern_mismatch", why)


def _parse(column: Column, field: Field, conventions: Conventions) -> None:
    if field.kind in NUMBERS:
        parse_numbers(column, field, conventions)
    elif field.kind in DATES:
        parse_dates(column, field, conventions)
    elif lookup := lookup_for(field):
        parse_odd(column, ~column.values.is_in(lookup.canonical), lookup.parse)
    else:
        is_prose = field.kind in PROSE and not field.many
        tidy(column, is_list=field.many and field.target is not None, is_prose=is_prose)
        if field.many:
            parse_list(column)
        elif field.kind in ("key", "reference"):
            check_key(column, field)
        elif field.kind == "email":
            check_email(column)
        elif field.format:
            from hub.schema.values.identifiers import parse_identifiers  # python-stdnum is slow to import.

            parse_identifiers(column, field.format)


def _check_bounds(column: Column, field: Field) -> None:
    if field.min is None and field.max is None:
        return
    is_number = field.kind in NUMBERS
    values = column.values.cast(pl.Float64, strict=False) if is_number else column.values.str.head(len("YYYY-MM-DD"))
    if field.min is not None and field.max is not None:
        allowed = f"from {field.min} to {field.max}"
    else:
        allowed = f"at least {field.min}" if field.max is None else f"at most {field.max}"
    for bound, beyond in ((field.min, operator.lt), (field.max, operator.gt)):
        if bound is not None:
            outside = beyond(values, float(bound) if is_number else bound)
            if outside.any():
                read_as = ("was read as " + column.values + ", which ").set(column.values == column.text, "")
                column.reject(outside, "out_of_range", read_as + f"is out of range: {field.name} must be {allowed}.")
