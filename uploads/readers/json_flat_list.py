"""Reads a whole list of flat records at once, on two cores, as the body of a large REST call has it."""

import re
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from uploads.readers import json_flat
from uploads.readers.json_scanner import DECODER

SAMPLE_CHARACTERS = 1 << 13

_BETWEEN_RECORDS = re.compile(r"(?<=\})[ \t\r\n]*,[ \t\r\n]*(?=\{)")
# The threads stay, because Polars compiles its patterns once for each thread.
_threads = ThreadPoolExecutor(max_workers=2, thread_name_prefix="json")


def flat_list(items: str, most_cells: int) -> pl.DataFrame | None:
    """`items` is the text between a list's brackets. None unless it is long, and all of it is flat records.

    A cut that falls inside a text leaves a part that is no run of whole records, so it gives None too.
    """
    items = items.strip(" \t\r\n")
    after_sample = _BETWEEN_RECORDS.search(items, SAMPLE_CHARACTERS, json_flat.FEWEST_CHARACTERS)
    middle = _BETWEEN_RECORDS.search(items, len(items) // 2)
    if len(items) < json_flat.FEWEST_CHARACTERS or not (after_sample and middle):
        return None
    try:
        sample = DECODER.decode(f"[{items[: after_sample.start()]}]")
    except (ValueError, RecursionError):
        return None
    width = max(len(record) if type(record) is dict else 0 for record in sample)
    if width * items.count("{") > most_cells:
        return None

    def read(half: str) -> pl.DataFrame | None:
        records, length = json_flat.flat_records(half, sample) or (None, 0)
        return records if length == len(half) else None

    first, second = _threads.map(read, (items[: middle.start()], items[middle.end() :]))
    return None if first is None or second is None else first.vstack(second)
