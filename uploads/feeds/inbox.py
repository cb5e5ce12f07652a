"""A location's inbox: a folder under ASSAY_HOME, or a prefix in the S3-compatible store."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, default_storage

from hub.errors import Refused
from hub.models import Location
from uploads.connections.names import is_match


@dataclass(frozen=True, order=True)
class Arrival:
    modified: float
    path: str
    size: int

    @property
    def signature(self) -> str:
        return f"{self.path!a} {self.size} {self.modified}"


class Inbox:
    def __init__(self, location: Location) -> None:
        self.is_folder = isinstance(default_storage, FileSystemStorage)
        self.root = f"inbox/{location}"
        self.storage: Storage = FileSystemStorage(settings.ASSAY_HOME) if self.is_folder else default_storage

    def __str__(self) -> str:
        # Tenants read this, so it does not say where the server keeps its files.
        return f"ASSAY_HOME/{self.root}" if self.is_folder else f"{self.root} in the file store"

    def make_folder_for(self, pattern: str) -> None:
        folder = Path(pattern).parent
        if self.is_folder and not set(str(folder)) & set("*?["):
            with suppress(OSError):
                Path(self.storage.path(self.root), folder).mkdir(parents=True, exist_ok=True)

    def waiting(self, pattern: str) -> list[Arrival]:
        """Oldest first."""
        return sorted(filter(None, map(self._look_at, self._matches(self.root, pattern.split("/")))))

    def is_complete(self, arrival: Arrival, quiet_seconds: float) -> bool:
        """Waits until the file has been left alone for that long. In S3 a file appears only once it is whole."""
        if self.is_folder:
            time.sleep(min(quiet_seconds, max(0, arrival.modified + quiet_seconds - time.time())))
        return self.is_unchanged(arrival) and not (self.is_folder and _has_writer(self.storage.path(arrival.path)))

    def is_unchanged(self, arrival: Arrival) -> bool:
        return self._look_at(arrival.path) == arrival

    def open(self, arrival: Arrival) -> "File[Any]":
        try:
            return self.storage.open(arrival.path)
        except OSError as error:
            raise Refused("inbox", f"'{arrival.path}' cannot be read: {error.strerror}.") from error

    def remove(self, arrival: Arrival) -> None:
        """Delete the file, unless the next delivery has already replaced it."""
        try:
            if self.is_unchanged(arrival):
                self.storage.delete(arrival.path)
        except OSError as error:
            raise Refused("inbox", f"'{arrival.path}' was taken, but cannot be removed: {error.strerror}.") from error

    def _matches(self, folder: str, parts: list[str]) -> Iterator[str]:
        try:
            folders, files = self.storage.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return
        for name in folders if parts[1:] else files:
            if is_match(name, parts[0]):
                yield from self._matches(f"{folder}/{name}", parts[1:]) if parts[1:] else [f"{folder}/{name}"]

    def _look_at(self, path: str) -> Arrival | None:
        if self.is_folder:
            # A link could lead to any file that Assay may read.
            real = Path(self.storage.path(path)).resolve()
            if not (real.is_relative_to(Path(self.storage.path(self.root)).resolve()) and real.is_file()):
                return None
        try:
            return Arrival(self.storage.get_modified_time(path).timestamp(), path, self.storage.size(path))
        except FileNotFoundError:
            return None


def _has_writer(path: str) -> bool:
    """Linux refuses a read lease on a file that is open for writing. Other systems cannot tell, and say no."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with Path(path).open("rb") as file:
            # A writer that comes during the lease sends a signal, and the default one would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
