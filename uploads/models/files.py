"""The files that loads came with."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.storage import FileSystemStorage
from django.db import models

from hub.errors import Refused
from hub.models import Load
from hub.models.locations import Scoped


def stored_name(file: "StoredFile", name: str) -> str:
    """The sender's name is only ever shown, and never part of a path."""
    return f"uploads/{file.location_id}/{secrets.token_hex(16)}"


class StoredFile(Scoped):
    load = models.OneToOneField(Load, models.CASCADE, related_name="file")
    name = models.TextField(help_text="As its sender called it.")
    size = models.BigIntegerField()
    content = models.FileField(upload_to=stored_name, help_text="Empty once the file has been deleted.")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def kept_for(cls, load_id: int) -> "StoredFile | None":
        """None if the load came with no file, or if that has been deleted."""
        return cls.unscoped.filter(load=load_id).exclude(content="").first()

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file itself, or a copy for as long as it is needed if the store is elsewhere."""
        storage, name = self.content.storage, self.content.name
        if not name or not storage.exists(name):
            raise Refused("file_gone", f"The file '{self.name}' is no longer stored. Upload it again.")
        if isinstance(storage, FileSystemStorage):
            yield Path(storage.path(name))
            return
        with tempfile.TemporaryDirectory(prefix="assay-") as folder:
            path = Path(folder) / "file"
            with storage.open(name) as stored, path.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
            yield path
