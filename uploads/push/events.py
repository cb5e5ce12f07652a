"""The webhooks' outbox. An event is written in the transaction that causes it, and gets its content when it is sent."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from hub.batches.report import report
from hub.config.document import get_configuration
from hub.db.prepared import PreparedQuery
from hub.golden.reading.changes import golden_changes
from hub.golden.scope import Scope
from hub.models import Batch, Location
from hub.upkeep.record_history import batch_changes
from hub.upkeep.tombstones import Announcement, announced_changes
from uploads.config.document import with_mappings
from uploads.models import Delivery, Endpoint

CHANGES_IN_A_CALL = 1000

_OF_STATUS: dict[str, str] = {
    **dict.fromkeys(Batch.APPLIED, "batch.applied"),
    Batch.Status.HELD: "batch.held",
    Batch.Status.FAILED: "batch.failed",
}


def batch_ended(batch: Batch) -> None:
    if batch.preview or batch.status not in _OF_STATUS or not (endpoints := _webhooks_of(batch.location)):
        return
    batch.refresh_from_db()
    changed = _changed_entities(batch) if batch.status in Batch.APPLIED else []
    events = [(_OF_STATUS[batch.status], {}), *(("records.changed", {"entity": name}) for name in changed)]
    _add(batch.location, endpoints, events, batch)


def feed_is_late(location: Location, feed: str, due_at: datetime) -> None:
    _add(location, _webhooks_of(location), [("feed.late", {"feed": feed, "due_at": due_at.isoformat()})])


def _webhooks_of(location: Location) -> list[Endpoint]:
    return _webhooks.all(location=location.pk)


@PreparedQuery
def _webhooks(location: int) -> QuerySet[Endpoint]:
    return Endpoint.unscoped.filter(location=location, domain="")


def _changed_entities(batch: Batch) -> list[str]:
    """In the order of their references, so that a copy hears of a site before its meters."""

    def has_changed(name: str) -> bool:
        counts = batch.counts.get(name, {})
        return (
            any(counts.get(count) for count in ("created", "updated", "deleted", "moved"))
            or name in batch.field_changes
            or any(batch.extras.get("golden", {}).get(name, {}).values())
        )

    return list(filter(has_changed, get_configuration(batch.location).all_entities))


def _add(
    location: Location, endpoints: list[Endpoint], events: list[tuple[str, dict[str, str]]], batch: Batch | None = None
) -> None:
    configuration, deliveries = with_mappings(get_configuration(location)), []
    for endpoint in endpoints:
        if webhook := configuration.webhooks.get(endpoint.name.removeprefix("webhooks.")):
            entities = [configuration.entity(name).name for name in webhook.entities or ()]
            deliveries += [
                Delivery(location=location, endpoint=endpoint, type=type, batch=batch, about=about)
                for type, about in events
                if type in webhook.events and (not entities or about.get("entity") in (None, *entities))
            ]
    Delivery.unscoped.bulk_create(deliveries)


def data_of(delivery: Delivery) -> tuple[dict[str, Any] | None, str | None]:
    """The `data` of its next call, and the cursor of the call after that. No data: this page is empty."""
    batch = delivery.batch
    if batch is None:
        return {"location": str(delivery.location), **delivery.about}, None
    if delivery.type != "records.changed":
        return report(batch), None
    entity = delivery.about["entity"]
    changes, cursor = _page_of_changes(batch, entity, delivery.cursor)
    data = {"location": str(batch.location), "batch": batch.pk, "entity": entity, "changes": changes}
    return data if changes else None, cursor


def _page_of_changes(batch: Batch, name: str, cursor: str) -> tuple[list[dict[str, Any]], str | None]:
    """A page of changes, and the next cursor.

    For a domain they are those of its golden records, not its contributions.
    """
    if batch.load.kind == Announcement.kind:
        return announced_changes(batch), None
    configuration = get_configuration(batch.location, batch.configuration_version)
    if configuration.all_entities[name].is_certified:
        changes, after = golden_changes(
            batch, Scope(batch.location, configuration, name), int(cursor or 0), CHANGES_IN_A_CALL
        )
        return changes, None if after is None else str(after)
    page = batch_changes(batch, cursor or None, CHANGES_IN_A_CALL, name)
    return [change for change in page.results if change["operation"] != "link"], page.next
