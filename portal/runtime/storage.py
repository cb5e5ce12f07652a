"""The store of files on a local disk."""

import os
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

CHUNK_BYTES = 1 << 20


class DurableStorage(FileSystemStorage):
    """A file is on disk before its row commits. Django's own storage leaves it in the page cache."""

    def _save(self, name: str, content: "File[Any]") -> str:
        content.DEFAULT_CHUNK_SIZE = CHUNK_BYTES
        saved: str = super()._save(name, content)  # type: ignore[misc]
        path = Path(self.path(saved))
        for entry in (path, *path.parents[: len(Path(saved).parts)]):
            descriptor = os.open(entry, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return saved
