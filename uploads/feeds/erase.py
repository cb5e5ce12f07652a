"""Takes an erased record out of the feeds' baselines and deltas."""

import re
import unicodedata
from functools import partial

from django.db import transaction

from hub.models import Location
from hub.schema.entities import Entity
from uploads.models import DeliveredRow, FeedRun


def erase(location: Location, entity: Entity, keys: list[str], publisher: str | None) -> None:
    """A file that still lists the record brings it back, as a new one."""
    runs = FeedRun.objects.of(location).filter(entity=entity.name)
    if publisher and entity.keyed_by_publisher:
        runs = runs.filter(load__publisher=publisher)
    DeliveredRow.objects.of(location).filter(feed__in=runs.values("feed"), key__in=keys).delete()
    for run in runs.exclude(delta=""):
        if run.delta.storage.exists(run.delta.name) and _mentions(run, keys):
            FeedRun.unscoped.filter(pk=run.pk).update(delta="")
            transaction.on_commit(partial(run.delta.delete, save=False))


def _mentions(run: FeedRun, keys: list[str]) -> bool:
    """A delta has the file's own text, so any row that holds each word of a key counts."""
    words = [re.findall(r"\w+", _plain(key)) for key in keys]
    with run.delta.open("rb") as file:
        for line in file:
            row = _plain(line.decode())
            if any(all(word in row for word in key) for key in words):
                return True
    return False


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
