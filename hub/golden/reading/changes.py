"""What a batch did to a domain's golden records, in the shape of any other entity's changes."""

from typing import Any

from hub.golden.reading.find import every_field
from hub.golden.reading.history import GOLDEN_IDS, timelines, version_after
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_values
from hub.models import Batch, Superseded


def golden_changes(batch: Batch, scope: Scope, after: int, limit: int) -> tuple[list[dict[str, Any]], int | None]:
    """The changes of up to `limit` records with an id past `after`, and the `after` of the next page, if any."""
    past = Superseded.objects.of(batch.location).filter(until=batch.pk, kind="golden", record_id__gt=after)
    first, last = batch.created_ids.get(GOLDEN_IDS, (0, 0))
    created = range(max(first, after + 1), last + 1)
    ids = sorted({*past.order_by("record_id").values_list("record_id", flat=True)[: limit + 1], *created[: limit + 1]})
    versions = []
    for _, timeline in sorted(timelines(batch.location, "golden", ids[:limit]).items()):
        # Ids are drawn from one sequence, so the range may have those of another domain or location.
        present = timeline[-1][1]
        if (present["location_id"], present["domain"]) == (batch.location_id, scope.name):
            versions += [version_after(timeline, batch.pk - 1), version_after(timeline, batch.pk)]
    shown = shown_values(scope, [version["values"] if version else {} for version in versions])
    fields = [
        every_field(scope, values) if version and not version["ended"] else None
        for version, values in zip(versions, shown, strict=True)
    ]
    changes = [
        _change(scope, row, old, new)
        for row, old, new in zip(versions[1::2], fields[::2], fields[1::2], strict=True)
        if row and old != new
    ]
    return changes, ids[limit - 1] if len(ids) > limit else None


def _change(
    scope: Scope, row: dict[str, Any], old: dict[str, Any] | None, new: dict[str, Any] | None
) -> dict[str, Any]:
    def differing(values: dict[str, Any] | None, others: dict[str, Any] | None) -> dict[str, Any] | None:
        return values and {name: value for name, value in values.items() if value != (others or {}).get(name)}

    change = {
        "entity": scope.name,
        "key": str(row["id"]),
        "operation": "create" if old is None else "delete" if new is None else "update",
        "publisher": None,
        "before": differing(old, new),
        "after": differing(new, old),
    }
    return change | ({"merged_into": str(row["merged_into"])} if row["merged_into"] else {})
