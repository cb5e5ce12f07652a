"""Chooses the century of a year that is written with two digits."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from hub.schema.fields import Field

CENTURY_TURNS_AT = 50
"""As in Windows, the years 00 to 49 are 2000 to 2049 unless something speaks against it."""
YEARS_AHEAD = 10
"""A date further ahead than this is as likely to be a birth date of the last century."""

FULL, SHORT = "decade ", "short year "
"""The prefixes under which a column's evidence notes the decades of its four-digit years, and its two-digit years."""


@dataclass(frozen=True)
class Year:
    number: int
    is_settled: bool
    """False if it is merely the usual reading."""


def evidence_of(full_years: Iterable[int], short_years: Iterable[int] = ()) -> set[str]:
    return {f"{FULL}{year // 10 * 10}" for year in full_years} | {f"{SHORT}{year}" for year in short_years}


def deciding(evidence: set[str]) -> set[str]:
    """A column's evidence, without its decades if no year needs them."""
    has_short_years = any(seen.startswith(SHORT) for seen in evidence)
    return {seen for seen in evidence if has_short_years or not seen.startswith(FULL)}


def years_meant(field: Field, shown: Collection[str]) -> dict[int, Year]:
    """What each of 00 to 99 means in a column that has shown this evidence."""
    this_year = date.today().year
    full = [int(seen.removeprefix(FULL)) for seen in shown if seen.startswith(FULL)]
    short = (_usual(int(seen.removeprefix(SHORT))) for seen in shown if seen.startswith(SHORT))
    past = [year for year in short if year <= this_year]
    return {
        digits: _by_bounds(digits, field) or _by_column(digits, full, past, this_year) or Year(_usual(digits), False)
        for digits in range(100)
    }


def _usual(digits: int) -> int:
    return digits + (2000 if digits < CENTURY_TURNS_AT else 1900)


def _other(digits: int) -> int:
    return digits + (1900 if digits < CENTURY_TURNS_AT else 2000)


def _by_bounds(digits: int, field: Field) -> Year | None:
    first, last = int(str(field.min or "0001")[:4]), int(str(field.max or "9999")[:4])
    allowed = [year for year in (_usual(digits), _other(digits)) if first <= year <= last]
    return Year(allowed[0], True) if len(allowed) == 1 else None


def _by_column(digits: int, full: list[int], past: list[int], this_year: int) -> Year | None:
    usual, other = _usual(digits), _other(digits)
    if usual <= this_year:
        # A past date is plausible as it is. It moves to the other century only if the column's four-digit years are
        # close to that reading, and far from the usual one.
        return Year(other, True) if full and _gap(other, full) < 20 and _gap(usual, full) > 50 else None
    if any(decade > this_year for decade in full):
        return Year(usual, True)
    known = full + past
    is_far_out = bool(known) and _gap(usual, known) > max(2 * YEARS_AHEAD, _gap(other, known))
    return Year(other, True) if is_far_out else None


def _gap(year: int, years: list[int]) -> int:
    """How far the year lies outside the span of the others."""
    return max(min(years) - year, year - max(years), 0)
