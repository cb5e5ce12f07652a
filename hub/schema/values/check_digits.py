"""Finds, a column at a time, the identifiers that are valid and already in their stored form.

It rejects nothing: python-stdnum judges all the others, at 15 to 50 microseconds each. A test checks that the two
agree.
"""

import re
import string
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray
from stdnum import numdb
from stdnum.util import get_cc_module

from hub.schema.fields import Format

Test = Callable[[pl.Series], pl.Series]

LEI = "[0-9A-Z]{18}[0-9]{2}"

_LETTERS = {letter: str(number) for number, letter in enumerate(string.ascii_uppercase, 10)}
_PART = 15
"""The digits that are divided at a time. With a remainder before them they still fit in 64 bits."""


def plainly_right(format: Format, cells: pl.Series) -> pl.Series:
    is_right = pl.repeat(False, len(cells), eager=True)
    for pattern, test in _tests(format).items():
        if len(rows := cells.str.contains(f"^(?:{pattern})$").arg_true()):
            is_right.scatter(rows, test(cells.gather(rows)))
    return is_right


@cache
def _tests(format: Format) -> dict[str, Test]:
    """Each form of an identifier, with the test of its check digits."""
    if format == "iban":
        return {_iban_pattern(): lambda cells: _leaves_one_of_97(cells.str.slice(4) + cells.str.head(4))}
    if format == "vat":
        # Each country has an algorithm of its own. These are the ones with a short one and many companies.
        return {
            "BE(?:0[1-9]|1[0-9])[0-9]{8}": lambda cells: (_number(cells, 2, 8) + _number(cells, 10, 2)) % 97 == 0,
            "DE[1-9][0-9]{8}": _is_german,
            "FR[0-9]{11}": _is_french,
            "NL[0-9]{9}B(?:0[1-9]|[1-9][0-9])": _is_dutch,
        }
    return {LEI: _leaves_one_of_97} if format == "lei" else {"[0-9]{8}|[0-9]{12,14}": _is_ean}


def _number(cells: pl.Series, start: int, length: int) -> pl.Series:
    return cells.str.slice(start, length).cast(pl.Int64)


def _digits(cells: pl.Series, start: int, length: int) -> NDArray[np.int16]:
    """A row for each cell."""
    text = cells.str.slice(start, length).str.join().item().encode()
    return np.frombuffer(text, np.uint8).reshape(-1, length).astype(np.int16) - ord("0")


def _is_ean(cells: pl.Series) -> pl.Series:
    return pl.Series(_digits(cells.str.zfill(14), 0, 14) @ np.array([3, 1] * 7) % 10 == 0)


def _is_german(cells: pl.Series) -> pl.Series:
    """ISO 7064, MOD 11,10."""
    check = np.full(len(cells), 5)
    for digit in _digits(cells, 2, 9).T:
        check = (np.where(check == 0, 10, check) * 2 % 11 + digit) % 10
    return pl.Series(check == 1)


def _is_french(cells: pl.Series) -> pl.Series:
    """Two check digits, and then a company number that passes the Luhn check."""
    doubled = _digits(cells, 4, 9) * np.array([1, 2] * 4 + [1])
    has_luhn = pl.Series((doubled // 10 + doubled % 10).sum(axis=1) % 10 == 0)
    return has_luhn & (_number(cells, 2, 2) == (_number(cells, 4, 9) * 100 + 12) % 97)


def _is_dutch(cells: pl.Series) -> pl.Series:
    """Older numbers are checked modulo 11, and newer ones modulo 97, as an IBAN is."""
    is_older = pl.Series(_digits(cells, 2, 9) @ np.array([*range(9, 1, -1), -1]) % 11 == 0)
    return (is_older | _leaves_one_of_97(cells)) & (_number(cells, 2, 9) > 0)


def _leaves_one_of_97(cells: pl.Series) -> pl.Series:
    """ISO 7064, MOD 97-10, in which a letter counts as two digits."""
    digits = cells.str.replace_many(_LETTERS)
    parts = -(-digits.str.len_bytes().top_k(1).item() // _PART)
    digits, remainder = digits.str.zfill(parts * _PART), pl.Series([0])
    for part in range(parts):
        remainder = (_number(digits, part * _PART, _PART) + remainder * 10**_PART) % 97
    return remainder == 1


def _iban_pattern() -> str:
    """From the library's register. Countries with a check of their own on the account number are left to it."""
    classes = {"n": "[0-9]", "a": "[A-Z]", "c": "[0-9A-Z]"}

    def account(structure: str) -> str:
        return re.sub("([0-9]+)!([nac])", lambda part: f"{classes[part[2]]}{{{part[1]}}}", structure)

    return "|".join(
        f"{country}[0-9]{{2}}{account(facts['bban'])}"
        for _, country, _, facts, _ in numdb.get("iban").prefixes
        if get_cc_module(country, "iban") is None
    )
