"""Applies a location's retention: on request, and every hour."""

import logging
import time
from datetime import datetime

from django.utils import timezone

from hub.config.document import get_configuration
from hub.errors import Refused
from hub.models import Location, Tombstone
from hub.upkeep import expiry
from portal.access.accounts import audit
from uploads import expiry as files

logger = logging.getLogger(__name__)

EVERY_SECONDS = 3600
FIRST_AFTER_SECONDS = 60
EXPIRIES = (files.FILES, files.FEED_FILES, files.PREVIEWS, expiry.MESSAGES, files.HISTORY)

_next_run = time.monotonic() + FIRST_AFTER_SECONDS


def expire(location: Location, *, actor: str, preview: bool = False) -> dict[str, int]:
    """By setting of `[retention]`: of how many batches that part goes, or how many erased keys."""
    retention, now = get_configuration(location).retention, timezone.now()

    def before(name: str) -> datetime | None:
        period = retention.period(name)
        return None if period is None else now - period

    # All is counted first, as a preview would: removing a left batch also removes its messages.
    due = [(each, each.pending(location, before(each.part))) for each in EXPIRIES]
    counts = {each.part.value: pending.count() for each, pending in due}
    for each, pending in due:
        while not preview and (page := list(pending.select_related("load", "location")[:100])):
            for batch in page:
                each.apply(batch)
            pending = pending.filter(pk__gt=page[-1].pk)
    dropped = list(files.never_submitted(location, before("previews") or now))
    counts["previews"] += len(dropped)
    keys = Tombstone.objects.of(location).filter(key__isnull=False, created_at__lt=before("erased_keys"))
    counts["erased_keys"] = keys.count() if preview else keys.update(key=None)
    if not preview and any(counts.values()):
        for load in dropped:
            files.remove_unapplied(load)
        done = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
        audit(location.tenant, actor, f"Applied the retention of {location}: {done}")
    return counts


def tick() -> None:
    global _next_run
    if time.monotonic() >= _next_run:
        _next_run = time.monotonic() + EVERY_SECONDS
        from django_q.tasks import async_task  # `assay expire` starts without the web's apps.

        async_task("portal.expiring.expire_everywhere")


def expire_everywhere() -> None:
    for location in Location.objects.select_related("tenant"):
        try:
            expire(location, actor=expiry.ACTOR)
        except (Refused, OSError) as error:
            logger.warning("The retention of %s has to wait: %s", location, error)
