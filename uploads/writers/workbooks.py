"""Workbooks of one sheet: any table, and a batch's changes."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

import polars as pl

from hub.models import Batch
from hub.schema.values.lists import join_list
from hub.upkeep.record_history import DOWNLOAD_PAGE, all_changes
from uploads.writers.xlsx import Book

_CHANGE_HEADERS = ("entity", "key", "operation", "publisher", "field", "before", "after")


def write_table(headers: Sequence[str], frames: Iterable[pl.DataFrame], out: IO[bytes], sheet: str = "Table") -> None:
    """One sheet, in which all text stays text. Each frame has a text column for each header."""
    book = Book()
    book.add_sheet(sheet, headers, frames)
    book.save(out)


def write_changes(batch: Batch, out: IO[bytes]) -> None:
    """What a batch changed or would change, with a row for each field."""
    rows = (row for change in all_changes(batch) for row in _rows_of(change))
    pages = iter(lambda: list(islice(rows, DOWNLOAD_PAGE)), [])
    frames = (pl.DataFrame(page, dict.fromkeys(_CHANGE_HEADERS, pl.String), orient="row") for page in pages)
    write_table(_CHANGE_HEADERS, frames, out, "Changes")


def _rows_of(change: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    before, after = _flat(change["before"]), _flat(change["after"])
    record = [_as_text(change[name]) for name in _CHANGE_HEADERS[:4]]
    for name in [name for name in before | after if before.get(name, "") != after.get(name, "")] or [""]:
        yield (*record, name, before.get(name, ""), after.get(name, ""))


def _flat(values: dict[str, Any] | None) -> dict[str, str]:
    return {name: _as_text(value) for name, value in (values or {}).items()}


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return join_list(map(_as_text, value))
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
