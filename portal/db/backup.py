"""The whole installation in one zip file: a manifest, the database's dump, and the stored files."""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Literal

import pydantic
from django.apps import apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.utils import timezone

from hub.db.statements import execute
from hub.errors import Refused, Unavailable, WrongState
from portal.db import database, dumps
from portal.models import SharedSecret
from portal.runtime.program import version
from uploads.connections.secrets import encrypt_again, encryption_key

MANIFEST, DUMP, FILES = "manifest.json", "database.dump", "files/"
ATTEMPTS = 5


class Manifest(pydantic.BaseModel):
    format: Literal[1] = 1
    assay: str
    made_at: datetime
    postgresql: int
    migrations: list[tuple[str, str]]
    files: list[str]
    missing_files: list[str]
    """Named by the database, but lost from the store before the backup was made."""
    secrets_key: str | None = None
    """Opens the stored secrets, if their key was generated in the home. An operator's own key is in no backup."""


def back_up(path: Path) -> Manifest:
    """The file at `path` is replaced only once the new one is whole and on disk."""
    database.connect()
    applied = database.applied_migrations()
    database.refuse_newer(applied)
    if not applied:
        raise WrongState("nothing_to_back_up", "The database is empty. Check ASSAY_HOME and DATABASE_URL.")
    if path.is_dir() or not path.parent.is_dir():
        raise Refused("bad_path", f"'{path}' cannot be written. Name a file, in a folder that exists.")
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        missing: set[str] = set()
        for _ in range(ATTEMPTS):
            with draft.open("wb") as out:
                manifest = _write(out, missing)
                out.flush()
                os.fsync(out.fileno())
            if manifest:
                draft.replace(path)
                return manifest
    raise Unavailable("backup_failed", "Stored files kept being removed while they were copied. Try again.")


def _write(out: IO[bytes], known_missing: set[str]) -> Manifest | None:
    """Write the backup. Gives None if it must be tried again: a file was missing, perhaps erased after the snapshot."""
    with transaction.atomic(), zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        (snapshot,) = execute("SELECT pg_export_snapshot()").fetchone()
        made_at, names = timezone.now(), _stored_files()
        missing = {name for name in names if not _copy_in(archive, name)}
        if not missing <= known_missing:
            known_missing |= missing
            return None
        with archive.open(zipfile.ZipInfo(DUMP, made_at.timetuple()[:6]), "w", force_zip64=True) as member:
            major = dumps.dump(snapshot, member)
        manifest = Manifest(
            assay=version(),
            made_at=made_at,
            postgresql=major,
            migrations=sorted(database.applied_migrations()),
            files=sorted(names - missing),
            missing_files=sorted(missing),
            secrets_key=None if os.environ.get("ASSAY_SECRET_KEY") else encryption_key(),
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _stored_files() -> set[str]:
    """Skips the tables and columns that do not exist yet: a database is also backed up before its upgrade."""
    in_schema = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema()"
    columns, names = set(execute(in_schema)), set()
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, models.FileField) and (model._meta.db_table, field.column) in columns:
                names |= set(model._base_manager.order_by().values_list(field.name, flat=True))
    return names - {"", None}


def _copy_in(archive: zipfile.ZipFile, name: str) -> bool:
    try:
        stored = default_storage.open(name)
    except FileNotFoundError:
        return False
    with stored, archive.open(FILES + name, "w", force_zip64=True) as member:
        shutil.copyfileobj(stored, member)
    return True


def restore(path: Path) -> Manifest:
    """Fill an empty database and the file store from a backup, and upgrade it to this version."""
    with _open_checked(path) as (archive, manifest), tempfile.TemporaryDirectory() as folder:
        database.refuse_newer(set(manifest.migrations))
        database.connect()
        if database.applied_migrations():
            raise WrongState(
                "not_empty",
                "Assay already uses this database, and a restore never overwrites. "
                "Name a new folder in ASSAY_HOME, or an empty database in DATABASE_URL.",
            )
        database.require_suitable()
        # Files go first. If the restore then fails, files that no database names do no harm.
        for name in manifest.files:
            _copy_out(archive, name)
        dumps.load(Path(archive.extract(DUMP, folder)), manifest.postgresql)
    database.migrate("The backup was loaded, but not upgraded. Remove the cause above, then run `assay migrate`.")
    database.prepare()  # Settles which key this installation has.
    shared_keys = map(encryption_key, SharedSecret.objects.values_list("value", flat=True))
    encrypt_again(filter(None, [manifest.secrets_key, *shared_keys]))
    execute("SET client_min_messages = error; ANALYZE")
    return manifest


@contextmanager
def _open_checked(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            expected = {MANIFEST, DUMP, *(FILES + name for name in manifest.files)}
            whole = set(archive.namelist()) == expected and archive.testzip() is None
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError):
            whole = False
        if not whole:
            raise Refused("damaged_backup", f"'{path}' is damaged, or is no backup of Assay. Nothing was restored.")
        yield archive, manifest


def _copy_out(archive: zipfile.ZipFile, name: str) -> None:
    with archive.open(FILES + name) as member:
        if not default_storage.exists(name):
            content = File(member)
            content.size = archive.getinfo(FILES + name).file_size
            default_storage.save(name, content)
            return
        with default_storage.open(name) as stored:
            if _digest(stored) != _digest(member):
                raise WrongState(
                    "not_empty", f"The file store already has another '{name}'. Restore into an empty one."
                )


def _digest(file: IO[bytes]) -> bytes:
    return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
