"""Lets calls that arrive together share one piece of work, such as a transaction."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from django.db import connection

from hub.errors import Refused, Unavailable
from portal.db.pool import release_connection

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Group(Generic[Item, Result]):
    items: list[Item] = field(default_factory=list)
    may_start: threading.Event = field(default_factory=threading.Event)
    result: Future[Result] = field(default_factory=Future)


class Gathering(Generic[Item, Result]):
    """Calls with one key run in groups.

    While a group runs, new calls gather for the next; a lone call starts at once.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next: dict[Hashable, _Group[Item, Result]] = {}
        """Has a key only while one of its groups is at work."""

    def share(self, key: Hashable, item: Item, work: Callable[[list[Item]], Result]) -> Result:
        """The result of one run of `work` that began after this call, and whose items include this one.

        Calls with one key must bring the same `work`, which does nothing if it refuses.
        """
        if connection.in_atomic_block:  # The work must commit or roll back with this call's own transaction.
            return work([item])
        release_connection()
        with self._lock:
            if key not in self._next:
                self._next[key] = _Group()
                self._next[key].may_start.set()
            group = self._next[key]
            group.items.append(item)
            is_first = len(group.items) == 1
        if is_first:
            self._run(key, group, work)
        try:
            return group.result.result()
        except Refused as refusal:
            if len(group.items) == 1 or isinstance(refusal, Unavailable):
                raise
        # Another call's item may have caused the refusal.
        return work([item])

    def _run(self, key: Hashable, group: _Group[Item, Result], work: Callable[[list[Item]], Result]) -> None:
        group.may_start.wait()
        with self._lock:
            following = self._next[key] = _Group()
        try:
            group.result.set_result(work(group.items))
        except BaseException as error:
            group.result.set_exception(error)
        with self._lock:
            if following.items:
                following.may_start.set()
            else:
                del self._next[key]
