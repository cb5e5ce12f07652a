"""Waiting for a batch to end. A waiter holds no database connection: one listener a process wakes them all."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.conf import settings

from hub.db import side_connection
from hub.models import Batch
from portal.db.pool import release_connection

logger = logging.getLogger(__name__)

CHANNEL = "assay_batch_ended"
LOOK_AGAIN_SECONDS = 2
"""For where no notification arrives, as behind a pooler in transaction mode."""


def wait_for(batch: Batch, seconds: float) -> Batch:
    """The batch once it has ended, or as it stands after `seconds`. Call it outside any transaction."""
    deadline = time.monotonic() + seconds
    # Listening comes before looking, or the batch could end between the two unnoticed.
    with _listener.watch(batch.pk) as woken:
        while woken and _is_unfinished(batch) and (left := deadline - time.monotonic()) > 0:
            release_connection()
            woken.wait(min(left, LOOK_AGAIN_SECONDS))
            woken.clear()
    batch.refresh_from_db()
    return batch


def _is_unfinished(batch: Batch) -> bool:
    return Batch.unscoped.filter(pk=batch.pk, status__in=Batch.UNFINISHED).exists()


class _Listener:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiters: dict[threading.Event, str] = {}
        self._thread: threading.Thread | None = None

    @contextmanager
    def watch(self, batch_id: int) -> Iterator[threading.Event | None]:
        """Gives None when so many wait already that pages would run out of threads."""
        woken = threading.Event()
        with self._lock:
            has_room = len(self._waiters) < settings.ASSAY_MAX_WAITING
            if has_room:
                self._waiters[woken] = str(batch_id)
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
                    for notice in listening.notifies():
                        self._wake(notice.payload)
            except psycopg.Error:
                logger.info("Lost the connection that listens for ended batches; connecting again.")
                time.sleep(1)

    def _wake(self, ended: str | None) -> None:
        with self._lock:
            for woken, batch_id in self._waiters.items():
                if ended in (None, batch_id):
                    woken.set()


_listener = _Listener()
