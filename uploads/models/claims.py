"""Work with another system, which one worker does at a time."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, Now

from hub.errors import Refused, Unavailable
from hub.models.locations import Scoped

LONGEST_PAUSE_SECONDS = 600
DOWN_AFTER = timedelta(minutes=1)

_OWN_SESSION = "SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
_OTHER_SESSIONS = "SELECT backend_start FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND usename = session_user"


class Claimable(Scoped):
    """A claim ends with its worker's database session, and so also with `kill -9`.

    A row lock would keep a transaction open for as long as the other system takes, and any SQL login could take an
    advisory lock.
    """

    claimed_by = models.DateTimeField(null=True, help_text="When the database session of its worker began.")

    class Meta:
        abstract = True

    @classmethod
    @contextmanager
    def claim(cls, id: int) -> Iterator[Self | None]:
        """The row, or None if another worker has it or it is gone."""
        row = cls.unscoped.filter(pk=id)
        free = row.filter(Q(claimed_by=None) | ~Q(claimed_by__in=RawSQL(_OTHER_SESSIONS, [])))
        if not free.update(claimed_by=RawSQL(_OWN_SESSION, [])):
            yield None
            return
        try:
            yield row.select_related("location__tenant").first()
        finally:
            row.update(claimed_by=None)


class Retried(Claimable):
    """After a failure it is tried again, with pauses that double, for as long as it takes."""

    name = models.TextField()
    due_at = models.DateTimeField(null=True, help_text="When it may be tried next. None waits for a person.")
    failures = models.IntegerField(db_default=0, help_text="In a row.")
    failing_since = models.DateTimeField(null=True)
    error = models.TextField(db_default="")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def store(self, **values: object) -> None:
        """Unlike `save`, this does not mind that the configuration has just removed the row."""
        type(self).unscoped.filter(pk=self.pk).update(**values)

    @contextmanager
    def noting_failure(self, least_pause: float = 0) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise  # The hub is busy or its disk is full, which is not the other system's fault.
        except Refused as refusal:
            self._note_failure(refusal.message, max(least_pause, getattr(refusal, "retry_after", 0)))
            raise
        except Exception:
            self._note_failure("Assay met a fault of its own. See the log.", least_pause)
            raise

    def _note_failure(self, error: str, least_pause: float) -> None:
        # The random part keeps the many endpoints of one partner from all coming back at once.
        pause = min(2 ** min(self.failures, 20), LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.2)
        self.store(
            due_at=Now() + timedelta(seconds=max(pause, least_pause)),
            failures=self.failures + 1,
            failing_since=Coalesce("failing_since", Now()),
            error=error,
        )

    def note_success(self, **values: object) -> None:
        if self.failures or values:
            self.failures = 0
            self.store(failures=0, failing_since=None, error="", **values)

    @classmethod
    def down(cls) -> models.QuerySet[Self]:
        """Of all locations: those whose failure has lasted long enough to tell people."""
        return cls.unscoped.filter(failing_since__lt=Now() - DOWN_AFTER)
