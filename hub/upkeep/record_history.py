"""What a batch changed, and what happened to a record."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import Q
from psycopg.sql import Identifier

from hub.batches.changes import changes_of, shown_change
from hub.batches.previews import previewed_changes
from hub.batches.trail import history_stamp
from hub.config.document import get_configuration
from hub.db.statements import Statements, execute
from hub.errors import Refused, unknown
from hub.golden.reading import history as golden
from hub.models import Batch, Change, Location
from hub.records.horizon import require_kept
from hub.records.read import in_scope
from hub.records.search import as_stored
from hub.schema.entities import Entity

statements = Statements(__file__)

DOWNLOAD_PAGE = 5_000
OPERATIONS = ("create", "update", "delete", *golden.OPERATIONS, "request")
RECORDED = {"create": ["restore"], "update": ["update"], "delete": ["delete"], None: Change.Operation.values}


@dataclass(frozen=True)
class Page:
    results: list[dict[str, Any]]
    next: str | None
    """The `after` of the next page."""


def batch_changes(
    batch: Batch, after: str | None = None, limit: int = 100, entity: str | None = None, operation: str | None = None
) -> Page:
    """A page of what the batch changed or, if it was previewed or held, would change."""
    if operation not in (None, *OPERATIONS):
        raise unknown("operation", str(operation), OPERATIONS)
    require_kept(batch, Batch.Part.HISTORY, Batch.Part.PREVIEWS)
    section, last = _position(after)
    entities = get_configuration(batch.location, batch.configuration_version).all_entities
    if batch.status in Batch.SHOWN:
        found = list(
            islice(previewed_changes(batch, entities, (section, last), limit + 1, entity, operation), limit + 1)
        )
    elif batch.status in Batch.APPLIED:
        found = list(_applied(batch, entities, section, last, limit + 1, entity, operation))
    else:
        found = []
    return Page([change for _, change in found[:limit]], found[limit - 1][0] if len(found) > limit else None)


def all_changes(batch: Batch, **only: str) -> Iterator[dict[str, Any]]:
    page = batch_changes(batch, None, DOWNLOAD_PAGE, **only)
    yield from page.results
    while page.next:
        page = batch_changes(batch, page.next, DOWNLOAD_PAGE, **only)
        yield from page.results


def _position(after: str | None) -> tuple[int, int]:
    section, _, last = (after or "0-0").partition("-")
    if not all(part.isascii() and part.isdigit() and len(part) < 19 for part in (section, last)):
        raise Refused("bad_cursor", "This is no cursor of a page of changes. Start again from the first page.")
    return int(section), int(last)


def _applied(
    batch: Batch,
    entities: dict[str, Entity],
    section: int,
    last: int,
    limit: int,
    only: str | None,
    operation: str | None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The changes of an applied batch, each with its cursor.

    They come in sections, for each entity: created records, changed ones, links, and golden records.
    """
    sections = [
        (entity, kind) for entity in entities.values() for kind in ("created", "changed", *golden.operations_of(entity))
    ]
    for number, (entity, kind) in enumerate(sections):
        if number < section or not limit or only not in (None, entity.name):
            continue
        after = last if number == section else 0
        changes = []
        if kind == "changed" and operation in RECORDED:
            changes = _changes(batch, entity, _changed_ids(batch, entity, after, limit, operation))
        elif kind == "created" and operation in (None, "create"):
            changes = _changes(batch, entity, _created_ids(batch, entity, after, limit))
        elif kind in golden.OPERATIONS and operation in (None, kind):
            rows = golden.page_of_changes(batch, entity, kind, after, limit)
            changes = [(id, shown_change(entity.input, *change)) for id, _, *change in rows]
        for id, change in changes:
            limit -= 1
            yield f"{number}-{id}", change


def _created_ids(batch: Batch, entity: Entity, after: int, limit: int) -> list[int]:
    if entity.name not in batch.created_ids:
        return []
    first, last = batch.created_ids[entity.name]
    values = {"after": max(after, first), "last": last, "batch": batch.pk, "entity": entity.name, "limit": limit}
    found = statements.run("page_of_created", values, table=Identifier(entity.table), in_scope=in_scope(entity))
    return [id for (id,) in found]


def _changed_ids(batch: Batch, entity: Entity, after: int, limit: int, operation: str | None) -> list[int]:
    if entity.name not in batch.counts.keys() | batch.field_changes.keys():
        return []
    rows = batch.changes.filter(entity=entity.name, record_id__gt=after, operation__in=RECORDED[operation])
    return list(rows.order_by("record_id").values_list("record_id", flat=True)[:limit])


def _changes(batch: Batch, entity: Entity, ids: list[int]) -> list[tuple[int, dict[str, Any]]]:
    rows = execute(changes_of(batch, entity, ids)) if ids else []
    return [(id, shown_change(entity, *change)) for _, id, *change in rows]


def records_named(location: Location, entity: Entity, key: str, publisher: str | None = None) -> dict[int, int]:
    """The record with this key and those that had it when they were deleted: each id with the batch that made it."""
    named = Q(key=as_stored(key), **({"publisher": publisher} if entity.keyed_by_publisher and publisher else {}))
    stored = entity.records(location).filter(named).values_list("pk", "created_batch_id")
    deletes = Change.objects.of(location).filter(named, entity=entity.history_name, operation=Change.Operation.DELETE)
    return {id: int(batch) for id, batch in [*stored, *deletes.values_list("record_id", "before__created_batch_id")]}


def renamed_from(location: Location, entity: Entity, key: str) -> list[int]:
    renames = Change.objects.of(location).filter(entity=entity.history_name, key=as_stored(key), before__has_key="key")
    return list(renames.values_list("record_id", flat=True))


def record_history(
    location: Location, entity_name: str, key: str, publisher: str | None = None
) -> list[dict[str, Any]]:
    """Every change of the records that have or had this key, oldest first, unless it has expired.

    With a publisher, for a mastered entity: of that publisher's contribution.
    """
    entity = get_configuration(location).entity(entity_name)
    entity = entity.input if publisher else entity
    changes = Change.objects.of(location).filter(entity=entity.history_name)
    created = records_named(location, entity, key, publisher)
    if not created:
        renamed = entity.records(location).filter(pk__in=renamed_from(location, entity, key))
        created = dict(renamed.values_list("pk", "created_batch_id"))
    touched = {*created.values(), *changes.filter(record_id__in=created).values_list("batch_id", flat=True)}
    history = []
    for batch in (
        Batch.objects.of(location).filter(pk__in=touched).exclude(expired__contains=[Batch.Part.HISTORY]).order_by("pk")
    ):
        batch.location = location
        stamp = history_stamp(batch)
        history += [stamp | change for _, change in _changes(batch, entity, list(created))]
    return history
