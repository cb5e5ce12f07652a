"""Reading an error workbook: finds how its original was read, so that its rows are read alike."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hub.models import Batch, Location
from hub.schema.values.amounts import CURRENCY, currencies_in
from uploads.headers import batch_corrected
from uploads.readers import Chunk, Table

LEFT_ALONE = "(leave as it is)"
"""Stands for a field that the original row left out: an empty cell would clear it."""

_PROPERTIES_BYTES = 1 << 16

Part = dict[str, Any]
"""What a batch remembers of how it read one table as one entity."""


def parts_by_sheet(batch: Batch) -> dict[str, list[Part]]:
    """The parts that came from a file, by the name of their sheet in the error workbook."""
    sheets: dict[str, list[Part]] = {}
    for part in batch.parts:
        if name := part["details"].get("error_sheet"):
            sheets.setdefault(name, []).append(part)
    return sheets


def batch_in_title(path: Path) -> int | None:
    """An error workbook's title names its batch too, as people delete the column of messages once they are done."""
    try:
        with zipfile.ZipFile(path) as book, book.open("docProps/core.xml") as properties:
            text = properties.read(_PROPERTIES_BYTES).decode(errors="replace")
    except (KeyError, OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        return None  # Not such a workbook, or a damaged one, which its reader will say.
    return batch_corrected(re.findall(r"title\b[^<>]*>([^<]+)<", text))


def original_parts(location: Location, table: Table, titled: int | None) -> dict[str, Part]:
    """How the table's first file was read, by entity. Empty unless it is this location's error workbook."""
    batch_id = batch_corrected(table.headers) or titled
    batch = Batch.objects.of(location).filter(pk=batch_id).first() if batch_id else None
    sheets = parts_by_sheet(batch) if batch else {}
    # Saved as CSV a sheet has no name, and another installation's batch may have had this number.
    shares = {name: _shared(parts[0]["details"]["headers"], table.headers) for name, parts in sheets.items()}
    alike = [name for name, share in shares.items() if share >= 0.5]
    if table.sheet in alike:
        alike = [str(table.sheet)]
    closest = [name for name in alike if shares[name] == max(shares[other] for other in alike)]
    return {part["entity"]: part for part in sheets[closest[0]]} if len(closest) == 1 else {}


def decisions_of(original: Part) -> dict[str, dict[str, Any]]:
    """What the first file settled for each column. Several currencies settle nothing, so the fix may use any."""
    decisions = {}
    for name, decided in original["settled"].items():
        shown = decided.get("shown", [])
        if len(currencies_in(shown)) > 1:
            decided = decided | {"shown": [seen for seen in shown if not seen.startswith(CURRENCY)]}
        decisions[name] = decided
    return decisions


def without_left_alone(chunk: Chunk) -> Chunk:
    marked = chunk.cells.select((pl.col(pl.String) == LEFT_ALONE).any())
    absent = (pl.col(has.name).replace(LEFT_ALONE, None) for has in marked if has.item())
    return replace(chunk, cells=chunk.cells.with_columns(absent))


def _shared(*headers: list[str]) -> float:
    first, second = ({name for name in names if name and not batch_corrected([name])} for names in headers)
    return len(first & second) / max(len(first | second), 1)
