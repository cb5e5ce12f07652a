"""Writes frames of text as Parquet. A column gets its field's type if every value fits that exactly."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from hub.schema.fields import Field
from hub.schema.values.lists import split_lists
from uploads.readers.cells import EXACT_DIGITS

ROWS_PER_GROUP = 100_000


def write_parquet(fields: dict[str, Field | None], frames: Iterable[pl.DataFrame], out: IO[bytes]) -> None:
    """`fields` is by header. The frames wait on disk until the last one has shown which types fit."""
    names = list(map(str, range(len(fields))))
    typed = {
        name: cast
        for name, field in zip(names, fields.values(), strict=True)
        if (cast := _typed(name, field)) is not None
    }
    lists = [name for name, field in zip(names, fields.values(), strict=True) if field and field.many]
    with TemporaryDirectory() as folder:
        paths: list[Path] = []
        for frame in chain([pl.DataFrame(schema=dict.fromkeys(names, pl.String))], frames):
            nulls = frame.select(cast.null_count() for cast in typed.values())
            typed = {name: cast for name, cast in typed.items() if nulls[name].item() == frame[name].null_count()}
            paths.append(Path(folder) / str(len(paths)))
            frame.with_columns(split_lists(frame[name]) for name in lists).write_ipc(paths[-1], compression="lz4")
        rows = pl.scan_ipc(paths, glob=False).with_columns(*typed.values())
        rows.rename(dict(zip(names, fields, strict=True))).sink_parquet(out, row_group_size=ROWS_PER_GROUP)


def _typed(name: str, field: Field | None) -> pl.Expr | None:
    """The cast of a column to its field's type. It gives null for a value that the type would change."""
    text = pl.col(name)
    casts = {
        "integer": text.cast(pl.Int64, strict=False),
        "decimal": pl.when(text.str.count_matches("[0-9]") <= EXACT_DIGITS).then(text.cast(pl.Float64, strict=False)),
        "boolean": text.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean),
        "date": text.str.to_date("%Y-%m-%d", strict=False),
        "datetime": text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False),
    }
    return casts[field.kind].alias(name) if field and not field.many and field.kind in casts else None
