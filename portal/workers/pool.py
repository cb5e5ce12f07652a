"""The workers for one kind of work."""

import time

from django.db import connection
from django_q.tasks import async_task

from portal.workers.fairness import Fairness, Work
from portal.workers.process import Worker

LONG_SECONDS = 10
"""A worker is replaced after a task that took longer, which returns its memory to the system."""


class Pool:
    def __init__(self, kinds: tuple[str, ...], size: int, *, on_demand: bool = False) -> None:
        """`on_demand` starts a worker only when there is work for it."""
        self.kinds, self.size, self.on_demand = kinds, size, on_demand
        self.workers: list[Worker] = []
        self.fairness = Fairness()

    @property
    def is_busy(self) -> bool:
        return sum(worker.work is not None for worker in self.workers) == self.size

    def fill(self) -> None:
        while not self.on_demand and len(self.workers) < self.size:
            self.workers.append(Worker())

    def hand_out(self, all_waiting: list[Work]) -> None:
        waiting = [work for work in all_waiting if work.kind in self.kinds]
        while waiting:
            running = [worker.work for worker in self.workers if worker.work]
            work = self.fairness.choose(waiting, running, self.size - len(running))
            if work is None:
                return
            if len(running) == len(self.workers):
                self.workers.append(Worker())
            # Always the first free one, whose caches are warm.
            worker = next(worker for worker in self.workers if not worker.work)
            if work.kind != "task":
                async_task("portal.workers.tasks.look_at", work.kind, work.id, broker=worker)
            elif task := _take_task(work.id):
                worker.enqueue(task)
            else:
                return
            worker.work, worker.since = work, time.monotonic()

    def release(self, worker: Worker, *, done: bool, died: bool = False) -> None:
        if worker.work and not done:
            self.fairness.rest(worker.work)
        worker.work = None
        if died or time.monotonic() - worker.since > LONG_SECONDS:
            worker.retire()
            self.workers.remove(worker)
            self.fill()


def _take_task(id: int) -> str | None:
    """Remove a task from django-q2's queue and give it. None if another supervisor was faster."""
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_q_ormq WHERE id = %s RETURNING payload", [id])
        row = cursor.fetchone()
    return row[0] if row else None
