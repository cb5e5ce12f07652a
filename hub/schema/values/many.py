"""A declared field that holds many values. Its canonical text is a cell again, with sorted and distinct items."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from hub.schema.fields import Field
from hub.schema.values import AMBIGUOUS, Cleaned
from hub.schema.values.column import Column
from hub.schema.values.lists import join_lists, split_lists
from hub.schema.values.text import tidy

CleanItems = Callable[[Field, pl.Series, pl.Series | None], Cleaned]


def clean_many(field: Field, cells: pl.Series, typed: pl.Series | None, clean_items: CleanItems) -> Cleaned:
    """Each item is cleaned as one value of the field's kind. One faulty item makes its cell faulty."""
    column = Column(cells.cast(pl.String))
    tidy(column, is_list=field.target is not None, is_prose=True)
    items = split_lists(column.values).to_frame("item").with_row_index("cell").explode("item").drop_nulls()
    cleaned = clean_items(replace(field, many=False), items["item"], None if typed is None else typed[items["cell"]])
    items = items.with_columns(item=cleaned.values)

    # A cell that is only ambiguous waits for the rest of its file, so any other fault goes first.
    faults = cleaned.faults.with_columns(row=items["cell"].gather(cleaned.faults["row"]))
    faults = faults.sort(pl.col("code").is_in(AMBIGUOUS), maintain_order=True)
    faults = pl.concat([column.cleaned(cells.name).faults, faults, _unfit_items(field, items)])
    faults = faults.unique("row", keep="first", maintain_order=True).sort("row")

    item = pl.col("item")
    order = [item.cast(pl.Float64, strict=False), item] if field.kind in ("integer", "decimal") else [item]
    lists = items.filter(item != "").unique().sort("cell", *order).group_by("cell", maintain_order=True).agg(item)
    values = column.values.str.head(0).scatter(lists["cell"], lists.select(join_lists(item)).to_series())
    values = values.scatter(faults["row"], column.text.gather(faults["row"]))
    return Cleaned(values.alias(cells.name), faults, cleaned.evidence)


def _unfit_items(field: Field, items: pl.DataFrame) -> pl.DataFrame:
    """The faults of values that would be sound alone, but not in a list."""
    column = Column(items["item"])
    why = "holds a line break or a tab. Separate the items with ';'."
    column.reject(column.values.str.contains(r"[\x00-\x1f]"), "control_character", why)
    if field.kind == "datetime":
        why = "has no offset, which a time in a list needs. Add one, such as +02:00 or Z."
        column.reject(~column.values.str.ends_with("Z"), "unclear_local_time", why)
    faults = column.cleaned("item").faults
    return faults.with_columns(row=items["cell"].gather(faults["row"]))
