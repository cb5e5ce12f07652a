"""Recognises the rows of a domain's input that are a steward's edits: those with a `golden_id` and no `key`.

They are cleaned like any row, as rows of the publisher `hub` with the key `hub:ID`. `hub.golden.certification.edits`
then takes them out of the input table.
"""

from collections.abc import Iterable

import polars as pl

from hub.config.domains import HUB
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import LINKS, is_golden_id, is_links


def are_edits(cells: pl.DataFrame) -> pl.Expr | None:
    """Which rows are edits, or None if none is."""
    if not (golden_id := _golden_id(cells.columns)):
        return None
    is_edit = pl.col(golden_id).is_not_null()
    if "key" in cells.columns:
        is_edit &= pl.col("key").is_null()
    return is_edit if cells.select(is_edit.any()).item() else None


def marked(
    cells: pl.DataFrame, faults: pl.DataFrame | None, is_edit: pl.Expr
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Give each edit its key and publisher. The column `links` only marks an export, so its faults are dropped."""
    golden_id = str(_golden_id(cells.columns))
    links = [name for name in cells.columns if is_links(name)]
    if faults is not None:
        of_edit = pl.col("row").is_in(cells.filter(is_edit)["row"].implode())
        faults = faults.filter(~(of_edit & pl.col("field").is_in(links).fill_null(False)))
    edited = {
        "key": f"{HUB}:" + pl.col(golden_id).str.strip_chars(),
        "publisher": pl.lit(HUB),
        **dict.fromkeys((golden_id, *links), pl.lit(None, pl.String)),
        **({ATTRIBUTE + LINKS: pl.lit("exported")} if links else {}),
    }
    kept = {name: pl.col(name) if name in cells.columns else pl.lit(None, pl.String) for name in edited}
    return cells.with_columns(
        pl.when(is_edit).then(edited[name]).otherwise(kept[name]).alias(name) for name in edited
    ), faults


def _golden_id(columns: Iterable[str]) -> str | None:
    return next((name for name in columns if is_golden_id(name)), None)
