"""Keeps frames on disk, so that memory stays flat and no file is parsed twice."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from uploads.readers import Chunk


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._paths = (folder / str(number) for number in count())

    def put(self, frame: pl.DataFrame) -> Path:
        path = next(self._paths)
        frame.write_ipc(path, compression="uncompressed")
        return path


@contextmanager
def open_shelf() -> Iterator[Shelf]:
    with TemporaryDirectory(prefix="assay-", ignore_cleanup_errors=True) as folder:
        yield Shelf(Path(folder))


class Spool:
    """A table's chunks, to be read again."""

    def __init__(self, shelf: Shelf) -> None:
        self.rows = 0
        self._shelf = shelf
        self._kept: list[tuple[range, Path, Path | None, Chunk]] = []

    def keeping(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Pass the chunks on. A thread reads and keeps the next one meanwhile."""
        return _one_ahead(self._keep(chunks))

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
        return _one_ahead(self._read(wanted))

    def _read(self, wanted: pl.Series | None) -> Iterator[Chunk]:
        for rows, cells, faults, emptied in self._kept:
            mask = None if wanted is None else wanted.slice(rows.start, len(rows))
            if mask is None or mask.any():
                chunk = replace(
                    emptied, cells=pl.read_ipc(cells), faults=pl.read_ipc(faults) if faults else emptied.faults
                )
                yield chunk if mask is None else chunk.only(mask)


def _one_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="read") as thread:
        coming = thread.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(next, chunks, None)
            yield chunk
