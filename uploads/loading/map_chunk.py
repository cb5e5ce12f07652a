"""Carries out a plan: turns a chunk of a table into the cells of an entity."""

from dataclasses import dataclass

import polars as pl

from hub.schema.fields import Field
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean, clean_text
from uploads.headers import tidy_header
from uploads.loading.column_plan import Origin, Plan
from uploads.readers import Chunk
from uploads.readers.tables import FAULT_SCHEMA

KEY_SEPARATOR = "|"


@dataclass(frozen=True)
class Mapped:
    """A chunk with its columns named for fields, ready for `Part.add`."""

    cells: pl.DataFrame
    typed: dict[str, pl.Series]
    faults: pl.DataFrame


@dataclass(frozen=True)
class _Cells:
    values: pl.Series
    typed: pl.Series | None
    faults: list[pl.DataFrame]


def map_chunk(plan: Plan, chunk: Chunk) -> Mapped:
    """Carry out the plan for one chunk. Faults in columns that it does not read are dropped."""
    read = {target: _read(plan, target, chunk) for target in plan.origins}
    faults = [
        of_cells.select("row", pl.lit(target).alias("column"), "code", "message")
        for target, cells in read.items()
        for of_cells in cells.faults
    ]
    return Mapped(
        pl.DataFrame([chunk.cells["line"], *(cells.values.alias(target) for target, cells in read.items())]),
        {target: cells.typed for target, cells in read.items() if cells.typed is not None},
        pl.concat([chunk.faults.filter(pl.col("column").is_null()), *faults]).cast(FAULT_SCHEMA),
    )


def row_keys(plan: Plan, chunk: Chunk) -> pl.Series:
    """The key that each row's record has, and null where it is empty or faulty. Only the key's columns are read."""
    key = plan.entity.field["key"]
    keys = pl.Series(dtype=pl.String).clear(chunk.cells.height)
    for target in (key.computed_from, "key"):
        if target in plan.origins:
            cells = _read(plan, target, chunk)
            cleaned = clean(key, cells.values if target == "key" else cells.values.str.to_lowercase(), Conventions())
            keys = cleaned.values.zip_with(cleaned.values != "", keys)
            for faults in (faults for faults in (*cells.faults, cleaned.faults) if faults.height):
                keys.scatter(faults["row"].unique().sort(), None)
    return keys.alias("key")


def row_faults(where: pl.Series, column: str, code: str, message: str) -> pl.DataFrame:
    rows = where.arg_true().to_frame("row")
    return rows.with_columns(column=pl.lit(column), code=pl.lit(code), message=pl.lit(message))


def _read(plan: Plan, target: str, chunk: Chunk) -> _Cells:
    origin, rows = plan.origins[target], chunk.cells.height
    if origin.rule.value is not None:
        return _Cells(pl.repeat(origin.rule.value, rows, eager=True), pl.repeat(True, rows, eager=True), [])
    parts = [_read_column(plan, origin, str(position), chunk) for position in origin.positions]
    cells = parts[0] if len(parts) == 1 else _joined(parts, plan.entity.field.get(target), target)
    if plan.mapping.blank == "keep":
        blank = clean_text(cells.values).values.eq_missing("")
        return _Cells(cells.values.set(blank, None), cells.typed, cells.faults)
    return cells


def _read_column(plan: Plan, origin: Origin, column: str, chunk: Chunk) -> _Cells:
    values, typed = chunk.cells[column], chunk.typed.get(column)
    faults = chunk.faults.filter(pl.col("column") == column) if chunk.faults.height else chunk.faults
    replacements = {**dict.fromkeys(plan.mapping.missing), **origin.rule.convert}
    if replacements:
        tidied = clean_text(values).values
        replaced = tidied.is_in(list(map(tidy_header, replacements))).fill_null(False)
        values = tidied.replace({tidy_header(text): value for text, value in replacements.items()}).zip_with(
            replaced, values
        )
        # A value from the mapping is never ambiguous. It also clears the fault of a cell such as #N/A.
        typed = replaced if typed is None else typed | replaced
        faults = faults.filter(~(replaced & (tidied != "")).gather(faults["row"]))
    return _Cells(values, typed, [faults] if faults.height else [])


def _joined(parts: list[_Cells], field: Field | None, target: str) -> _Cells:
    """Several columns as one: the parts of a key, the items of a list, or words such as a street and its number."""
    cleaned = [clean_text(part.values) for part in parts]
    frame = pl.DataFrame({str(number): part.values for number, part in enumerate(cleaned)})
    filled = pl.all().replace("", None)
    if field and field.many:
        joined = pl.concat_str(filled, separator=";", ignore_nulls=True)
    elif target in ("key", "new_key") or (field and field.target):
        # Escaping the separator is what keeps A|B + C apart from A + B|C.
        escaped = pl.all().fill_null("").str.replace_many(["\\", KEY_SEPARATOR], ["\\\\", "\\" + KEY_SEPARATOR])
        joined = pl.concat_str(escaped, separator=KEY_SEPARATOR)
    else:
        joined = pl.concat_str(filled, separator=" ", ignore_nulls=True)
    values = frame.select(
        pl.when(pl.any_horizontal(filled.is_not_null()))
        .then(joined)
        .when(pl.any_horizontal(pl.all().is_not_null()))
        .then(pl.lit(""))
    ).to_series()
    faults = [faults.select("row", "code", "message") for part in parts for faults in part.faults]
    faults += [part.faults for part in cleaned]
    return _Cells(values, None, [pl.concat(faults).unique("row", keep="first", maintain_order=True)])
