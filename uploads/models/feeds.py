"""Feeds: when each is due, its runs, and the rows that it has delivered."""

import secrets

from django.db import models
from django.db.models.functions import Now

from hub.models import Batch, Load
from hub.models.locations import Scoped, bookkeeping_key
from uploads.models.claims import Claimable

COUNTS = ("old", "new", "added", "updated", "deleted")


class FeedState(Claimable):
    """Whoever holds this row's lock picks up the feed's files. It stays when the feed leaves the configuration."""

    name = models.TextField()
    schedule = models.TextField(db_default="", help_text="The cron schedule and time zone that `due_at` follows.")
    due_at = models.DateTimeField(null=True)
    look_at = models.DateTimeField(null=True, db_index=True, help_text="When to look into the inbox next.")
    served_at = models.DateTimeField(db_default=Now(), help_text="A run after this counts for the next due time.")
    late_since = models.DateTimeField(null=True, help_text="When a file was due that has not come.")
    fetched = models.JSONField(
        default=dict, db_default={}, help_text="By url and path, the versions that it has taken."
    )
    error = models.TextField(db_default="", help_text="Why its last fetch failed.")

    class Meta:
        verbose_name = "feed"
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="feed_name")]

    def __str__(self) -> str:
        return self.name


def folder_of(feed: FeedState) -> str:
    return f"feeds/{feed.location_id}/{feed.name}"


def stored_name(run: "FeedRun", name: str) -> str:
    return f"{folder_of(run.feed)}/{run.pk}-{secrets.token_hex(4)}/{name}"


class FeedRun(Scoped):
    """One delivery. Its file is `load.file`, and its outcome that of the load's last batch."""

    feed = models.ForeignKey(FeedState, models.PROTECT, related_name="runs")
    load = models.OneToOneField(Load, models.CASCADE, related_name="feed_run")
    full = models.BooleanField(db_default=False, help_text="It loads every row again.")
    origin = models.TextField(db_default="", help_text="Its file in the inbox, until that has been removed there.")
    created_at = models.DateTimeField(db_default=Now())

    # Written by each batch of the load, as it ends.
    batch = bookkeeping_key(Batch, null=True, related_name="+")
    previous = bookkeeping_key("self", null=True, related_name="+", help_text="The run whose file was the old one.")
    old = models.BigIntegerField(null=True)
    new = models.BigIntegerField(null=True)
    added = models.BigIntegerField(null=True)
    updated = models.BigIntegerField(null=True)
    deleted = models.BigIntegerField(null=True)
    delta = models.FileField(upload_to=stored_name, max_length=300)
    stat = models.FileField(upload_to=stored_name, max_length=300)
    entity = models.TextField(db_default="")
    evidence = models.JSONField(null=True, help_text="How the whole file writes dates and numbers, if that mattered.")
    ending = models.JSONField(null=True, help_text="How its file ended, to tell whether the next one was cut off.")
    superseded_by = bookkeeping_key("self", null=True, related_name="+")

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def counts(self) -> dict[str, int] | None:
        """None until its file has been compared."""
        return None if self.new is None else {name: getattr(self, name) for name in COUNTS}

    @property
    def no_change(self) -> bool:
        return (self.added, self.updated, self.deleted) == (0, 0, 0)


class DeliveredRow(Scoped):
    """The baseline: a 128-bit fingerprint of each row as it was last applied. The one before is kept for an undo.

    NULL means that the feed does not deliver the key, or no longer. 0 matches no row, so that row is loaded again.
    """

    pk = models.CompositePrimaryKey("feed_id", "beside", "key")
    feed = bookkeeping_key(FeedState, related_name="+")
    batch = bookkeeping_key(Batch, related_name="+", help_text="The last that changed this row.")
    high = models.BigIntegerField(null=True)
    low = models.BigIntegerField(null=True)
    previous_high = models.BigIntegerField(null=True)
    previous_low = models.BigIntegerField(null=True)
    key = models.TextField(db_collation="C")
    beside = models.TextField(
        db_collation="C", db_default="", help_text="Empty for the feed's own entity, else another that its rows hold."
    )
