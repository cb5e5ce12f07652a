"""Runs each feed when it is due, and notices a file that did not come."""

import logging
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from hub.config.document import get_configuration
from hub.errors import Refused
from hub.models import ConfigurationVersion, Location
from uploads.config.document import with_mappings
from uploads.feeds.inbox import Inbox
from uploads.feeds.runs import pick_up
from uploads.models import FeedState

logger = logging.getLogger(__name__)

LOOK_AGAIN_AFTER = timedelta(seconds=20)
"""How soon a due feed is looked at again: its file may be late or unfinished, or the last task may be lost."""

_synced_versions: dict[int, int] = {}
"""By location, the version of the configuration that its feeds are scheduled by."""
_failed_versions: dict[int, int] = {}
"""By location, the version whose failure has been logged."""


def next_due(schedule: str, zone: str, after: datetime) -> datetime:
    """When the clocks go back, 02:30 comes twice, and the feed runs at the first.

    When they go forward, 02:30 never comes, and the feed runs an hour later.
    """
    from croniter import croniter

    times = croniter(schedule, after.astimezone(ZoneInfo(zone)).replace(tzinfo=None))
    while (due := times.get_next(datetime).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)) <= after:
        pass
    return due


def feed_states(location: Location) -> QuerySet[FeedState]:
    """One for each configured feed, brought into step with the configuration."""
    configuration = with_mappings(get_configuration(location))
    states, zone = FeedState.objects.of(location), configuration.location.time_zone
    known = dict(states.values_list("name", "schedule"))
    for name in known.keys() | configuration.feeds.keys():
        feed = configuration.feeds.get(name)
        schedule = f"{feed.schedule} {zone}" if feed and feed.schedule else ""
        if feed and feed.path:
            Inbox(location).make_folder_for(feed.path)
        if known.get(name) != schedule:
            FeedState.unscoped.get_or_create(location=location, name=name)
            due = next_due(feed.schedule, zone, timezone.now()) if feed and feed.schedule else None
            states.filter(name=name).update(schedule=schedule, due_at=due, look_at=due, late_since=None)
    return states.filter(name__in=configuration.feeds).order_by("name")


def _sync_changed_locations() -> None:
    for location_id, version in ConfigurationVersion.unscoped.values_list("location").annotate(Max("version")):
        if _synced_versions.get(location_id) == version:
            continue
        try:
            feed_states(Location.objects.get(pk=location_id))
        except Exception:
            # The next tick tries again. One location's fault must not stop the feeds of the others.
            if _failed_versions.get(location_id) != version:
                logger.exception("The feeds of location %s could not be scheduled", location_id)
            _failed_versions[location_id] = version
        else:
            _synced_versions[location_id] = version


def tick() -> None:
    from django_q.tasks import async_task

    _sync_changed_locations()
    with transaction.atomic():
        due = FeedState.unscoped.filter(look_at__lte=timezone.now())
        # Skips those that another supervisor is enqueuing, or whose file is being picked up.
        for state in due.select_for_update(no_key=True, skip_locked=True):
            FeedState.unscoped.filter(pk=state.pk).update(look_at=timezone.now() + LOOK_AGAIN_AFTER)
            async_task(f"{__name__}.look", state.pk)


def look(state_id: int) -> None:
    """Pick up a due feed's files. Until one has come the feed stays due, and is looked at again and again."""
    state, now = FeedState.unscoped.select_related("location").get(pk=state_id), timezone.now()
    location = state.location
    if state.due_at is None or state.due_at > now or location.maintenance:
        return
    feed = with_mappings(get_configuration(location)).feeds.get(state.name)
    try:
        pick_up(location, state.name, actor=f"feed {state.name}", quiet_seconds=settings.ASSAY_FEED_QUIET_SECONDS)
    except Refused as refusal:
        logger.warning("The feed %s of %s was not picked up: %s", state.name, location, refusal.message)
    # A new schedule or another task may have moved the due time meanwhile, so the UPDATE checks it.
    unmoved = FeedState.unscoped.filter(pk=state.pk, due_at=state.due_at)
    if not state.runs.filter(created_at__gt=state.served_at, full=False).exists():
        unmoved.update(late_since=state.due_at)
    elif not (feed and feed.path and Inbox(location).waiting(feed.path)):
        schedule, _, zone = state.schedule.rpartition(" ")
        due = next_due(schedule, zone, now)
        unmoved.update(due_at=due, look_at=due, served_at=timezone.now(), late_since=None)
