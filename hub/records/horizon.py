"""Refuses what would need history that has expired."""

from collections.abc import Iterable

from django.db.models import Q

from hub.config.document import get_configuration
from hub.errors import WrongState
from hub.models import Batch, Location

EXPIRED = "expired"
"""The code of every such refusal."""


def last_expired(location: Location, entities: Iterable[str], after: int = 0) -> int | None:
    """The last batch that could have changed these entities, and whose history is gone."""
    names, queue_of = list(entities), get_configuration(location).queue_of
    related = Q(queue__name__in={queue_of.get(name) for name in names}) | Q(counts__has_any_keys=names)
    expired = Batch.objects.of(location).filter(related, pk__gt=after, expired__contains=[Batch.Part.HISTORY])
    return expired.order_by("pk").values_list("pk", flat=True).last()


def require_history_after(location: Location, entities: Iterable[str], batch_id: int, consequence: str) -> None:
    if last := last_expired(location, entities, after=batch_id):
        raise WrongState(EXPIRED, f"The history up to batch {last} has expired, so {consequence}.")


def require_kept(batch: Batch, *parts: Batch.Part) -> None:
    for part in parts:
        if part in batch.expired:
            raise WrongState(EXPIRED, f"The {part.label.lower()} of batch {batch.pk} have expired.")


def require_file_kept(batch: Batch) -> None:
    """Refuse if the load's file has expired.

    It expires with the batch that applied it or, without one, with any other.
    """
    batches = list(batch.load.batches.all())
    for each in [each for each in batches if each.status in Batch.APPLIED] or batches:
        require_kept(each, Batch.Part.FILES, Batch.Part.FEED_FILES, Batch.Part.PREVIEWS)
