"""Waiting for a batch to end, or for a list to get results.

A waiting call holds no database connection: one listener wakes them all.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any

import psycopg
from django.conf import settings

from hub.batches.loads import read_batch
from hub.db import side_connection
from hub.models import Batch, Location
from portal.db.pool import release_connection

logger = logging.getLogger(__name__)

CHANNEL = "assay_batch_ended"
LOOK_AGAIN_SECONDS = 2
"""A waiter also looks this often, in case no notification arrives, as behind a pooler in transaction mode."""

LATELY_ENDED = 200
"""How many ended batches the listener remembers, for a call that begins to wait just after its batch has ended."""

Subject = tuple[str, int]
"""A batch, or a location for any of its batches."""


def wait_for(batch: Batch, seconds: float) -> Batch:
    """The batch once it has ended, or as it stands after `seconds`.

    Call it outside any transaction, with a batch that has just been read.
    """
    looks = count()

    def has_ended() -> bool:
        nonlocal batch
        if next(looks) or batch.pk in _listener.lately_ended:
            batch = read_batch(batch.pk)
        return batch.status not in Batch.UNFINISHED

    _wait_until(has_ended, ("batch", batch.pk), seconds)
    return batch


def first_news(location: Location, seconds: float, read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The first page that has results, or an empty one after `seconds`. It is read again after each batch."""
    page: dict[str, Any] = {}

    def has_results() -> bool:
        page.update(read())
        return bool(page["results"])

    _wait_until(has_results, ("location", location.pk), seconds)
    return page


def _wait_until(is_ready: Callable[[], bool], subject: Subject, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    # Listening comes before looking, or a batch could end between the two unnoticed.
    with _listener.watch(subject) if seconds else nullcontext() as woken:
        while not is_ready() and woken and (left := deadline - time.monotonic()) > 0:
            release_connection()
            woken.wait(min(left, LOOK_AGAIN_SECONDS))
            woken.clear()


class _Listener:
    def __init__(self) -> None:
        self.lately_ended: deque[int] = deque(maxlen=LATELY_ENDED)
        self._lock = threading.Lock()
        self._waiters: dict[threading.Event, Subject] = {}
        self._thread: threading.Thread | None = None

    @contextmanager
    def watch(self, subject: Subject) -> Iterator[threading.Event | None]:
        """Gives None when so many wait already that pages would run out of threads."""
        woken = threading.Event()
        with self._lock:
            has_room = len(self._waiters) < settings.ASSAY_MAX_WAITING
            if has_room:
                self._waiters[woken] = subject
            if self._thread is None:
                self._thread = threading.Thread(target=self._listen, name="batch listener", daemon=True)
                self._thread.start()
        try:
            yield woken if has_room else None
        finally:
            with self._lock:
                self._waiters.pop(woken, None)

    def _listen(self) -> None:
        while True:
            try:
                with side_connection.connect() as listening:
                    listening.execute(f"LISTEN {CHANNEL}")
                    self._wake(None)  # A batch may have ended while nobody listened.
                    while True:
                        ended = [notice.payload for notice in listening.notifies(stop_after=1)]
                        self._wake(self._subjects(listening, ended))
            except psycopg.Error:
                logger.info("Lost the connection that listens for ended batches; connecting again.")
                time.sleep(1)

    def _subjects(self, session: psycopg.Connection[Any], payloads: list[str]) -> set[Subject]:
        # Any login may notify, with any text.
        ids = [int(text) for text in payloads if text.isdecimal() and len(text) < 19]
        self.lately_ended.extend(ids)
        subjects = {("batch", id) for id in ids}
        with self._lock:
            is_location_watched = any(kind == "location" for kind, _ in self._waiters.values())
        if is_location_watched:
            found = session.execute("SELECT location_id FROM hub_batch WHERE id = ANY(%s)", [ids])
            subjects |= {("location", id) for (id,) in found}
        return subjects

    def _wake(self, ended: set[Subject] | None) -> None:
        with self._lock:
            for woken, subject in self._waiters.items():
                if ended is None or subject in ended:
                    woken.set()


_listener = _Listener()
