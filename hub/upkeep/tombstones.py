"""Tells those who keep a copy of an entity about an erase.

Copies and webhooks follow batch numbers, so an erase is announced by a batch that writes nothing. This module stages
that batch.
"""

from collections.abc import Collection
from typing import Any

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.config.document import get_configuration
from hub.engine.effects import Effects
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.models import Batch, Location, Tombstone


class Announcement(Details):
    kind = "erase"

    entity: str


def announce(
    location: Location, entity: str, keys: Collection[str], golden_ids: Collection[int], link_ids: list[int], actor: str
) -> Batch:
    details = Announcement(entity=entity, final=True)
    load = open_load(location, details, actor=actor, description=f"Erase of a {entity}", repair=True)
    batch = submit_load(load, get_configuration(location).job_for(entity), actor=actor, repair=True)
    gone: list[dict[str, Any]] = [{"key": key} for key in keys]
    gone += [{"golden_id": id, "link_ids": link_ids} for id in golden_ids]
    Tombstone.unscoped.bulk_create(Tombstone(location=location, entity=entity, batch=batch, **each) for each in gone)
    return batch


def announced_changes(batch: Batch) -> list[dict[str, Any]]:
    """A delete without values for each key or golden id that has not expired."""
    entity = Announcement.of(batch.load).entity
    gone = Tombstone.objects.of(batch.location).filter(entity=entity, batch=batch).exclude(key=None, golden_id=None)
    nothing = dict.fromkeys(("publisher", "before", "after"))
    return [
        {"entity": entity, "key": each.key or str(each.golden_id), "operation": "delete", **nothing}
        for each in gone.order_by("pk")
    ]


def stage(run: Run, staging: Staging) -> Effects:
    return Effects.counted(Announcement.of(run.load).entity, rows=1, deleted=1)
