"""A batch's report."""

from typing import Any

from django.db.models import Func, QuerySet, TextField

from hub.batches.trail import trail_json
from hub.models import Batch, Link, Message
from hub.records.horizon import require_kept
from hub.schema.entities import BUILT_IN

FIRST_MESSAGES = 100
FIRST_LINKS = 100
MESSAGE_FIELDS = ("level", "entity", "key", "sheet", "line", "column", "value", "code", "message")
COUNTS = ("rows", "created", "updated", "unchanged", "deleted", "rejected", "quarantined", "repeats", "moved")
NOT_APPLIED = "not_applied"
"""A further count, which only a failed batch has."""
GOLDEN_COUNTS = ("created", "updated", "merged", "ended", "linked")


def report(batch: Batch) -> dict[str, Any]:
    """The report so far: a batch that has not ended has no counts or messages."""
    first = (
        messages(batch)[:FIRST_MESSAGES] if batch.messages_total and Batch.Part.MESSAGES not in batch.expired else []
    )
    return {
        "batch": batch.pk,
        "load": batch.load_id,
        "location": str(batch.location),
        "status": batch.status,
        **trail_json(batch),
        "counts": {name: _counts(batch.counts[name]) for name in in_order(batch.counts)},
        "field_changes": {name: batch.field_changes[name] for name in in_order(batch.field_changes)},
        "messages": [message_json(message) for message in first],
        "messages_total": batch.messages_total,
        **batch.extras,
        **({"expired": batch.expired} if batch.expired else {}),
        **({"golden": golden_counts(batch)} if "golden" in batch.extras else {}),
        **({"links": _first_links(batch)} if "links" in batch.extras else {}),
    }


def _first_links(batch: Batch) -> list[dict[str, Any]]:
    """The batch's first links as they are now. It stores only their ids, so an erased record does not show."""
    ids = batch.extras["links"] if batch.status in Batch.APPLIED else []
    links = {link.pk: link for link in with_shown_ids(Link.objects.of(batch.location).filter(pk__in=ids))}
    return [link_json(links[id]) for id in ids if id in links]


def with_shown_ids(links: QuerySet[Link]) -> QuerySet[Link]:
    shown = Func("golden_id", function="hub_shown_id", output_field=TextField())
    return links.filter(state=Link.State.LIVE).only("domain", "publisher", "key", "cause").annotate(shown_id=shown)


def link_json(link: Any) -> dict[str, Any]:
    """`link` comes from `with_shown_ids`."""
    named = {"entity": link.domain, "publisher": link.publisher, "key": link.key}
    return named | {"golden_id": link.shown_id, "cause": link.cause}


def golden_counts(batch: Batch) -> dict[str, dict[str, int]]:
    """What happened to each domain's golden records. All counts are zero for a batch that failed."""
    golden = batch.extras.get("golden", {})
    has_failed = batch.status == Batch.Status.FAILED
    return {
        name: {count: 0 if has_failed else golden[name][count] for count in GOLDEN_COUNTS} for name in sorted(golden)
    }


def messages(batch: Batch) -> QuerySet[Message]:
    require_kept(batch, Batch.Part.MESSAGES)
    return batch.messages.order_by("position")


def message_json(message: Message) -> dict[str, Any]:
    return {name: getattr(message, name) for name in MESSAGE_FIELDS}


def _counts(stored: dict[str, int]) -> dict[str, int]:
    return {name: stored[name] for name in (*COUNTS, NOT_APPLIED) if name in stored}


def in_order(by_entity: dict[str, Any]) -> list[str]:
    """The entities' names, built-in ones first. JSONB does not keep the order in which they were stored."""
    built_in = [entity.name for entity in BUILT_IN]
    return [*(name for name in built_in if name in by_entity), *sorted(by_entity.keys() - set(built_in))]
