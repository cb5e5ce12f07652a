"""Identifiers with check digits: VAT numbers, IBANs, EANs and LEIs."""

import re
from collections.abc import Callable

import polars as pl
from stdnum import ean, iban, lei, vatin
from stdnum.exceptions import InvalidChecksum, InvalidComponent, InvalidFormat, InvalidLength, ValidationError

from hub.schema.fields import Format
from hub.schema.values.check_digits import LEI, plainly_right
from hub.schema.values.column import Column, judge

MAX_LENGTH = 80
"""The longest cell that is checked, with its spaces. The library's work grows with the square of the length."""
CODE = "invalid_identifier"

_NAMES = {"vat": "VAT number", "iban": "IBAN", "ean": "EAN", "lei": "LEI"}
_FORMS = {
    "vat": "Write it with its country's prefix, as in BE0403019261.",
    "iban": "Write all of it, as in DE89 3704 0044 0532 0130 00.",
    "ean": "It has 8, 12, 13 or 14 digits. If a spreadsheet dropped leading zeros, format the column as text.",
    "lei": "It has 20 letters and digits.",
}


def parse_identifiers(column: Column, format: Format) -> None:
    compact = column.values.str.replace_all("[ .]" if format in ("vat", "iban") else " ", "")
    is_right = plainly_right(format, compact)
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


def _iban(text: str) -> str:
    """The library also looks a Belgian bank up in a list, which lacks the banks that are newer than the library."""
    try:
        return iban.validate(text)
    except InvalidComponent:
        return iban.validate(text, check_country=False)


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


VALIDATORS: dict[Format, Callable[[str], str]] = {"vat": _vat, "iban": _iban, "ean": ean.validate, "lei": _lei}
