"""Cleans and checks a column of cells. Importing this module does not import Polars."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hub.schema.fields import Field
from hub.schema.values import Cleaned, Conventions

if TYPE_CHECKING:
    import polars as pl

_ATTRIBUTE = Field("attribute")


def clean(field: Field, cells: pl.Series, conventions: Conventions, typed: pl.Series | None = None) -> Cleaned:
    """Clean and check a column. `typed` marks the cells that came as numbers or dates."""
    from hub.schema.values.kinds import clean_column

    return clean_column(field, cells, conventions, typed)


def clean_text(cells: pl.Series) -> Cleaned:
    """Clean a column that no field describes."""
    return clean(_ATTRIBUTE, cells, Conventions())
