"""The parsers of every way in. Importing this package, or `lists`, does not import Polars."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.conf import settings

if TYPE_CHECKING:
    import polars as pl

AMBIGUOUS = frozenset({"ambiguous_date", "ambiguous_number"})
"""The faults that a setting or the rest of the file may settle."""

MAX_CELL_LENGTH: int = settings.ASSAY_MAX_CELL_LENGTH


@dataclass(frozen=True)
class Conventions:
    """What settles a cell that could be read two ways. It never changes how any other cell is read."""

    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    country: str | None = None
    dots_may_group: bool = False
    """1.234 is as ambiguous as 1,234: in a file separated by `;`, and in a column that has decimal commas."""
    tentative: bool = False
    """The rest of the column is still to come, so a cell whose reading depends on it counts as ambiguous for now."""
    shown: Collection[str] = ()
    """What the whole column's years and currencies are, for the cells whose reading depends on them."""


@dataclass(frozen=True)
class Cleaned:
    values: pl.Series
    """Null is absent, "" clears, and the rest is canonical text. A faulty cell keeps its trimmed text."""
    faults: pl.DataFrame
    """row, code, message: at most one for a cell, in the order of the rows."""
    evidence: frozenset[str] = frozenset()
    """Which of dmy, mdy, `.` and `,` the unambiguous text cells show, and the column's years and currencies."""
