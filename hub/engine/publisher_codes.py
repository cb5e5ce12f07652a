"""A publisher's own codes. A contribution keeps them as they were sent, and certification translates them.

So a code that is added to the table later also mends the contributions that already have it.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

import polars as pl

from hub.config.domains import Domain
from hub.schema.declarations import Scalar
from hub.schema.fields import Field
from hub.schema.values import Cleaned
from hub.schema.values.checks import constant
from hub.schema.values.cleaning import clean_text
from hub.schema.values.lists import join_lists, split_lists

Text = TypeVar("Text", pl.Series, pl.Expr)

UNKNOWN = "unknown_publisher_code"
"""Marks a row's warning until certification has summed them up."""


def meanings(field: Field, table: Mapping[str, Scalar]) -> dict[str, str]:
    """Each code, with its value as the hub stores that."""
    return {code: constant(field, value).values.item() for code, value in table.items()}


def codes_by_value(field: Field, table: Mapping[str, Scalar]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for code, value in meanings(field, table).items():
        codes.setdefault(value, []).append(code)
    return codes


def translated(domain: Domain, field: Field, publishers: pl.Series, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells in the hub's values, and which of them are or hold an unknown code. Those stay as they are."""
    is_unknown = pl.repeat(False, len(cells), eager=True)
    for publisher, table in domain.codes_of(field.name).items():
        rows = ((publishers == publisher) & (cells != "")).arg_true()
        if rows.len():
            values = _translate(field, table, cells.gather(rows))
            cells = cells.clone().scatter(rows, values.fill_null(cells.gather(rows)))
            is_unknown.scatter(rows, values.is_null())
    return cells, is_unknown


def cleaned_but_for_codes(
    domain: Domain, field: Field, publishers: pl.Series, cells: pl.Series, clean: Callable[[pl.Series], Cleaned]
) -> Cleaned:
    """Clean a column of the input, in which the cells of publishers with codes are only trimmed."""
    publishers = publishers.str.strip_chars()
    is_code = publishers.is_in(list(domain.codes_of(field.name))).fill_null(False)
    others, codes = clean(cells.set(is_code, None)), clean_text(cells.set(~is_code, None))
    _, is_unknown = translated(domain, field, publishers, codes.values)
    unknown = is_unknown.arg_true().to_frame("row").with_columns(code=pl.lit(UNKNOWN), message=pl.lit(""))
    faults = pl.concat([others.faults, codes.faults, unknown]).unique("row", keep="first").sort("row")
    return replace(others, values=others.values.fill_null(codes.values), faults=faults)


def _translate(field: Field, table: Mapping[str, Scalar], cells: pl.Series) -> pl.Series:
    exact = meanings(field, table)
    # A spreadsheet drops the zero of 01. That is harmless unless two codes then look alike.
    loose = _loosely(pl.Series(list(exact))).to_list()
    alike = Counter(loose)
    known = {code: value for code, value in zip(loose, exact.values(), strict=True) if alike[code] == 1}
    # The hub's own values pass too, as in an export that is sent back, unless one could be taken for a code.
    own = pl.Series([*exact.values(), *field.codes], dtype=pl.String)
    if not any(code in alike and known.get(code) != value for code, value in zip(_loosely(own), own, strict=True)):
        exact = {value: value for value in own} | exact

    def looked_up(items: pl.Expr) -> pl.Expr:
        return pl.coalesce(
            text.replace_strict(codes, default=None, return_dtype=pl.String)
            for text, codes in ((items, exact), (_loosely(items), known))
        )

    if not field.many:
        return pl.select(looked_up(pl.lit(cells))).to_series()
    lists = split_lists(cells).list.eval(looked_up(pl.element()))
    is_whole = lists.list.drop_nulls().list.len() == lists.list.len()
    return pl.select(pl.when(is_whole).then(join_lists(pl.lit(lists)))).to_series()


def _loosely(codes: Text) -> Text:
    """`hub_code_for` in codes.sql compares them likewise."""
    return codes.str.to_lowercase().str.strip_chars_start("0")
