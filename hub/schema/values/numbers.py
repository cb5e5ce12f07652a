"""Numbers as people write them. They stay text throughout, so no digit is ever rounded away."""

import re
from dataclasses import replace
from functools import partial

import polars as pl

from hub.schema.fields import Field
from hub.schema.values import Conventions
from hub.schema.values.amounts import CURRENCY, currencies_in, undress
from hub.schema.values.column import Column, Verdict, judge
from hub.schema.values.text import LOST_DIGITS, LOST_DIGITS_WHY, parse_odd

MAX_DIGITS = 100
"""The most digits on either side of the decimal mark."""

_WHOLE = "0|-?[1-9][0-9]{0,30}"
# The pattern leaves out -0, because a float would keep that sign.
_PLAIN = rf"(?:{_WHOLE})(?:\.[0-9]{{1,30}})?|-0\.0{{0,15}}[1-9][0-9]{{0,15}}"
_DOT_MAY_GROUP = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


def _written_with(mark: str, group: str) -> str:
    thousands = "|".join(f"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+" for between in (group, " "))
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    plain = f"(?:[0-9]+(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?"
    return f"^-?(?:{plain}|(?:{thousands}|{lakhs})(?:{mark}[0-9]*)?)$"


def parse_numbers(column: Column, field: Field, conventions: Conventions) -> None:
    """Plain numbers take a short way, with either decimal mark. `_parse` would give them the same value."""
    plain = _WHOLE if field.kind == "integer" else _PLAIN
    is_odd = column.differ_from(plain)
    has_odd = is_odd.any()
    is_written = column.values.is_not_null() if column.typed is None else ~column.typed.fill_null(False)
    if shows_dot := _shows_dot(column.values.filter(is_written & ~is_odd)):
        column.evidence.add(".")
    if conventions.tentative and (has_odd or not shows_dot):
        conventions = replace(conventions, dots_may_group=True)
    if has_odd and column.values.str.contains(",", literal=True).any():
        with column.only(is_odd & is_written) as odd:
            _take_decimal_commas(odd, plain)
        is_odd &= column.values == column.text
    if conventions.dots_may_group:
        is_odd |= is_written & column.text.str.contains(_DOT_MAY_GROUP)
    # A typed column is compared as numbers; a declared field is compared as text, so it must be the shortest.
    if field.kind == "decimal" and not field.column:
        values = column.values
        is_padded = ~is_odd & values.str.ends_with("0") & values.str.contains(".", literal=True)
        column.values = values.str.strip_chars_end("0").str.strip_suffix(".").zip_with(is_padded, values)
    parser = partial(_parse, field=field, conventions=conventions, evidence=column.evidence)
    parse_odd(column, is_odd, parser, is_number=True)


def _take_decimal_commas(column: Column, plain: str) -> None:
    """Leaves a cell such as 1,234, in which the comma may group thousands."""
    dotted = column.values.str.replace(",", ".", literal=True)
    is_plain = dotted.str.contains(f"^(?:{plain})$") & ~dotted.str.contains(_DOT_MAY_GROUP)
    if is_plain.any():
        column.evidence.add(",")
        column.values = dotted.zip_with(is_plain, column.values)


def _shows_dot(written: pl.Series) -> bool:
    # The first few cells nearly always answer this.
    return any("." in cell and not re.search(_DOT_MAY_GROUP, cell) for cell in written.head(32)) or bool(
        (written.str.contains(".", literal=True) & ~written.str.contains(_DOT_MAY_GROUP)).any()
    )


def _parse(cells: pl.DataFrame, field: Field, conventions: Conventions, evidence: set[str]) -> pl.DataFrame:
    number, by_dot, by_comma, two_ways, mark = map(pl.col, ("number", "by_dot", "by_comma", "two_ways", "mark"))
    cells = undress(cells, field)
    evidence.update(CURRENCY + currency for currency in cells["currency"].drop_nulls().unique())
    currencies = currencies_in(conventions.shown)
    has_currency = pl.col("currency").is_not_null()
    is_dot = pl.col("typed") if conventions.dots_may_group else number.str.contains(".", literal=True)
    # Money seldom has three decimals, so € 1.200 is not taken for 1.2 unasked.
    is_dot &= ~pl.col("text").str.contains(r"\p{Sc}") & ~has_currency
    read = (
        cells.lazy()
        .with_columns(
            by_dot=number.str.contains(_written_with(r"\.", ",")),
            by_comma=number.str.contains(_written_with(",", r"\.")),
        )
        .with_columns(two_ways=by_dot & by_comma & number.str.contains("[.,]"))
        .with_columns(
            mark=pl.when(two_ways & ~is_dot)
            .then(pl.lit(conventions.decimal_mark, pl.String))
            .when(by_dot)
            .then(pl.lit("."))
            .when(by_comma)
            .then(pl.lit(","))
        )
        .with_columns(
            digits=pl.when(mark == ".")
            .then(number.str.replace_many([",", " ", "E"], ["", "", "e"]))
            .when(mark == ",")
            .then(number.str.replace_many([".", " ", ",", "E"], ["", "", ".", "e"]))
            .str.strip_prefix("-")
        )
        .collect()
    )
    if read["digits"].str.contains("e", literal=True).any():
        read = _without_exponents(read)

    parts = pl.col("digits").str.split_exact(".", 1).struct
    before, after = pl.col("before"), pl.col("after")
    split = read.lazy().with_columns(
        before=parts[0].str.strip_chars_start("0"), after=parts[1].fill_null("").str.strip_chars_end("0")
    )
    value = pl.concat_str(
        pl.when(number.str.starts_with("-") & ((before != "") | (after != ""))).then(pl.lit("-")).otherwise(pl.lit("")),
        before.str.zfill(1),
        pl.when(after != "").then("." + after).otherwise(pl.lit("")),
    )
    ambiguity = pl.format(
        "could be {} or {}. Write it without a thousands separator or with a fourth decimal, or set decimal_mark.",
        number.str.replace("[.,]", ""),
        number.str.replace("[.,]", " point "),
    )
    too_long = pl.max_horizontal(before.str.len_bytes(), after.str.len_bytes()) > MAX_DIGITS
    unit = f"in {field.unit}" if field.unit else "without a unit"
    mixed = f"is in a column with several currencies: {', '.join(currencies)}. Give each currency its own column."
    verdicts: list[Verdict] = [
        (~by_dot & ~by_comma, "invalid_number", f"is not a number. Write it like 1234.5, {unit}."),
        (pl.col("foreign").is_not_null(), "invalid_number", _other_unit(field)),
        (has_currency & (conventions.tentative or len(currencies) > 1), "ambiguous_number", mixed),
        (mark.is_null(), "ambiguous_number", ambiguity),
        (too_long, "invalid_number", f"has more than {MAX_DIGITS} digits. Round it."),
    ]
    if field.kind == "integer":
        verdicts += [
            (number.str.contains(f"^{LOST_DIGITS}$"), "lost_digits", LOST_DIGITS_WHY),
            (after != "", "invalid_integer", "is not a whole number. Round it."),
        ]
    return judge(split, value, verdicts, shows=pl.when(by_dot != by_comma).then(mark))


def _other_unit(field: Field) -> str:
    if field.unit:
        return f"is not in {field.unit}, the unit of {field.name}. Convert it."
    return "is not a number. Write it like 1234.5, or declare the field's unit."


def _without_exponents(read: pl.DataFrame) -> pl.DataFrame:
    """Move the decimal point, through as many zeros as it takes."""
    scientific = pl.col("digits").str.split_exact("e", 1).struct
    mantissa, exponent = scientific[0], scientific[1].cast(pl.Int64)
    zeros = pl.lit("0" * 999).str.head(exponent.abs())
    padded = zeros + mantissa.str.replace(".", "", literal=True) + zeros
    point = exponent.abs() + exponent + mantissa.str.find(".", literal=True).fill_null(mantissa.str.len_bytes())
    return read.with_columns(digits=pl.coalesce(padded.str.head(point) + "." + padded.str.slice(point), "digits"))
