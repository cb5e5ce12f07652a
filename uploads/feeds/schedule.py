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
from uploads.config.feeds import Feed
from uploads.feeds.inbox import Inbox
from uploads.feeds.runs import pick_up
from uploads.models import FeedState
from uploads.push.events import feed_is_late

logger = logging.getLogger(__name__)

LOOK_AGAIN_AFTER = timedelta(seconds=20)
"""How soon a due feed is looked at again: its file may be late or unfinished, or the last task may be lost."""
LONGEST_PAUSE = timedelta(minutes=10)
"""The later a fetched file is, the less often its server is asked, but at least once in this time."""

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


def zoned(schedule: str | None, zone: str) -> str:
    """A schedule as it is stored, so that a change of the time zone is noticed too."""
    return f"{schedule} {zone}" if schedule else ""


def next_time(zoned_schedule: str, after: datetime) -> datetime | None:
    schedule, _, zone = zoned_schedule.rpartition(" ")
    return next_due(schedule, zone, after) if schedule else None


def feed_states(location: Location) -> QuerySet[FeedState]:
    """One for each configured feed, brought into step with the configuration."""
    configuration = with_mappings(get_configuration(location))
    states, zone = FeedState.objects.of(location), configuration.location.time_zone
    known = dict(states.values_list("name", "schedule"))
    for name in known.keys() | configuration.feeds.keys():
        feed = configuration.feeds.get(name)
        schedule = zoned(feed.schedule if feed else None, zone)
        if feed and feed.path and not feed.connection:
            Inbox(location).make_folder_for(feed.path)
        if known.get(name) != schedule:
            FeedState.unscoped.get_or_create(location=location, name=name)
            due = next_time(schedule, timezone.now())
            states.filter(name=name).update(schedule=schedule, due_at=due, look_at=due, late_since=None)
    return states.filter(name__in=configuration.feeds).order_by("name")


def tick() -> None:
    """Schedules the feeds of changed configurations. The supervisor finds those that are due by `look_at`."""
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


def look(state_id: int) -> bool:
    """Pick up a due feed's files. Until one has come the feed stays due, and is looked at again and again."""
    with FeedState.claim(state_id) as state:
        now = timezone.now()
        if state is None or state.due_at is None or state.due_at > now or state.location.maintenance:
            return False
        feed = with_mappings(get_configuration(state.location)).feeds.get(state.name)
        # A new schedule may move the due time meanwhile, so each UPDATE checks it.
        unmoved = FeedState.unscoped.filter(pk=state.pk, due_at=state.due_at)
        due = next_time(state.schedule, now)
        pause = LOOK_AGAIN_AFTER
        if feed and feed.connection:
            pause = min(max(pause, (now - state.due_at) / 10), LONGEST_PAUSE)
        unmoved.update(look_at=min(now + pause, due or now + pause))
        location = state.location
        try:
            pick_up(location, state.name, actor=f"feed {state.name}", quiet_seconds=settings.ASSAY_FEED_QUIET_SECONDS)
        except Refused as refusal:
            logger.warning("The feed %s of %s was not picked up: %s", state.name, location, refusal.message)
        except Exception:
            # Whatever the fault, people must still hear that the feed is late.
            logger.exception("The feed %s of %s was not picked up", state.name, location)
        if not state.runs.filter(created_at__gt=state.served_at, full=False).exists():
            with transaction.atomic():
                if unmoved.filter(late_since=None).update(late_since=state.due_at):
                    feed_is_late(location, state.name, state.due_at)
        elif not (feed and _has_files_left(state, feed)):
            unmoved.update(due_at=due, look_at=due, served_at=timezone.now(), late_since=None)
        return True


def _has_files_left(state: FeedState, feed: Feed) -> bool:
    if feed.connection:
        state.refresh_from_db(fields=["error"])
        return bool(state.error)
    return bool(feed.path and Inbox(state.location).waiting(feed.path))
