"""Identifiers with check digits: VAT numbers, IBANs, EANs and LEIs.

python-stdnum judges them, at 15 to 50 microseconds each. So Polars first vouches for those that are plainly right, and
the library sees only the others. A test holds the two against each other.
"""

import re
import string
from collections.abc import Callable
from functools import cache

import polars as pl
from stdnum import ean, iban, lei, numdb, vatin
from stdnum.exceptions import InvalidChecksum, InvalidFormat, InvalidLength, ValidationError
from stdnum.util import get_cc_module

from hub.schema.fields import Format
from hub.schema.values.column import Column, judge

MAX_LENGTH = 80
"""Of a cell, with its spaces. The library's work grows with the square of the length."""
LEI = "[0-9A-Z]{18}[0-9]{2}"
CODE = "invalid_identifier"

_NAMES = {"vat": "VAT number", "iban": "IBAN", "ean": "EAN", "lei": "LEI"}
_FORMS = {
    "vat": "Write it with its country's prefix, as in BE0403019261.",
    "iban": "Write all of it, as in DE89 3704 0044 0532 0130 00.",
    "ean": "It has 8, 12, 13 or 14 digits. If a spreadsheet dropped leading zeros, format the column as text.",
    "lei": "It has 20 letters and digits.",
}
_LETTERS = {letter: str(number) for number, letter in enumerate(string.ascii_uppercase, 10)}
_PART = 15
"""The digits that are divided at a time. With a remainder before them they still fit in 64 bits."""


def parse_identifiers(column: Column, format: Format) -> None:
    compact = column.values.str.replace_all(" ", "", literal=True)
    is_right = _VOUCHERS[format](compact).fill_null(False)
    column.values = column.values.set(is_right, None)
    if column.values.null_count() < len(compact):
        column.parse(lambda cells: _asked(cells, format))
    column.values = column.values.fill_null(compact)


def _asked(cells: pl.DataFrame, format: Format) -> pl.DataFrame:
    answers = [_answer(format, text) for text in cells["text"]]
    judged = cells.hstack(pl.DataFrame(answers, dict.fromkeys(("found", "advice"), pl.String), orient="row"))
    verdict = (pl.col("advice").is_not_null(), CODE, f"is no valid {_NAMES[format]}. " + pl.col("advice"))
    return judge(judged.lazy(), pl.col("found"), [verdict])


def _answer(format: Format, text: str) -> tuple[str | None, str | None]:
    """The identifier as it is stored, or else what is wrong with it."""
    try:
        if len(text) > MAX_LENGTH:
            raise InvalidLength
        return VALIDATORS[format](text), None
    except InvalidChecksum:
        return None, "Its check digits do not fit the rest. Look for a typing error."
    except ValidationError:
        return None, _FORMS[format]


def _lei(text: str) -> str:
    """The library verifies only the check digits, which text of any length can pass."""
    if not re.fullmatch(LEI, lei.compact(text)):
        raise InvalidFormat
    return lei.validate(text)


def _vat(text: str) -> str:
    """The library drops the prefix where a country's own module takes it, and lets Greece have two."""
    number, prefix = vatin.validate(text), text[:2].upper()
    number = number if number.startswith(prefix) else prefix + number
    return "EL" + number[2:] if prefix == "GR" else number


def _where_of_form(cells: pl.Series, pattern: str, holds: Callable[[pl.Series], pl.Series]) -> pl.Series:
    fits = cells.str.contains(f"^(?:{pattern})$")
    return fits.clone().scatter(fits.arg_true(), holds(cells.filter(fits))) if fits.any() else fits


def _has_ean_digit(cells: pl.Series) -> pl.Series:
    import numpy as np

    digits = np.frombuffer(cells.str.zfill(14).str.join().item().encode(), np.uint8).reshape(-1, 14) - ord("0")
    return pl.Series(digits @ np.array([3, 1] * 7, np.uint16) % 10 == 0)


def _leaves_one_of_97(cells: pl.Series) -> pl.Series:
    """ISO 7064, as IBANs and LEIs use it: a letter counts as two digits."""
    digits = cells.str.replace_many(_LETTERS)
    parts = -(-digits.str.len_bytes().sort()[-1] // _PART)
    digits, remainder = digits.str.zfill(parts * _PART), pl.Series([0])
    for part in range(parts):
        remainder = (digits.str.slice(part * _PART, _PART).cast(pl.Int64) + remainder * 10**_PART) % 97
    return remainder == 1


@cache
def _iban_pattern() -> str:
    """From the library's register. Countries with a check of their own on the account number are left to it."""
    classes = {"n": "[0-9]", "a": "[A-Z]", "c": "[0-9A-Z]"}
    return "|".join(
        country
        + "[0-9]{2}"
        + re.sub("([0-9]+)!([nac])", lambda part: f"{classes[part[2]]}{{{part[1]}}}", facts["bban"])
        for _, country, _, facts, _ in numdb.get("iban").prefixes
        if get_cc_module(country, "iban") is None
    )


VALIDATORS: dict[Format, Callable[[str], str]] = {"vat": _vat, "iban": iban.validate, "ean": ean.validate, "lei": _lei}

_VOUCHERS: dict[Format, Callable[[pl.Series], pl.Series]] = {
    # Each country has an algorithm of its own.
    "vat": lambda cells: pl.repeat(False, len(cells), eager=True),
    "iban": lambda cells: _where_of_form(
        cells, _iban_pattern(), lambda found: _leaves_one_of_97(found.str.slice(4) + found.str.head(4))
    ),
    "ean": lambda cells: _where_of_form(cells, "[0-9]{8}|[0-9]{12,14}", _has_ean_digit),
    "lei": lambda cells: _where_of_form(cells, LEI, _leaves_one_of_97),
}
