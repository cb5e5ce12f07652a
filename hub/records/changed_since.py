"""The changes that a copy of an entity needs, to catch up from a given batch."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db.models import BigIntegerField, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from hub.config.document import get_configuration
from hub.errors import NotFound, WrongState
from hub.models import Batch, Change, Link, Location, Record, Superseded, Tombstone
from hub.records.horizon import EXPIRED, require_history_after
from hub.records.references import refers_to
from hub.schema.entities import Entity

LISTED_IDS = 20_000
"""Up to this many changed records are fetched by id. More are found sooner by walking the keys."""

_RENAME = Q(operation=Change.Operation.UPDATE, before__has_key="key")


def last_applied(location: Location, entity: Entity) -> int:
    """The last applied batch of the entity's queue.

    No earlier batch can still change the entity, as a queue runs in order.
    """
    queue = get_configuration(location).queue_of[entity.name]
    applied = Batch.objects.of(location).filter(queue__name=queue, status__in=Batch.APPLIED)
    return applied.order_by("-pk").values_list("pk", flat=True).first() or 0


def require_reached(location: Location, batch_id: int) -> None:
    """A copy that is ahead of the hub, as after a restore, would be told that nothing has changed."""
    if batch_id and not Batch.objects.of(location).filter(pk__gte=batch_id).exists():
        raise NotFound(
            "unknown_batch",
            f"This location has had no batch {batch_id}, nor a later one. Make the copy anew, with changed_since=0.",
        )


def require_not_expired(location: Location, entity: Entity, batch_id: int) -> None:
    """A copy that is too far behind would never be told of some deletes. An empty one, at 0, needs none."""
    if not batch_id:
        return
    remedy = "make the copy anew, with changed_since=0"
    require_history_after(location, [entity.name], batch_id, remedy)
    if tombstones(location, entity.name, batch_id).filter(key=None, golden_id=None).exists():
        raise WrongState(
            EXPIRED, f"The key of a record that was erased since batch {batch_id} has expired, so {remedy}."
        )


def tombstones(location: Location, entity_name: str, batch_id: int) -> QuerySet[Tombstone]:
    """The tombstones of the records that were erased after this batch."""
    return Tombstone.objects.of(location).filter(entity=entity_name, batch__gt=batch_id)


def changed_since(
    location: Location, entity: Entity, batch_id: int, wanted: Q, gone: Q, after: str, limit: int
) -> list[tuple[str, int | None]]:
    """In key order: (key, id) of `wanted` records that later batches changed, and (key, None) of keys they ended.

    `gone` narrows the ended keys, of which nothing but the key is known.
    """
    records = entity.records(location)
    changes = Change.objects.of(location).filter(batch__gt=batch_id)

    # A query for each cause, so that each can use the index that suits it. None is a join: after a large preview,
    # statistics call a table empty, and the join that trusts them takes minutes.
    found: dict[str, int | None] = {}
    holder = Subquery(records.filter(key=OuterRef("key")).values("pk"))
    deleted = changes.filter(_RENAME | Q(operation=Change.Operation.DELETE), entity=entity.name)
    endings: list[QuerySet[Any]] = [deleted, tombstones(location, entity.name, batch_id)]
    for ended in endings:
        free = ended.filter(gone, key__gt=after).alias(holder=holder).filter(holder=None)
        found |= dict.fromkeys(free.order_by("key").distinct().values_list("key", flat=True)[:limit])
    for changed in _changed(records.filter(wanted, key__gt=after), entity, location, batch_id):
        found |= dict(changed.order_by("key").values_list("key", "pk")[:limit])
    return sorted(found.items())[:limit]


def _changed(
    records: QuerySet[Record], entity: Entity, location: Location, batch_id: int
) -> Iterator[QuerySet[Record]]:
    later = Batch.objects.of(location).filter(pk__gt=batch_id, status__in=Batch.APPLIED)
    changes = Change.objects.of(location).filter(batch__gt=batch_id)
    first_id = Cast(KT(f"created_ids__{entity.name}__0"), BigIntegerField())
    created = later.filter(created_ids__has_key=entity.name).aggregate(id=Min(first_id))
    if created["id"] is not None:
        # Ids are drawn in the order of the entity's batches.
        yield records.filter(pk__gte=created["id"])
    ids = changes.filter(entity=entity.name).values_list("record_id", flat=True)
    if len(listed := list(ids[: LISTED_IDS + 1])) <= LISTED_IDS:
        yield records.filter(pk__in=listed)
    else:
        yield records.alias(change=Subquery(ids.filter(record_id=OuterRef("pk"))[:1])).filter(change__isnull=False)
    # A record shows its references as keys, so it changes when one of those is renamed, merged, ended or erased.
    for field in entity.references:
        if field.to_domain:
            moved = Superseded.objects.of(location).filter(until__gt=batch_id)
            ended = moved.filter(kind="golden", row__ended=False).values("record_id")
            links = Link.objects.of(location).filter(domain=field.target)
            relinked = links.filter(
                Q(pk__in=moved.filter(kind="link").values("record_id")) | Q(golden__in=ended, golden__ended=True)
            ).values_list("pk", flat=True)
            erased = tombstones(location, str(field.target), batch_id).values_list("link_ids", flat=True)
            shown_otherwise = [*relinked, *chain.from_iterable(erased)]
        else:
            shown_otherwise = list(changes.filter(_RENAME, entity=field.target).values_list("record_id", flat=True))
        if shown_otherwise:
            yield records.filter(refers_to(field, shown_otherwise))
