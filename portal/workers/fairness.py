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
        self._in_line: dict[Work | int | None, float] = {}
        """Since when each tenant, and each piece of work, has been waiting for its next turn."""
        self._resting: dict[Work, float] = {}

    def choose(self, waiting: Sequence[Work], running: Sequence[Work], free: int) -> Work | None:
        """`waiting` is oldest first, and may include what is running."""
        now = time.monotonic()
        self._resting = {work: until for work, until in self._resting.items() if until > now}
        self._in_line = {who: self._in_line.get(who, now) for work in waiting for who in (work.tenant, work)}
        share = Counter(work.tenant for work in running)
        allowed = [
            work
            for work in waiting
            if work not in running and work not in self._resting and free > (1 if share[work.tenant] else 0)
        ]
        if not allowed:
            return None
        chosen = min(allowed, key=lambda work: (share[work.tenant], self._in_line[work.tenant], self._in_line[work]))
        self._in_line[chosen.tenant] = self._in_line[chosen] = time.monotonic()
        return chosen

    def rest(self, work: Work) -> None:
        self._resting[work] = time.monotonic() + REST_SECONDS
