"""Keeps the workers alive and hands them the work that the database lists."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import wait
from typing import Any

import psycopg
from django.conf import settings
from django.db import Error, connection
from django_q.tasks import async_task

from hub.db.statements import Statements
from hub.db.statements import database as driver
from hub.errors import Unavailable
from portal.db import database
from portal.runtime.web import STOP_SECONDS, on_stop_signal, serve_web
from portal.workers.clock import run_clock
from portal.workers.fairness import Fairness, Work
from portal.workers.process import Worker

logger = logging.getLogger(__name__)
statements = Statements(__file__)

LOOK_SECONDS = 0.25
"""How often it looks for work that no notification announces, such as a continuous load that has come due."""

LONG_SECONDS = 10
"""A worker is replaced after a task that took longer, which returns its memory to the system."""


def serve(host: str, port: int, ready: Callable[[], None] = lambda: None) -> None:
    """Run the web server and the workers until a stop signal. `ready` is called once the port is ours."""
    supervisor = Supervisor()
    supervising: list[Future[None]] = []

    def supervise() -> None:
        try:
            supervisor.run()
        finally:
            # A web server without its workers would only pile up batches.
            if not supervisor.stopping.is_set():
                os.kill(os.getpid(), signal.SIGTERM)

    def starting() -> None:
        supervising.append(thread.submit(supervise))
        ready()

    connection.close()
    with ThreadPoolExecutor(1, "supervisor") as thread:
        try:
            serve_web(host, port, starting, supervisor.stopping.set)
        finally:
            supervisor.stopping.set()
    for ended in supervising:
        ended.result()


def work() -> None:
    """Run the workers until a stop signal."""
    supervisor = Supervisor()
    on_stop_signal(supervisor.stopping.set)
    supervisor.run()


class Supervisor:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.size: int = settings.Q_CLUSTER["workers"]
        self.workers: list[Worker] = []
        self.fairness = Fairness()

    def run(self) -> None:
        self.workers = [Worker() for _ in range(self.size)]
        clock = threading.Thread(target=run_clock, args=(self.stopping, self.size), name="clock", daemon=True)
        clock.start()
        try:
            while not self.stopping.is_set():
                try:
                    self._dispatch()
                except (Error, psycopg.Error, Unavailable) as error:
                    logger.warning("Waiting for the database: %s", str(error).partition("\n")[0])
                    connection.close()
                    self.stopping.wait(1)
        finally:
            self._stop_workers()
            connection.close()
        clock.join(STOP_SECONDS)

    def _dispatch(self) -> None:
        database.connect()
        listener = driver()
        listener.execute("LISTEN assay_work; LISTEN assay_batch_ended")
        # If a crash brings back a task that was taken, running it again is harmless. So do not wait for the disk.
        listener.execute("SET synchronous_commit = off")
        while not self.stopping.is_set():
            self._hand_out([Work(*row) for row in statements.run("find_work")])
            # Notifications that came in during those statements no longer show on the socket.
            announced = list(listener.notifies(timeout=0))
            ready: list[Any] = wait([listener, *self.workers], 0 if announced else LOOK_SECONDS)  # type: ignore[list-item]
            for worker in ready:
                if worker is not listener:
                    self._collect(worker)
            list(listener.notifies(timeout=0))

    def _hand_out(self, waiting: list[Work]) -> None:
        while free := [worker for worker in self.workers if not worker.work]:
            running = [worker.work for worker in self.workers if worker.work]
            work = self.fairness.choose(waiting, running, len(free))
            if work is None:
                return
            # Always the first free one, whose caches are warm.
            worker = free[0]
            if work.kind != "task":
                async_task("portal.workers.tasks.look_at", work.kind, work.id, broker=worker)
            elif task := _take_task(work.id):
                worker.enqueue(task)
            else:
                return
            worker.work, worker.since = work, time.monotonic()

    def _collect(self, worker: Worker) -> None:
        try:
            done, spent = worker.result(), time.monotonic() - worker.since > LONG_SECONDS
        except (EOFError, OSError):
            done, spent = False, True
            # A stop signal to the whole process group reaches the workers first.
            if self.stopping.wait(0.1):
                worker.work = None
                return
            logger.error("Worker %s died; starting another", worker.process.pid)
        if worker.work and not done:
            self.fairness.rest(worker.work)
        worker.work = None
        if spent:
            worker.retire()
            self.workers.remove(worker)
            self.workers.append(Worker())

    def _stop_workers(self) -> None:
        """A running batch gets a few seconds to end. After that it is rolled back, and runs at the next start."""
        for stop in (Worker.retire, lambda worker: worker.process.terminate(), lambda worker: worker.process.kill()):
            deadline = time.monotonic() + STOP_SECONDS
            for worker in self.workers:
                stop(worker)
            for worker in self.workers:
                worker.process.join(max(0, deadline - time.monotonic()))


def _take_task(id: int) -> str | None:
    """Remove a task from django-q2's queue and give it. None if another supervisor was faster."""
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_q_ormq WHERE id = %s RETURNING payload", [id])
        row = cursor.fetchone()
    return row[0] if row else None
