"""Finds mastered records by any key that names them, and gives their links."""

import json
from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from psycopg.sql import SQL

from hub.config.domains import HUB
from hub.db.statements import execute
from hub.golden.reading.views import links_of_record
from hub.models import GoldenRecord, Link, Location, MasteredKey
from hub.records.hierarchy import has_id_among
from hub.records.search import as_stored
from hub.schema.entities import Entity


def named(
    location: Location, entity: Entity, keys: Sequence[str] | None, sender: str = "", only_senders: bool = False
) -> Q:
    """The records that these keys name: the sender's keys first, then own keys, also of records that were merged away.

    With no keys, all the records that the sender has a link to.
    """
    held = MasteredKey.objects.of(location).filter(domain=entity.name, is_held=True)
    links = Link.objects.of(location).filter(domain=entity.name, publisher=sender, state=Link.State.LIVE)
    if keys is None:
        return Q(key__in=held.filter(pk__in=links.values("golden")).values("key"))
    sought = {as_stored(key) for key in keys}
    linked = dict(links.filter(key__in=sought).values_list("key", "golden"))
    own = held.none() if only_senders and sender != HUB else held.filter(key__in=sought - linked.keys())
    goldens = GoldenRecord.unscoped.filter(pk__in=list(own.values_list("pk", flat=True)))
    ids = [*linked.values(), *(merged_into or id for id, merged_into in goldens.values_list("pk", "merged_into"))]
    return Q(key__in=list(held.filter(pk__in=ids).values_list("key", flat=True)))


def golden_ids(location: Location, entity: Entity, record_ids: Sequence[int]) -> list[int]:
    """The golden ids of these records, whether they are stored or have been deleted."""
    keys = entity.records(location).filter(has_id_among(record_ids)).values("key")
    held = MasteredKey.objects.of(location).filter(domain=entity.name)
    found = held.filter(Q(key__in=keys, is_held=True) | has_id_among(record_ids, "deleted_id"))
    return list(found.values_list("pk", flat=True))


def links_by_key(location: Location, entity: Entity, keys: list[str]) -> dict[str, list[dict[str, Any]]]:
    query = SQL("SELECT key, {}::text FROM unnest(%(keys)s::text[]) AS named (key)")
    found = execute(query.format(links_of_record(location, entity, SQL("named.key"))), {"keys": keys})
    return {key: json.loads(links) for key, links in found if links}
