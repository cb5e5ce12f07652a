"""Writes a running batch's progress to its row, except for the many batches that end before anyone could look."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psycopg

QUIET_SECONDS = 0.25

_timers = ThreadPoolExecutor(thread_name_prefix="progress")


class Progress:
    """`write` stores a report, and says whether the batch is to be cancelled."""

    def __init__(self, write: Callable[[dict[str, Any]], bool]) -> None:
        self._write = write
        self._latest: dict[str, Any] = {}
        self._is_quiet = True
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._timer = _timers.submit(self._end_quiet)

    def report(self, progress: dict[str, Any]) -> bool:
        """True if the batch is to be cancelled."""
        with self._lock, suppress(psycopg.errors.LockNotAvailable):
            self._latest = progress
            return not self._is_quiet and self._write(progress)
        return False

    def close(self) -> None:
        """Call it after the batch's transaction, whose lock a last report may be waiting for."""
        self._closed.set()
        if not self._timer.cancel():
            self._timer.result()

    def _end_quiet(self) -> None:
        """In a thread, since by then the batch may be in a long statement."""
        if self._closed.wait(QUIET_SECONDS):
            return
        with self._lock, suppress(psycopg.Error):
            self._is_quiet = False
            self._write(self._latest)
