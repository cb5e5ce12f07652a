"""Parquet, through Polars. A null is an empty cell, and lines count the rows from 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from django.conf import settings

from hub.errors import Refused
from hub.schema.values.lists import join_lists
from uploads.readers.cells import EXACT_DIGITS, BadCell
from uploads.readers.json_records import JSON
from uploads.readers.limits import check_columns, check_unpacked
from uploads.readers.tables import NO_HEADER, Chunk, Table, fault_frame

CELLS_PER_CHUNK = 500_000
PANDAS_INDEX = "__index_level_0__"

_UNREADABLE = BadCell("[…]", "nested_value", "The cell holds bytes or nested lists. Ignore its column in a mapping.")


def is_parquet(start: bytes) -> bool:
    # A page or the footer follows the mark. A CSV header that begins with PAR1 has a letter or a separator there.
    return start.startswith(b"PAR1") and start[4:5] < b"\x20" and start[4:5] not in (b"\t", b"\r", b"\n")


def read_parquet(path: Path, name: str) -> Table:
    with _refusing_damage(name):
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        schema = rows.collect_schema()
        height = rows.select(pl.len()).collect().item()
        empty = _columns(pl.DataFrame(schema=schema))
    headers = [column.name.replace("\0", "\ufffd") for column in empty]
    check_columns(len(headers))
    # As CSV, each cell would take at least its separator.
    check_unpacked(height * len(headers), settings.ASSAY_MAX_GZIP_BYTES)
    return Table(None, headers, NO_HEADER, _chunks(rows, headers, height, name) if headers else iter(()))


def _chunks(rows: pl.LazyFrame, headers: list[str], height: int, name: str) -> Iterator[Chunk]:
    done = size = 0
    with _refusing_damage(name):
        for frame in rows.collect_batches(chunk_size=CELLS_PER_CHUNK // max(len(headers), 10), lazy=True):
            lines = pl.int_range(done + 1, done + frame.height + 1, eager=True).alias("line")
            cells, typed, faults = [lines], {}, [fault_frame()]
            for position, column in enumerate(_columns(frame)):
                texts, column_faults = _texts(column.alias(str(position)))
                cells.append(texts.fill_null(""))
                faults += column_faults
                if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime):
                    typed[str(position)] = column.is_not_null()
                size += int(texts.str.len_bytes().cast(pl.Int64).sum())
            done += frame.height
            check_unpacked(size, settings.ASSAY_MAX_GZIP_BYTES)
            yield Chunk(pl.DataFrame(cells), headers, done / max(height, 1), typed, pl.concat(faults))


def _columns(frame: pl.DataFrame, prefix: str = "") -> list[pl.Series]:
    """A struct's fields become columns such as `address.street`, as in JSON."""
    columns = []
    for column in frame:
        if column.dtype == pl.Struct:
            columns += _columns(column.struct.unnest(), f"{prefix}{column.name}.")
        elif column.name != PANDAS_INDEX:
            columns.append(column.alias(prefix + column.name))
    return columns


def _texts(column: pl.Series) -> tuple[pl.Series, list[pl.DataFrame]]:
    kind = column.dtype
    if kind.is_float():
        texts = column.fill_nan(None).cast(pl.String)
        if not texts.str.contains(rf"[a-z]|^-?[0-9]{{{EXACT_DIGITS + 1}}}").any():
            return texts.str.strip_suffix(".0"), []
        return _one_by_one(column.name, [text and _float_text(text) for text in texts])
    if isinstance(kind, pl.Datetime):
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if kind.time_zone else "")), []
    if kind in (pl.Time, pl.Duration):
        return column.dt.to_string("iso"), []
    try:
        if isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested():
            items = pl.lit(column).cast(pl.List(pl.String)).list.drop_nulls()
            return pl.select(join_lists(items).alias(column.name)).to_series(), []
        return column.cast(pl.String), []
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return _one_by_one(column.name, [_UNREADABLE if filled else None for filled in column.is_not_null()])


def _float_text(text: str) -> str | BadCell | None:
    if "inf" in text:
        return BadCell(text, "not_a_number", f"{text} is no number. Leave the cell empty.")
    return JSON.writers[bytes](text.encode())


def _one_by_one(name: str, values: list[str | BadCell | None]) -> tuple[pl.Series, list[pl.DataFrame]]:
    faults = [(row, name, value.code, value.message) for row, value in enumerate(values) if isinstance(value, BadCell)]
    texts = [value.text if isinstance(value, BadCell) else value for value in values]
    return pl.Series(name, texts, pl.String), [fault_frame(faults)]


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Refused("damaged_file", f"The Parquet file '{name}' is damaged or cut off. Send it again.") from error
