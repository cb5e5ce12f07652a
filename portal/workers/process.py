"""One django-q2 worker, with a pipe of its own.

In django-q2's own cluster all workers read one queue under one lock. A worker that is killed while idle never
releases that lock. With a pipe each, any worker can die alone, and the supervisor knows which are free.
"""

import logging
import multiprocessing
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from django.conf import settings
from django.db import connection
from django_q.brokers import Broker
from django_q.signing import SignedPackage
from django_q.worker import worker as run_tasks

from portal.workers.fairness import Work

logger = logging.getLogger(__name__)

IDLE_SECONDS = 600
"""Then a worker ends its session. Vacuum cannot reach a session's temporary tables, so they must not grow old."""

# A fork server, since a fork of a process that has run Polars or holds connections would hang or share them.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["portal.workers.preload"])


class Worker(Broker):
    """The supervisor's end of the pipe. As a django-q2 broker, it hands each task straight to its process."""

    def __init__(self) -> None:
        super().__init__()
        self.work: Work | None = None
        self.since = time.monotonic()
        self.pipe, theirs = _processes.Pipe()
        self.process = _processes.Process(target=_work, args=(theirs,), name="assay-worker")
        self.process.start()
        theirs.close()

    def enqueue(self, task: str) -> None:
        # If the process has just died, reading its result will tell.
        with suppress(OSError):
            self.pipe.send(task)

    def fileno(self) -> int:
        return self.pipe.fileno()

    def result(self) -> bool:
        """Whether its task got something done. Raises EOFError or OSError if the process has died."""
        return bool(self.pipe.recv())

    def retire(self) -> None:
        """The process ends once it has finished its task."""
        self.pipe.close()


class _Tasks:
    """The worker's end of the pipe, in the shape of the two queues that django-q2's worker expects."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe

    def get(self) -> Any:
        try:
            # A session that has just been used needs no round trip to show that it works.
            connection.health_check_enabled = not self.pipe.poll(1)
            if connection.health_check_enabled and not self.pipe.poll(IDLE_SECONDS):
                connection.close()
            return SignedPackage.loads(self.pipe.recv())
        except (EOFError, OSError):
            return "STOP"

    def put(self, task: dict[str, Any]) -> None:
        if not task["success"]:
            # The text ends with the traceback, whose unindented lines may quote a record.
            lines = [line for line in task["result"].splitlines() if settings.ASSAY_LOG_VALUES or line[:7] == "  File "]
            logger.error("The task %s failed:\n%s", task["func"], "\n".join(lines))
        with suppress(OSError):
            self.pipe.send(task["success"] and task["result"] is not False)


def _work(pipe: Connection) -> None:
    # A terminal signals the whole process group, but the supervisor decides how long a batch may go on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    tasks = _Tasks(pipe)
    run_tasks(tasks, tasks, multiprocessing.get_context("fork").Value("f", -1), timeout=None)


def _stop(*_: object) -> None:
    """SystemExit rolls the batch back, and does not count as one of the batch's attempts."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()
