"""Keeps a table's chunks on disk, so that memory stays flat and no file is parsed twice."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import polars as pl

from hub.engine.prefetch import one_ahead
from hub.engine.shelf import Shelf, compacted, from_shelf
from uploads.readers import Chunk

GATHERED_CELLS = 200_000
FEW_SHARE = 0.1

Kept = tuple[range, Path, Path | None, Chunk]
"""A chunk on disk: its rows' positions, the files with its cells and faults, and its other fields."""


class Spool:
    """A table's chunks, to be read again."""

    def __init__(self, shelf: Shelf) -> None:
        self.rows = 0
        self._shelf = shelf
        self._kept: list[Kept] = []
        self._few: tuple[pl.Series, Spool] | None = None

    def keeping(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Pass the chunks on. A thread reads and keeps the next one meanwhile."""
        return one_ahead(self._keep(chunks))

    def _keep(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            rows = range(self.rows, self.rows + chunk.cells.height)
            faults = self._shelf.put(chunk.faults) if chunk.faults.height else None
            emptied = replace(chunk, cells=pl.DataFrame(), faults=chunk.faults.clear())
            self._kept.append((rows, self._shelf.put(chunk.cells), faults, emptied))
            self.rows = rows.stop
            yield chunk

    def chunks(self, wanted: pl.Series | None = None) -> Iterator[Chunk]:
        """All rows, or those that a mask over the whole table marks."""
        if wanted is None or wanted.sum() > self.rows * FEW_SHARE:
            return self._read_all(wanted)
        # Picking a few rows means reading them all, and a feed asks for the same few, or some of them, several times.
        if self._few is None or (wanted & ~self._few[0]).any():
            self._few = wanted.clone(), Spool(self._shelf)
            with ThreadPoolExecutor(max_workers=2) as threads:
                chunks = filter(None, threads.map(partial(_read, wanted), self._kept))
                deque(self._few[1].keeping(_gathered(chunks)), 0)
        picked, few = self._few
        return few._read_all(wanted.filter(picked))

    def _read_all(self, wanted: pl.Series | None) -> Iterator[Chunk]:
        return one_ahead(_gathered(filter(None, map(partial(_read, wanted), self._kept))))


def _read(wanted: pl.Series | None, kept: Kept) -> Chunk | None:
    rows, cells, faults, emptied = kept
    mask = None if wanted is None else wanted.slice(rows.start, len(rows))
    if mask is not None and not mask.any():
        return None
    chunk = replace(emptied, cells=from_shelf(cells), faults=from_shelf(faults) if faults else emptied.faults)
    if mask is None or mask.all():
        return chunk
    chunk = chunk.only(mask)
    return replace(chunk, cells=compacted(chunk.cells))


def _gathered(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Join small chunks. What is done to a chunk costs about as much for ten rows as for ten thousand."""
    small: list[Chunk] = []
    for chunk in chunks:
        if small and (chunk.headers != small[0].headers or sum(_size(one) for one in (*small, chunk)) > GATHERED_CELLS):
            yield _joined(small)
            small = []
        small.append(chunk)
    if small:
        yield _joined(small)


def _size(chunk: Chunk) -> int:
    return chunk.cells.height * chunk.cells.width


def _joined(chunks: list[Chunk]) -> Chunk:
    starts = accumulate((chunk.cells.height for chunk in chunks), initial=0)
    faults = [chunk.faults.with_columns(pl.col("row") + start) for chunk, start in zip(chunks, starts, strict=False)]
    typed = {
        name: pl.concat(chunk.typed.get(name, pl.repeat(False, chunk.cells.height, eager=True)) for chunk in chunks)
        for name in {name for chunk in chunks for name in chunk.typed}
    }
    cells = pl.concat((chunk.cells for chunk in chunks), rechunk=True)
    return replace(chunks[-1], cells=cells, typed=typed, faults=pl.concat(faults))
