"""Tells whether a file's rows hold the record with one of some keys."""

from collections.abc import Sequence

import polars as pl

from hub.config.document import Configuration
from hub.models import Load
from uploads.config.document import EntityMapping
from uploads.loading.column_plan import Reading, plan_table
from uploads.loading.map_chunk import KEY_SEPARATOR, row_keys
from uploads.readers import Chunk


def readings_used(load: Load, configuration: Configuration) -> list[Reading]:
    """How the batches of a load of one table read it. Empty if none got that far."""
    mappings = {
        part["entity"]: EntityMapping.model_validate(part["details"]["mapping"])
        for parts in load.batches.order_by("pk").values_list("parts", flat=True)
        for part in parts
        if "mapping" in part["details"]
    }
    return [(entity, mappings[name]) for name, entity in configuration.all_entities.items() if name in mappings]


def holds_key(chunk: Chunk, readings: Sequence[Reading], entity_name: str, keys: Sequence[str]) -> bool:
    """A cell that merely equals a key, such as 1, counts only in a row whose own key is not known."""
    # An e-mail address or a key of several parts names its record in whichever column it stands.
    if _has_cell(chunk.cells, [key for key in keys if "@" in key or KEY_SEPARATOR in key]):
        return True
    plans = plan_table(chunk.headers, readings)
    if not plans or any(plan.problems for plan in plans):
        return _has_cell(chunk.cells, keys)
    damaged = chunk.faults.filter(pl.col("column").is_null())["row"]
    found = (row_keys(plan, chunk) for plan in plans if plan.entity.name == entity_name)
    return any(own.is_in(keys).any() for own in found) or _has_cell(chunk.cells[damaged], keys)


def _has_cell(cells: pl.DataFrame, keys: Sequence[str]) -> bool:
    texts = pl.exclude("line").str.strip_chars().str.normalize("NFC").str.to_lowercase()
    return bool(keys and cells.select(pl.any_horizontal(False, texts.is_in([*map(str.lower, keys)])).any()).item())
