"""What the supervisor does by the clock: its heartbeat, and the functions of the setting ASSAY_TICKS."""

import logging
import os
import socket
import threading
from contextlib import suppress

from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from hub.models import Heartbeat
from hub.queues.queue import ALIVE_FOR

logger = logging.getLogger(__name__)


def run_clock(stopping: threading.Event, workers: int) -> None:
    name = f"{socket.gethostname()}:{os.getpid()}"

    def beat() -> None:
        if not Heartbeat.objects.filter(name=name).update(seen_at=Now()):
            Heartbeat.objects.filter(seen_at__lt=Now() - ALIVE_FOR).delete()
            Heartbeat.objects.create(name=name, workers=workers, seen_at=Now())

    ticks = [beat, *map(import_string, settings.ASSAY_TICKS)]
    while not stopping.is_set():
        close_old_connections()
        for tick in ticks:
            try:
                tick()
            except Exception:
                # The supervisor already reports a database that is away.
                if connection.connection is None or not connection.is_usable():
                    break
                logger.exception("%s failed", tick.__qualname__)
        stopping.wait(1)
    with suppress(Error):
        Heartbeat.objects.filter(name=name).delete()
    connection.close()
