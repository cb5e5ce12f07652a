"""Decides whose work a free worker takes."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

REST_SECONDS = 0.1
"""How long to wait before trying work again that had no result, for example because another process had it."""


class Work(NamedTuple):
    """Something that waits for a worker, as `find_work.sql` lists it."""

    kind: str
    id: int
    tenant: int | None


class Fairness:
    """Tenants take turns, and so do a tenant's queues. The last free worker is kept for an idle tenant."""

    def __init__(self) -> None:
        self._served: dict[Work | int | None, float] = {}
        self._resting: dict[Work, float] = {}

    def choose(self, waiting: Sequence[Work], running: Sequence[Work], free: int) -> Work | None:
        """`waiting` is oldest first, and may include what is running."""
        now = time.monotonic()
        self._resting = {work: until for work, until in self._resting.items() if until > now}
        share = Counter(work.tenant for work in running)
        allowed = [
            work
            for work in waiting
            if work not in running and work not in self._resting and free > (1 if share[work.tenant] else 0)
        ]
        if not allowed:
            return None
        chosen = min(
            allowed,
            key=lambda work: (share[work.tenant], self._served.get(work.tenant, 0), self._served.get(work, 0)),
        )
        self._served[chosen.tenant] = now
        if chosen.kind != "task":
            self._served[chosen] = now
        return chosen

    def rest(self, work: Work) -> None:
        self._resting[work] = time.monotonic() + REST_SECONDS
