"""The upload of a file: storing it, submitting it, and the input that stages it in its batch's turn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from collections.abc import Mapping as AnyMapping
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from django.core.files import File
from django.db import transaction

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.batches.maintenance import require_open
from hub.config.document import DEFAULT, get_configuration
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused, Unavailable, ignoring_bad_input
from hub.models import Batch, Load, Location
from hub.schema.encodings import known_encoding
from uploads.config.document import Configuration, EntityMapping, Mapping, with_mappings
from uploads.headers import target_named
from uploads.models import StoredFile

if TYPE_CHECKING:
    from uploads.loading.sheets import Instructions

MAX_NAME_LENGTH = 255


class Upload(Details):
    kind = "file"

    entity: str | None = None
    encoding: str | None = None
    map: dict[str, str] = {}
    mapping_name: str | None = None
    mapping: dict[str, dict[str, Any]] = {}
    """A copy, so that an approval or an error workbook reads the file as its first batch did."""
    only_publisher: bool = False


def submit_upload(location: Location, file: File[Any], *, actor: str, **options: Any) -> Batch:
    """Store a file and queue its batch. The options are those of `submit_received`; a refused call keeps nothing."""
    stored = _store(location, file)
    try:
        with transaction.atomic():
            return submit_received(_open_load(stored, actor), actor=actor, **options)
    except Refused:
        stored.content.delete(save=False)
        raise


def receive_upload(location: Location, file: File[Any], *, actor: str) -> Load:
    """Store a file in an open load, so that it can be inspected before it is submitted."""
    return _open_load(_store(location, file), actor)


@transaction.atomic
def submit_received(
    load: Load,
    *,
    actor: str,
    entity: str | None = None,
    publisher: str = "",
    only_publisher: bool = False,
    only_entities: list[str] | None = None,
    by_steward: bool = False,
    job: str | None = None,
    mapping: str | Mapping | None = None,
    mapping_name: str = "",
    map: AnyMapping[str, str] | None = None,
    encoding: str | None = None,
    strict: bool = False,
    preview: bool = False,
) -> Batch:
    """`mapping` is a stored mapping's name, or an unsaved one that may derive from the stored `mapping_name`.

    With `only_publisher`, rows may name no other publisher. With `by_steward`, they may edit golden records.
    With `only_entities`, the file may hold no others.
    """
    configuration = with_mappings(get_configuration(load.location))
    details: dict[str, Any] = {"map": dict(map or {}), "only_publisher": only_publisher, "by_steward": by_steward}
    for text in (publisher, *details["map"], *details["map"].values()):
        if re.search("[\0\ud800-\udfff]", text):
            raise Refused("bad_text", f"{text[:100]!r} holds a NUL, or bytes that are not UTF-8. Remove them.")
    if encoding:
        details["encoding"] = known_encoding(encoding)
    if entity:
        details["entity"] = configuration.entity(entity).name
        for name in details["map"]:
            target_named(configuration.entity(entity), name)
    if isinstance(mapping, str) and mapping:
        mapping_name, mapping = mapping, configuration.mapping(mapping)
    details["mapping_name"] = mapping_name or None
    if isinstance(mapping, dict):
        configuration.check_mapping(mapping)
        if entity and details["entity"] not in mapping:
            raise Refused("bad_mapping", f"The mapping is for {', '.join(mapping)}, not for {details['entity']}.")
        details["mapping"] = {name: entity_mapping.as_json() for name, entity_mapping in mapping.items()}
    details = Upload(**details, only_entities=only_entities).as_json()
    if Load.unscoped.filter(pk=load.pk, status=Load.Status.OPEN).update(details=details, publisher=publisher.strip()):
        load.details, load.publisher = details, publisher.strip()
    if only_entities is not None:
        # The batch checks this too. Here the sender is told at once, and the file is not kept.
        for name in _entities_in(load, configuration):
            Upload.of(load).require_entity(name)
    return submit_load(load, job or _job_for(load, configuration), actor=actor, strict=strict, preview=preview)


def instructions_of(load: Load) -> Instructions:
    from uploads.loading.sheets import Instructions

    upload = Upload.of(load)
    mapping = {name: EntityMapping.model_validate(stored) for name, stored in upload.mapping.items()}
    return Instructions(upload.entity, mapping, upload.map, upload.encoding)


def stage(run: Run, staging: Staging) -> None:
    from uploads.loading.staging import stage_file

    stored = stored_file(run.load)
    with stored.on_disk() as path:
        stage_file(staging, path, stored.name, instructions_of(run.load), Upload.of(run.load).only_publisher)


def stored_file(load: Load) -> StoredFile:
    if stored := StoredFile.unscoped.filter(load=load).first():
        return stored
    raise Refused("file_gone", f"Load {load.pk} has no stored file.")


def _store(location: Location, file: File[Any]) -> StoredFile:
    require_open(location)
    name = "".join(filter(str.isprintable, PureWindowsPath(file.name or "").name))[-MAX_NAME_LENGTH:]
    stored = StoredFile(location=location, name=name or "upload")
    try:
        stored.content.save("upload", file, save=False)
        stored.size = stored.content.size
    except OSError as error:
        raise Unavailable("storage", f"The file could not be stored: {error.strerror}. Try again later.") from error
    return stored


@transaction.atomic
def _open_load(stored: StoredFile, actor: str) -> Load:
    stored.load = open_load(stored.location, Upload(), actor=actor, program="upload", description=stored.name)
    stored.save()
    return stored.load


def _job_for(load: Load, configuration: Configuration) -> str:
    """The job that takes the file's entities. Only a location with several queues has a choice."""
    if set(configuration.queue_of.values()) == {DEFAULT}:
        return DEFAULT
    upload = Upload.of(load)
    if named := upload.entity or next(iter(upload.mapping), None):
        return configuration.job_for(named)
    first = next(_entities_in(load, configuration), None)
    return configuration.job_for(first) if first else DEFAULT


def _entities_in(load: Load, configuration: Configuration) -> Iterator[str]:
    from uploads.loading.sheets import Sheets

    # A file that cannot be read fails its batch, with a report like any other.
    with ignoring_bad_input(), load.file.on_disk() as path:
        for assigned in Sheets(load.location, configuration, path, load.file.name, instructions_of(load)):
            yield from (reading[0].name for reading in assigned.readings)
