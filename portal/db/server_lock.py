"""The file lock that the embedded server holds for as long as any of its processes lives.

PostgreSQL guards its folder by process id and shared memory, and a second container on the same volume sees neither.
It would start a second server there, and destroy the database. A file lock is seen by both.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from hub.errors import Unavailable


class ServerLock:
    def __init__(self, home: Path) -> None:
        self.path = home / "database.running"
        self.is_ours = False

    def __enter__(self) -> Self:
        """Takes the lock if it is free, without waiting."""
        self._handle = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(BlockingIOError):
            fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.is_ours = True
        return self

    def __exit__(self, *_: object) -> None:
        # Only closed, never unlocked: a server that has inherited the handle keeps the lock.
        os.close(self._handle)

    def claim(self) -> int:
        """Note where the server will run, and give the handle that it must inherit."""
        self.path.write_text(_process_space())
        return self._handle

    def refuse_if_held_elsewhere(self) -> None:
        if not self.is_ours and self.path.read_text() != _process_space():
            raise Unavailable(
                "home_in_use",
                f"The database in {self.path.parent} is running in another container or on another machine. "
                "Run the command there, or give both an outside database in DATABASE_URL.",
            )


def _process_space() -> str:
    """The same text for all processes that agree on what a process id means."""
    try:
        return f"{Path('/proc/self/ns/pid').readlink()} {Path('/proc/sys/kernel/random/boot_id').read_text()}"
    except OSError:  # Not Linux.
        return ""
