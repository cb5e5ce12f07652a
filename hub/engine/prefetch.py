"""Lets a second core prepare the next piece of work."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """A thread makes the next item while the caller works on this one. No item may be None."""
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="ahead") as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


class Relay(Generic[Item]):
    """The same, for a caller who is handed its work piece by piece. `use` gets the items in order, in its thread."""

    def __init__(self, use: Callable[[Item], None]) -> None:
        self._use = use
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="relay")
        self._coming: Future[Item] | None = None

    def pass_on(self, make: Callable[[], Item], in_thread: bool) -> None:
        if not in_thread:
            self.drain()
            self._use(make())
            return
        earlier, self._coming = self._coming, self._thread.submit(make)
        if earlier:
            self._use(earlier.result())

    def drain(self) -> None:
        last, self._coming = self._coming, None
        if last:
            self._use(last.result())
