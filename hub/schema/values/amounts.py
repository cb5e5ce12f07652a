"""Takes the sign, currency or unit off a number as accounts write it: `(33,52)`, `€ 1.200,00`, `120 m²`."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

import polars as pl

from hub.schema.fields import Field

CURRENCY = "currency "
"""The prefix under which each currency of a column is noted in its evidence."""

_PLAIN_FORMS = {
    **dict.fromkeys("\xa0\u202f\u2009\u3000'’", " "),
    **dict.fromkeys("−–△▲", "-"),  # Japanese accounts mark a negative amount with a triangle.
    **{wide: unicodedata.normalize("NFKC", wide) for wide in "０１２３４５６７８９．，－＋（）＄￥￡"},
}
_SYMBOLS = {"€": "EUR", "£": "GBP", "US$": "USD", "zł": "PLN", "Kč": "CZK", "Ft": "HUF", "円": "JPY", "元": "CNY"}
_SHARED_SYMBOLS = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"),
    "¥": ("JPY", "CNY"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
    "Fr": ("CHF",),
}
_LABEL = r"[^-+()0-9., ]+\.?"
_PARTS = (
    rf"^(?<opening>[-+( ]*)(?<before>{_LABEL})?(?<inner>[-+( ]*)"
    r"(?<digits>[0-9.,](?:[0-9., ]*[0-9.,])?(?:[eE][+-]?[0-9]+)?)"
    r"(?<closing>[-+) ]*)(?<after>[^-+()0-9., ](?:[^()]*[^-+() ])?)?(?<end>[-+) ]*)$"
)
_SIGNS = {"|": "", "+|": "", "|+": "", "-|": "-", "|-": "-", "(|)": "-"}
"""What stands before and after the digits, with the sign that it means."""


def undress(cells: pl.DataFrame, field: Field) -> pl.DataFrame:
    """Split each cell into new columns.

    `number` is the bare signed number, or else the text. `currency` is its currency, and `foreign` a unit that is not
    the field's.
    """
    text = cells["text"].str.replace_many(_PLAIN_FORMS)
    nothing = pl.lit(None, pl.String)
    if text.str.contains(r"^-?[0-9., ]*$").all():
        return cells.with_columns(number=text, currency=nothing, foreign=nothing)
    # In `12,-` the dash stands for no cents, and is no minus sign.
    parts = text.str.replace(r"([0-9][.,])-+", "${1}0").str.extract_groups(_PARTS).struct.unnest()
    around = pl.concat_str("opening", "inner", pl.lit("|"), "closing", "end").str.replace_all(" ", "")
    parts = parts.select(
        number=around.replace_strict(_SIGNS, default=None) + pl.col("digits"),
        label=pl.concat_str("before", "after", separator=" ", ignore_nulls=True).replace("", None),
    )
    # A long label is no currency. Skipping those spares a lookup for each cell of a column of free text.
    labels = [label for label in parts["label"].drop_nulls().unique() if len(label) < 20]
    label = pl.col("label")
    if field.unit:
        is_own = label.is_in([each for each in labels if _means(each, field.unit)])
        parts = parts.with_columns(currency=nothing, foreign=pl.when(~is_own).then(label))
    else:
        currencies = {each: name for each in labels if (name := _currency(each))}
        currency = label.replace_strict(currencies, default=None, return_dtype=pl.String) if currencies else nothing
        parts = parts.with_columns(currency=currency, foreign=pl.when(currency.is_null()).then(label))
    return cells.hstack(parts.select(pl.col("number").fill_null(text), "currency", "foreign"))


def _means(label: str, unit: str) -> bool:
    def plain(name: str) -> str:
        # Letter case stays: mW is not MW.
        return unicodedata.normalize("NFKC", name).replace(" ", "").replace("^", "").rstrip(".")

    currency = _currency(label)
    is_same_currency = currency is not None and currency == _currency(unit)
    return plain(label) == plain(unit) or is_same_currency or unit in _SHARED_SYMBOLS.get(plain(label), ())


def currencies_in(evidence: Collection[str]) -> list[str]:
    return sorted(seen.removeprefix(CURRENCY) for seen in evidence if seen.startswith(CURRENCY))


def _currency(label: str) -> str | None:
    """One name for the currency that a label stands for, if it stands for one."""
    label = label.rstrip(".")
    if label in _SYMBOLS:
        return _SYMBOLS[label]
    if label in _SHARED_SYMBOLS:
        return _SHARED_SYMBOLS[label][0]
    is_symbol = bool(re.fullmatch("[A-Z]{0,2}[^¢]", label)) and unicodedata.category(label[-1]) == "Sc"
    return label if is_symbol or (len(label) == 3 and label.isupper() and label in _iso_codes()) else None


@cache
def _iso_codes() -> frozenset[str]:
    import pycountry

    return frozenset(currency.alpha_3 for currency in pycountry.currencies)
