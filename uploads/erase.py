"""The stored files that still hold an erased record."""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

from django.db.models import Q

from hub.config.document import get_configuration
from hub.errors import Refused, ignoring_bad_input
from hub.models import Batch, Location
from hub.upkeep.erase import Erased
from uploads.config.document import with_mappings
from uploads.loading import upload
from uploads.models import StoredFile


def files_with(location: Location, erased: Erased) -> list[StoredFile]:
    """A row that changed nothing leaves no trace in the database, so the entity's other files are searched too."""
    batches = Batch.objects.of(location)
    of_entity = batches.filter(counts__has_key=erased.entity).values("load")
    read_whole = batches.filter(status__in=(*Batch.APPLIED, *Batch.SHOWN)).values("load")
    files = StoredFile.objects.of(location).exclude(content="").filter(Q(load__in=of_entity) | ~Q(load__in=read_whole))
    return [file for file in files.order_by("pk") if file.load_id in erased.loads or _holds(file, erased)]


def delete_files(files: Iterable[StoredFile]) -> None:
    for file in files:
        file.content.delete()


def _holds(file: StoredFile, erased: Erased) -> bool:
    # A file that is no longer stored holds nothing.
    with ignoring_bad_input(), file.on_disk() as path:
        try:
            return _has_row(file, path, erased)
        except Refused:
            return _has_word(path, erased.keys)
    return False


def _has_row(file: StoredFile, path: Path, erased: Erased) -> bool:
    from uploads.loading.find_keys import holds_key, readings_used
    from uploads.loading.sheets import Instructions, Sheets

    configuration = with_mappings(get_configuration(file.location))
    if file.load.kind == upload.Upload.kind:
        instructions = upload.instructions_of(file.load)
    else:
        mapping = {entity.name: used for entity, used in readings_used(file.load, configuration)}
        instructions = Instructions(next(iter(mapping)) if len(mapping) == 1 else None, mapping)
    sheets = Sheets(file.location, configuration, path, file.name, instructions)
    try:
        return any(
            holds_key(chunk, assigned.readings, erased.entity, erased.keys)
            for assigned in sheets.all()
            for chunk in assigned.table.chunks
        )
    except Refused:
        # The file does not fit its instructions, so any cell may be the key.
        return any(
            holds_key(chunk, [], erased.entity, erased.keys) for table in sheets.tables() for chunk in table.chunks
        )


def _has_word(path: Path, keys: list[str]) -> bool:
    """For a file that cannot be read as a table: whether its bytes hold a key, in a common encoding."""
    spellings = {key.encode(name, "replace") for key in keys for name in ("utf-8", "cp1252", "utf-16-le")}
    pattern = rb"(?i)(?<![\w.-])(%b)(?![\w.-])" % b"|".join(map(re.escape, spellings))
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.search(pattern, content))
