"""Handing a feed its file, its log, and the differences that it found."""

from typing import Any

from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DateTimeField, IntegerField

from hub import models
from hub.errors import NotFound
from portal.api.call import Call
from portal.api.calls.batches import Batch
from portal.api.inputs import Flag, Input
from portal.api.operation import operation
from portal.api.paging import Paged, page_of, page_through
from portal.api.shapes import FeedCounts, Report, Shape
from portal.downloads import CSV, download_stored
from portal.models import Role
from uploads.config.document import with_mappings
from uploads.feeds import runs
from uploads.feeds.schedule import feed_states
from uploads.models import FeedRun as StoredRun

FULL = "Load every row again, not only those that differ."


class Feed(Shape):
    name = CharField()
    due_at = DateTimeField(allow_null=True, help_text="Its next scheduled run.")
    late_since = DateTimeField(allow_null=True, help_text="When a file was due that has not come.")


class FeedRun(Shape):
    id = IntegerField()
    created_at = DateTimeField()
    file = CharField(source="load.description")
    batch = IntegerField(source="batch_id")
    status = ChoiceField(models.Batch.Status.values, source="batch.status")
    full = BooleanField()
    counts = FeedCounts(allow_null=True, help_text="Null until the file has been compared.")
    no_change = BooleanField()
    superseded_by = IntegerField(source="superseded_by_id", allow_null=True, help_text="The run that replaced it.")


class Started(Shape):
    results = Batch(many=True, help_text="One for each file that waited.")


class Delivery(Input):
    file = serializers.FileField(allow_empty_file=True)
    full = BooleanField(default=False, help_text=FULL)


class PickUp(Input):
    full = Flag(default=False, help_text=FULL)


@operation(Role.VIEWER, page_of(Feed), query=Paged, limits_itself=True)
def list_feeds(call: Call) -> dict[str, Any]:
    feeds = with_mappings(call.configuration).feeds
    own = [name for name in call.rights.feeds(call.location) if call.rights.publisher in ("", feeds[name].publisher)]
    states = feed_states(call.location).filter(name__in=own)
    return page_through(call, states, "name", Feed(many=True).to_representation)


@operation(Role.PUBLISHER, Report, 202, body=Delivery)
def deliver_file(call: Call, feed: str) -> models.Batch:
    """Takes the feed's whole file. It is compared with the last one, and only the differences are loaded."""
    return runs.deliver(call.location, _own(call, feed), actor=call.actor, **call.body)


@operation(Role.PUBLISHER, Started, 202, body=PickUp)
def run_feed(call: Call, feed: str) -> dict[str, Any]:
    """Picks up what waits in the inbox now."""
    batches = runs.run_feed(call.location, _own(call, feed), actor=call.actor, **call.body)
    return Started().to_representation({"results": batches})


@operation(Role.VIEWER, page_of(FeedRun), query=Paged)
def list_feed_runs(call: Call, feed: str) -> dict[str, Any]:
    """Newest first."""
    log = runs.feed_log(call.location, _own(call, feed))
    return page_through(call, log, "-id", FeedRun(many=True).to_representation)


@operation(Role.VIEWER, [CSV])
def download_delta(call: Call, batch: int) -> HttpResponseBase:
    """The new, removed and updated rows of a feed's batch, with `il_modification_status`."""
    return _download(_run_of(call, batch), "delta")


@operation(Role.VIEWER, [CSV])
def download_stat(call: Call, batch: int) -> HttpResponseBase:
    """The five counts of a feed's batch."""
    return _download(_run_of(call, batch), "stat")


@operation(Role.VIEWER, [CSV])
def download_latest_delta(call: Call, feed: str) -> HttpResponseBase:
    """Of the last file that was compared, whether or not it was applied."""
    return _download(_latest(call, feed), "delta")


@operation(Role.VIEWER, [CSV])
def download_latest_stat(call: Call, feed: str) -> HttpResponseBase:
    """Of the last file that was compared, whether or not it was applied."""
    return _download(_latest(call, feed), "stat")


def _own(call: Call, name: str) -> str:
    if call.rights.publisher != runs.get_feed(call.location, name).publisher:
        call.rights.require_unbound()
    return name


def _run_of(call: Call, batch: int) -> StoredRun:
    if run := runs.feed_log(call.location).filter(load=call.batch_with_file(batch).load).first():
        return run
    raise NotFound("no_feed_run", f"Batch {batch} did not come from a feed.")


def _latest(call: Call, feed: str) -> StoredRun:
    if run := runs.feed_log(call.location, _own(call, feed)).filter(new__isnull=False).first():
        return run
    raise NotFound("no_feed_run", f"The feed '{feed}' has not compared a file yet.")


def _download(run: StoredRun, which: runs.Which) -> HttpResponseBase:
    name, file = runs.open_run_file(run, which)
    return download_stored(file, name, CSV)
