"""A folder on another system, whatever the protocol."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO
from urllib.parse import urlsplit

from django.conf import settings

from hub.errors import Refused
from hub.models import Location
from uploads.config.connections import Connection
from uploads.connections.guard import Guard, TransferFailed, at_most, require_size
from uploads.connections.names import is_match

MAX_LISTED = 100_000


class StillWritten(Refused):
    def __init__(self) -> None:
        super().__init__("still_written", "The file is still being written. It is fetched once it is whole.")


@dataclass(frozen=True)
class Download:
    path: str
    blocks: Iterator[bytes]
    """The file's content. Iterating raises an error if the file turns out not to be whole."""
    versions: dict[str, str]
    """The version of each path that counts as fetched once this file has been taken."""


@dataclass(frozen=True, order=True)
class Listed:
    modified: float
    path: str
    size: int
    version: str


def wait_until_quiet(modified: float, least_seconds: float) -> None:
    """The other system's clock may be wrong, so even a file that looks old is watched for `least_seconds`."""
    quiet = settings.ASSAY_FEED_QUIET_SECONDS
    time.sleep(max(least_seconds, min(quiet, modified + quiet - time.time())))


class Folder(ABC):
    def __init__(self, location: Location, connection: Connection, secret: str | None, guard: Guard) -> None:
        self.location, self.connection, self.secret, self.guard = location, connection, secret, guard
        self.url = urlsplit(connection.url)

    @abstractmethod
    def new_files(self, pattern: str, taken: Mapping[str, str], quiet_seconds: float) -> Iterator[Download]:
        """The matching files of which `taken` has no version, or another. Oldest first."""

    @abstractmethod
    def write(self, path: str, file: IO[bytes]) -> None:
        """Write the file so that no reader ever finds it half written under that path."""


class ListedFolder(Folder):
    """A folder whose protocol can list its files."""

    shows_unfinished_files = True

    @abstractmethod
    def entries(self, folder: str) -> Iterator[Listed | str]:
        """Its files, and the names of its folders. `folder` is empty, or ends with a slash."""

    @abstractmethod
    def read(self, file: Listed) -> Iterator[bytes]:
        """Raises `StillWritten` unless the file is as it was listed, from the first block to the last."""

    def new_files(self, pattern: str, taken: Mapping[str, str], quiet_seconds: float) -> Iterator[Download]:
        listed = sorted(self._matches("", pattern.split("/")))
        # Each file has all the rows, so a feed's first fetch skips all but the newest.
        known = listed[:-1] if not taken else [file for file in listed if taken.get(file.path) == file.version]
        versions = {file.path: file.version for file in known}
        new = [file for file in listed if file.path not in versions]
        if new and self.shows_unfinished_files:
            wait_until_quiet(new[-1].modified, quiet_seconds)
        for file in new:
            versions = versions | {file.path: file.version}
            yield Download(file.path, self._whole(file), versions)

    def _whole(self, file: Listed) -> Iterator[bytes]:
        require_size(file.size, settings.ASSAY_MAX_UPLOAD_BYTES)
        size = 0
        for block in at_most(settings.ASSAY_MAX_UPLOAD_BYTES, self.read(file)):
            size += len(block)
            yield block
        if size != file.size:
            raise TransferFailed(f"Only {size:,} of the file's {file.size:,} bytes arrived.")

    def _matches(self, folder: str, parts: list[str]) -> Iterator[Listed]:
        folders = []
        for count, entry in enumerate(self.entries(folder)):
            if count == MAX_LISTED:
                raise TransferFailed(f"The folder has more than {MAX_LISTED:,} entries.")
            if isinstance(entry, str):
                folders.append(entry)
            elif not parts[1:] and is_match(entry.path.removeprefix(folder), parts[0]):
                yield entry
        for name in folders:
            if parts[1:] and is_match(name, parts[0]):
                yield from self._matches(f"{folder}{name}/", parts[1:])
