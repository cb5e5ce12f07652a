"""Evaluates a check on a frame of records. Rows, contributions, overrides and stored records all come here.

A frame has a column of canonical text for each field that the check reads, and null where the field is empty.
"""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import lru_cache

import polars as pl

from hub.schema.checks import Check, Requirement
from hub.schema.declarations import Scalar
from hub.schema.fields import ITEM_SEPARATOR, Field
from hub.schema.values import Cleaned, Conventions
from hub.schema.values.cleaning import clean
from hub.schema.values.column import Column
from hub.schema.values.kinds import NUMBERS, check_limits
from hub.schema.values.lists import split_lists

Fields = Mapping[str, Field]

FAULTS = pl.Schema({"position": pl.UInt32, "message": pl.String})
CASELESS_KINDS = ("email", "postcode")


def faults(check: Requirement, fields: Fields, records: pl.DataFrame) -> pl.DataFrame:
    """The `position` and `message` of each record that fails. `unique` needs the other records: see `claims`."""
    found = [each for each in _faults(check, fields, records) if each.height]
    if not found:
        return FAULTS.to_frame()
    failing = pl.concat(found).filter(_applies(check, fields, records).gather(pl.concat(found)["position"]))
    failing = failing.group_by("position").agg(pl.col("message").unique(maintain_order=True).str.join(" "))
    return failing.with_columns(message=worded(check, pl.col("message"))).sort("position")


def worded(check: Requirement, message: pl.Expr) -> pl.Expr:
    """The check's own message if it has one, and its name."""
    message = pl.lit(check.message) if check.message else message
    return message + f" (Check '{check.name}'.)" if isinstance(check, Check) else message


def claims(check: Requirement, fields: Fields, records: pl.DataFrame) -> pl.Series:
    """For `unique`: what no other record may have. Null where the check does not apply, or the field is empty."""
    parts = [comparable(fields[name], records[name]) for name in check.unique_fields]
    claim = pl.concat_str(parts[0], *(part.fill_null("") for part in parts[1:]), separator=ITEM_SEPARATOR)
    return pl.select(claim=pl.when(_applies(check, fields, records)).then(claim)).to_series()


def comparable(field: Field, values: pl.Series) -> pl.Series:
    """Text in which equal values are equal, and times sort in their order."""
    if field.kind == "datetime":
        return values.str.strip_suffix("Z").str.strip_suffix("+00:00")
    if field.format == "ean":
        # A UPC is the same number as the EAN and the GTIN that put zeros before it.
        return values.str.strip_chars_start("0")
    return values.str.to_lowercase() if field.kind in CASELESS_KINDS else values


@lru_cache(maxsize=4096)
def constant(field: Field, value: Scalar) -> Cleaned:
    """A value of the configuration, read as a cell of this field is: `true`, `1.50` and `Belgium` all work."""
    return clean(field, pl.Series([str(value)]), Conventions())


def _applies(check: Requirement, fields: Fields, records: pl.DataFrame) -> pl.Series:
    applies = pl.repeat(True, records.height, eager=True)
    for name, wanted in check.conditions.items():
        positions, items = _items(fields[name], records[name])
        has_one = _is_among(fields[name], items, wanted).fill_null(False)
        if fields[name].many:
            has_one = applies.clear(records.height).fill_null(False).scatter(positions.filter(has_one), True)
        applies &= has_one | (records[name].is_null() & ("" in wanted))
    return applies


def _faults(check: Requirement, fields: Fields, records: pl.DataFrame) -> Iterator[pl.DataFrame]:
    name, values = check.field, records[check.field]
    yield from _faults_of_items(check, fields[name], values)
    if check.required:
        conditions = " and ".join(
            f"its {other} is {' or '.join(str(value) or 'empty' for value in wanted)}"
            for other, wanted in check.conditions.items()
        )
        yield _where(
            values.is_null(), f"Its {name} is missing{f', and is needed as {conditions}' if conditions else ''}."
        )
    if other := check.required_with:
        yield _where(values.is_null() & records[other].is_not_null(), f"It has a {other}, and so needs a {name}.")
    are_dates = fields[name].kind not in NUMBERS
    for bound, is_broken, words in (
        *((low, operator.lt, "is before" if are_dates else "is below") for low in (check.not_before, check.min)),
        *((high, operator.gt, "is after" if are_dates else "is above") for high in (check.not_after, check.max)),
        (check.differs_from, operator.eq, "is the same as"),
    ):
        if isinstance(bound, str):
            kinds: set[str] = {fields[name].kind, fields[bound].kind}
            broken = is_broken(*(_ordered(fields[each], records[each], kinds) for each in (name, bound)))
            own, others = values.filter(broken), records[bound].filter(broken)
            yield _where(broken, f"Its {name}, '" + own + f"', {words} its {bound}, '" + others + "'.")


def _faults_of_items(check: Requirement, field: Field, values: pl.Series) -> Iterator[pl.DataFrame]:
    """In a list, each item must pass."""
    positions, items = _items(field, values)
    low, high = (bound.isoformat() if isinstance(bound, date) else bound for bound in check.limits)
    column = Column(items)
    check_limits(column, replace(field, min=low, max=high, pattern=check.pattern))
    found = [column.cleaned(field.name).faults.select("message", position="row")]
    if check.values is not None:
        is_other = ~_is_among(field, items, check.values)
        allowed = ", ".join(map(str, check.values))
        found.append(_where(is_other, f"Its {field.name}, '" + items.filter(is_other) + f"', is none of: {allowed}."))
    for each in found:
        yield pl.DataFrame([positions.gather(each["position"]), each["message"]], FAULTS)


def _items(field: Field, values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each single value, after the position of its record."""
    items = values.to_frame("item").with_row_index("position")
    if field.many:
        items = items.with_columns(item=split_lists(values)).explode("item", empty_as_null=True)
    return items["position"], items["item"]


def _is_among(field: Field, items: pl.Series, wanted: list[Scalar]) -> pl.Series:
    one = replace(field, many=False) if field.many else field
    texts = pl.Series([constant(one, value).values.item() for value in wanted], dtype=pl.String)
    return comparable(field, items).is_in(comparable(field, texts).implode())


def _ordered(field: Field, values: pl.Series, kinds: set[str]) -> pl.Series:
    if kinds <= set(NUMBERS):
        return values.cast(pl.Float64, strict=False)
    return values.str.head(len("YYYY-MM-DD")) if "date" in kinds else comparable(field, values)


def _where(broken: pl.Series, message: pl.Series | str) -> pl.DataFrame:
    return broken.arg_true().to_frame("position").with_columns(message=pl.lit(message))
