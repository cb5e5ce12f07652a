"""Turns JSON records into chunks. A name that a record leaves out is absent, and null is empty."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, repeat
from types import NoneType
from typing import Any

import polars as pl
from django.conf import settings

from hub.schema.values.lists import join_list
from uploads.readers.cells import EXACT_DIGITS, BadCell, Format, lost_digits, write_boolean
from uploads.readers.json_flat import as_cells
from uploads.readers.json_scanner import Batch, Number, too_deep
from uploads.readers.limits import check_columns
from uploads.readers.tables import Chunk, Fault

CELLS_PER_CHUNK = 1_000_000
MAX_EXPONENT = 400


def _write_number(number: Number) -> str | BadCell:
    text = number.decode()
    if "e" not in text and "E" not in text and not text.endswith(".0"):
        return text
    # These forms come from a float, which has dropped the last digits of a long number.
    exponent = re.split("[eE]", text)[1:] or ["0"]
    if abs(float(exponent[0])) > MAX_EXPONENT:
        return BadCell(text, "not_a_number", f"{text} is out of any number's range. Write it as text.")
    exact = Decimal(text)
    return lost_digits(text) if exact.adjusted() >= EXACT_DIGITS else format(exact, "f").removesuffix(".0")


def _write_list(items: list[Any]) -> str | BadCell:
    if any(isinstance(item, (dict, list)) for item in items):
        return BadCell("[…]", "nested_value", "A list can hold only texts and numbers. Flatten it, or ignore it.")
    texts = [JSON.writers[type(item)](item) if type(item) in JSON.writers else item for item in items]
    return next((text for text in texts if isinstance(text, BadCell)), None) or join_list(filter(None, texts))  # type: ignore[arg-type]


JSON = Format({Number: _write_number, bool: write_boolean, list: _write_list}, typed=frozenset({Number}))


class Records:
    """The chunks of one list. Each name keeps the position that it got when it was first met."""

    def __init__(self) -> None:
        self.headers: list[str] = []

    def chunks(self, lines: Sequence[int], items: Batch, share: float | None) -> Iterator[Chunk]:
        start = 0
        while start < len(items):
            # With many names that few records have, the table is far larger than its text.
            end = start + (CELLS_PER_CHUNK // max(len(self.headers), 10) if self.headers else 1000)
            some = items[start:end]
            if isinstance(some, list):
                yield self._chunk(lines[start:end], some, share)
            else:
                yield self._flat_chunk(lines[start:end], some, share)
            start = end

    def _flat_chunk(self, lines: Sequence[int], records: pl.DataFrame, share: float | None) -> Chunk:
        self._meet(records.columns)
        absent = pl.Series(dtype=pl.String).clear(records.height)
        columns = {str(place): records.get_column(name, default=absent) for place, name in enumerate(self.headers)}
        cells, typed = as_cells(pl.DataFrame(columns))
        return Chunk(cells.insert_column(0, pl.Series("line", lines, pl.Int64)), self.headers, share, typed)

    def _meet(self, names: Iterable[str]) -> None:
        self.headers = list(dict.fromkeys([*self.headers, *names]))
        check_columns(len(self.headers))

    def _chunk(self, lines: Sequence[int], records: list[Any], share: float | None) -> Chunk:
        faults: list[Fault] = []
        if set(map(type, records)) != {dict}:
            faults = [(row, None, *_fault(item)) for row, item in enumerate(records) if type(item) is not dict]
            records = [item if type(item) is dict else {} for item in records]
        columns: dict[str, list[Any]] = {}
        _spread(records, "", 1, columns)
        self._meet(columns)
        absent = [None] * len(records)
        return JSON.chunk(lines, [columns.get(name, absent) for name in self.headers], self.headers, share, faults)


def _fault(item: Any) -> tuple[str, str]:
    if isinstance(item, BadCell):
        return item.code, item.message
    return "not_a_record", 'A record must be an object, such as {"key": "BRU-01"}.'


def _spread(records: list[dict[str, Any]], prefix: str, depth: int, columns: dict[str, list[Any]]) -> None:
    """Add a column for each name. An object's own names get its name in front: `attributes.floor`."""
    if depth > settings.ASSAY_MAX_JSON_DEPTH:
        raise too_deep()
    # Mostly the first record has every name, and a set tells that sooner than the ordered names of all are collected.
    is_first_whole = len(set().union(*records)) == len(records[0])
    names = records[0] if is_first_whole else dict.fromkeys(chain.from_iterable(records))
    check_columns(len(columns) + len(names))
    for name in names:
        header = (prefix + name).replace("\0", "\ufffd").encode(errors="replace").decode()
        values = list(map(dict.get, records, repeat(name)))
        kinds = set(map(type, values))
        if list in kinds:
            _check_depth(values, depth)
        if NoneType in kinds:
            values = [
                "" if value is None and name in record else value for value, record in zip(values, records, strict=True)
            ]
        if dict in kinds or header == "attributes":
            _spread([value if type(value) is dict else {} for value in values], f"{header}.", depth + 1, columns)
            if kinds <= {dict, NoneType}:
                continue
            values = [None if type(value) is dict else value for value in values]
        if header in columns:
            values = [
                earlier if value is None else value for earlier, value in zip(columns[header], values, strict=True)
            ]
        columns[header] = values


def _check_depth(values: list[Any], depth: int) -> None:
    while containers := [value for value in values if type(value) in (list, dict)]:
        depth += 1
        if depth > settings.ASSAY_MAX_JSON_DEPTH:
            raise too_deep()
        values = list(chain.from_iterable(item.values() if type(item) is dict else item for item in containers))
