"""Keeps frames on disk, so that memory stays flat."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import polars as pl

CELLS_IN_MEMORY = 200_000


class Shelf:
    """A temporary folder, which is made when the first frame comes. Any thread may put one."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None
        self._numbers = count()
        self._lock = Lock()

    def put(self, frame: pl.DataFrame) -> Path:
        with self._lock:
            self._folder = self._folder or TemporaryDirectory(prefix="assay-", ignore_cleanup_errors=True)
            path = Path(self._folder.name) / str(next(self._numbers))
        _write(frame, path)
        return path

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def from_shelf(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_ipc_stream(path, columns=columns)


def _write(frame: pl.DataFrame, file: Path | BytesIO) -> None:
    # A stream is written in half the time of an IPC file, and Arrow's older strings are read in half the time.
    frame.write_ipc_stream(file, compression="uncompressed", compat_level=pl.CompatLevel.oldest())


class Pile:
    """Frames in the order of their arrival. The latest stay in memory, so a small input never reaches the disk."""

    def __init__(self, shelf: Shelf) -> None:
        self.rows = 0
        self._shelf = shelf
        self._shelved: list[tuple[Path, list[str]]] = []
        self._latest: list[pl.DataFrame] = []

    def add(self, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        if sum(each.height * each.width for each in self._latest) > CELLS_IN_MEMORY:
            self._shelved += ((self._shelf.put(each), each.columns) for each in self._latest)
            self._latest = []
        self._latest.append(compacted(frame) if self.rows else frame)
        self.rows += frame.height

    def columns(self, *names: str) -> Iterator[pl.DataFrame]:
        """Each frame, with those of these columns that it has."""
        for path, columns in self._shelved:
            yield from_shelf(path, [name for name in names if name in columns])
        for frame in self._latest:
            yield pl.DataFrame([frame[name] for name in names if name in frame])

    def picked(self, marks: Iterable[pl.Series]) -> Iterator[pl.DataFrame]:
        """The marked rows, given a mask for each frame. A frame without any is not read."""
        for kept, mask in zip(self._kept(), marks, strict=True):
            if mask.any():
                yield _whole(kept).filter(mask)

    def drain(self) -> Iterator[pl.DataFrame]:
        """All frames, after which the pile is empty."""
        kept = self._kept()
        self._shelved, self._latest, self.rows = [], [], 0
        return map(_whole, kept)

    def _kept(self) -> list[Path | pl.DataFrame]:
        return [*(path for path, _ in self._shelved), *self._latest]


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy, if the rows are few. Rows that were filtered from a chunk would otherwise keep all its text in memory."""
    if frame.height * frame.width > CELLS_IN_MEMORY // 4:
        return frame
    _write(frame, written := BytesIO())
    return pl.read_ipc_stream(written.getvalue())


def _whole(kept: Path | pl.DataFrame) -> pl.DataFrame:
    return from_shelf(kept) if isinstance(kept, Path) else kept
