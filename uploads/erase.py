"""The stored files that still hold an erased record."""

from collections.abc import Iterable

from django.db.models import Q

from hub.errors import Refused
from hub.models import Batch, Location
from hub.upkeep.erase import Erased
from uploads.models import StoredFile


def files_with(location: Location, erased: Erased) -> list[StoredFile]:
    """A row that changed nothing leaves no trace, so the entity's other files are searched for the key."""
    of_entity = Batch.objects.of(location).filter(counts__has_key=erased.entity).values("load")
    never_run = ~Q(load__in=Batch.objects.of(location).exclude(counts={}).values("load"))
    files = StoredFile.objects.of(location).exclude(content="").filter(Q(load__in=of_entity) | never_run)
    return [file for file in files.order_by("pk") if file.load_id in erased.loads or _mentions(file, erased.keys)]


def delete_files(files: Iterable[StoredFile]) -> None:
    for file in files:
        file.content.delete()


def _mentions(file: StoredFile, keys: list[str]) -> bool:
    import polars as pl

    from uploads.readers import read_tables

    cells = pl.exclude("line").str.strip_chars().str.normalize("NFC").str.to_lowercase()
    found = pl.any_horizontal(False, cells.is_in([key.lower() for key in keys])).any()
    try:
        with file.on_disk() as path:
            tables = read_tables(path, file.name)
            return any(chunk.cells.select(found).item() for table in tables for chunk in table.chunks)
    except Refused:
        return False
