"""Packs a chunk's attribute columns into JSON."""

import json
from collections.abc import Collection

import polars as pl

from hub.schema.fields import ATTRIBUTE


def attributes_as_json(values: pl.DataFrame, names: list[str], encoded: Collection[str] = ()) -> pl.Expr:
    """One JSON object for each row: what is absent is left out, and what is cleared is null.

    The columns that `encoded` names hold JSON already.
    """
    as_json = [json.dumps(name) + ":" + pl.nth(values.get_column_index(name)) for name in names if name in encoded]
    # PostgreSQL keeps members in this order, and need not sort those that come in it.
    names = sorted((name for name in names if name not in encoded), key=lambda name: (len(name), name))

    def members(group: list[str]) -> pl.Expr:
        cells = [
            pl.when(column != "").then(column).alias(name.removeprefix(ATTRIBUTE))
            for name in group
            for column in [pl.nth(values.get_column_index(name))]
        ]
        return pl.struct(cells).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")

    dense = [name for name in names if not values[name].has_nulls()]
    sparse = [
        pl.when(pl.nth(values.get_column_index(name)).is_not_null()).then(members([name]))
        for name in names
        if values[name].has_nulls()
    ]
    inside = pl.concat_str([*([members(dense)] if dense else []), *sparse, *as_json], separator=",", ignore_nulls=True)
    return pl.concat_str(pl.lit("{"), inside, pl.lit("}")).alias("attributes")
