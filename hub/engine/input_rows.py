"""Copies cleaned rows into their input table."""

import polars as pl

from hub.engine.attributes import attributes_as_json
from hub.engine.input_table import MAX_KEY_HASHES, InputTable
from hub.engine.state import Run
from hub.schema.entities import NEW_KEY, OPERATION, PUBLISHER

CONTROLS = {control.name: control for control in (OPERATION, NEW_KEY, PUBLISHER)}


def copy_to_input(run: Run, table: InputTable, values: pl.DataFrame) -> None:
    """`values` has `row`, `line`, and text columns named for fields, attributes and `CONTROLS`."""
    if values.is_empty():
        return
    entity = table.entity
    table.copied += values.height
    if table.copied > MAX_KEY_HASHES:
        table.key_hashes = None
    if table.key_hashes is not None:
        keys = pl.DataFrame([values[name] for name in entity.identity])
        table.key_hashes.append((keys.drop_nulls() if any(map(pl.Series.has_nulls, keys)) else keys).hash_rows())
    names = [cells.name for cells in values if cells.name not in ("row", "line") and cells.count()]
    own_columns = {"fingerprint", *CONTROLS, *(field.name for field in entity.columns)}
    typed = [name for name in names if name in own_columns]
    attributes = [name for name in names if name not in typed]
    times = (field.name for field in entity.fields if field.kind == "datetime" and field.name in names)
    table.local_times.update(name for name in times if ((values[name] != "") & ~values[name].str.ends_with("Z")).any())
    rows = pl.DataFrame([values[name] for name in ("row", "line", *typed)])
    if attributes:
        rows = rows.hstack(values.select(attributes_as_json(values, attributes)))
    table.sent.update(rows.columns, (name for name in attributes if name in entity.field))
    run.copier.copy(table.name, rows)
