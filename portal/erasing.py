"""Erasing a record and deleting its files, each with its audit entry. Every way in calls these two functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from hub.errors import NotFound
from hub.models import Batch, Location
from hub.upkeep.erase import erase_record
from hub.upkeep.erase_reports import erase_quotes_of_files
from portal.access.accounts import audit
from uploads.erase import delete_files, files_with
from uploads.models import StoredFile


@dataclass(frozen=True)
class Outcome:
    entity: str
    erased: bool
    """False if only stored files still held the record."""
    files: list[StoredFile]
    """The stored files that still hold it."""
    batch: Batch | None

    def as_json(self, files_deleted: bool) -> dict[str, Any]:
        listed = [{"load": file.load_id, "name": file.name, "deleted": files_deleted} for file in self.files]
        return {"entity": self.entity, "files": listed}


def erase(location: Location, entity: str, key: str, publisher: str | None, *, actor: str) -> Outcome:
    """The audit entry commits with the erase, before the slow search of the files, which may fail."""
    with transaction.atomic():
        erased = erase_record(location, entity, key, publisher, actor=actor)
        if erased.loads:
            audit(location.tenant, actor, f"Erased a {erased.entity} in {location}")
        else:
            transaction.set_rollback(True)
    files = files_with(location, erased)
    if not (erased.loads or files):
        raise NotFound("unknown_key", f"There is no {erased.entity} '{erased.keys[0]}'. Keys keep their letter case.")
    return Outcome(erased.entity, bool(erased.loads), files, erased.batch)


def delete_stored_files(location: Location, files: Sequence[StoredFile], *, actor: str) -> None:
    """The audit entry comes first, because deleting a file cannot be rolled back."""
    if files:
        audit(location.tenant, actor, f"Deleted {len(files):,} stored file{'s' * (len(files) > 1)} of {location}")
        erase_quotes_of_files(location, [file.load_id for file in files])
        delete_files(files)
