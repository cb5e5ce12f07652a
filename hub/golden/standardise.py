"""Writes phone numbers, e-mail addresses and postcodes in one standard form."""

from functools import lru_cache

import polars as pl

HEAD = 5
"""Numbers with the same first characters and length get the same prefix, so only one of each such group is parsed."""


def standardised(kind: str, values: pl.Series, regions: pl.Series) -> pl.Series:
    if kind == "email":
        return values.str.to_lowercase()
    if kind == "postcode":
        return values.str.to_uppercase().str.replace_all(r"\s+", " ")
    if kind == "phone":
        return _phones(values, regions)
    return values


def _phones(values: pl.Series, regions: pl.Series) -> pl.Series:
    """E.164 where the number is whole and its country known. Anything else, such as an extension, stays as sent."""
    text = pl.col("text")
    is_plain = text.str.contains(r"^\(?\+?[0-9][0-9\s().\-/\u2010-\u2015]*$")
    digits = pl.when(is_plain).then(text.str.replace_all(r"[^0-9+]", ""))
    numbers = pl.DataFrame({"text": values, "region": regions}).with_columns(
        head=digits.str.head(HEAD), tail=digits.str.slice(HEAD), length=digits.str.len_bytes()
    )
    shapes = numbers.select("head", "length", "region").unique().drop_nulls("head")
    starts = pl.Series([_international_start(*shape) for shape in shapes.iter_rows()], dtype=pl.String)
    known = numbers.join(
        shapes.with_columns(start=starts), on=shapes.columns, how="left", nulls_equal=True, maintain_order="left"
    )
    return known.select(pl.coalesce(pl.col("start") + pl.col("tail"), text)).to_series()


@lru_cache(maxsize=2**17)
def _international_start(head: str, length: int, region: str | None) -> str | None:
    import phonenumbers

    tail = "5" * (length - len(head))
    try:
        number = phonenumbers.parse(head + tail, region)
    except phonenumbers.NumberParseException:
        return None
    written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    is_whole = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    return written.removesuffix(tail) if is_whole and written.endswith(tail) else None
