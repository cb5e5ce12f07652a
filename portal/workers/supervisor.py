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

from hub.db.statements import Statements, forget_old_plans
from hub.db.statements import database as driver
from hub.errors import Unavailable
from portal.db import database
from portal.runtime.web import STOP_SECONDS, on_stop_signal, serve_web
from portal.workers.clock import run_clock
from portal.workers.fairness import Work
from portal.workers.pool import Pool
from portal.workers.process import Worker

logger = logging.getLogger(__name__)
statements = Statements(__file__)

LOOK_SECONDS = 0.25
"""How often it looks for work that no notification announces, such as a continuous load that has come due."""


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
        # Separate pools, so that a slow partner holds up no batch, and a long file transfer holds up no webhook.
        self.pools = [
            Pool(("queue", "continuous load", "task"), self.size),
            Pool(("endpoint",), settings.ASSAY_OUTBOUND_WORKERS, on_demand=True),
            Pool(("feed", "export"), settings.ASSAY_OUTBOUND_WORKERS, on_demand=True),
        ]

    @property
    def workers(self) -> dict[Worker, Pool]:
        return {worker: pool for pool in self.pools for worker in pool.workers}

    def run(self) -> None:
        for pool in self.pools:
            pool.fill()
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
            forget_old_plans()
            waiting = [Work(*row) for row in statements.run_prepared("find_work")]
            for pool in self.pools:
                pool.hand_out(waiting)
            # Notifications that came in during those statements no longer show on the socket.
            announced = list(listener.notifies(timeout=0))
            # While no new batch could start, there is no hurry to hear of one.
            listens = not self.pools[0].is_busy
            sources: list[Any] = [listener, *self.workers] if listens else [*self.workers]
            ready: list[Any] = wait(sources, 0 if announced and listens else LOOK_SECONDS)
            for worker in ready:
                if worker is not listener:
                    self._collect(self.workers[worker], worker)
            list(listener.notifies(timeout=0))

    def _collect(self, pool: Pool, worker: Worker) -> None:
        try:
            done = worker.result()
        except (EOFError, OSError):
            # A stop signal to the whole process group reaches the workers first.
            if not self.stopping.wait(0.1):
                logger.error("Worker %s died", worker.process.pid)
                pool.release(worker, done=False, died=True)
        else:
            pool.release(worker, done=done)

    def _stop_workers(self) -> None:
        """A running batch gets a few seconds to end. After that it is rolled back, and runs at the next start."""
        for stop in (Worker.retire, lambda worker: worker.process.terminate(), lambda worker: worker.process.kill()):
            deadline = time.monotonic() + STOP_SECONDS
            for worker in self.workers:
                stop(worker)
            for worker in self.workers:
                worker.process.join(max(0, deadline - time.monotonic()))
