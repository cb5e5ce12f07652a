"""Takes an erased record out of the feeds' baselines and deltas."""

from contextlib import suppress
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction

from hub.config.document import Configuration, get_configuration
from hub.models import Batch
from hub.records.erasure import Erasure
from uploads.loading.find_keys import holds_key, readings_used
from uploads.models import DeliveredRow, FeedRun, FeedState
from uploads.models.feeds import folder_of
from uploads.readers import Chunk
from uploads.readers.delimited import read_own_csv


def erase(erasure: Erasure) -> set[int]:
    """Gives the loads whose deltas it deletes."""
    location, entity = erasure.location, erasure.entity
    configuration = get_configuration(location)
    runs = FeedRun.objects.of(location).filter(load__batches__counts__has_key=entity.name).distinct()
    if erasure.publisher:
        runs = runs.filter(load__publisher=erasure.publisher)
    delivered = DeliveredRow.objects.of(location).filter(key__in=erasure.keys)
    delivered.filter(feed__in=runs.filter(entity=entity.name).values("feed"), beside="").delete()
    delivered.filter(feed__in=runs.values("feed"), beside=entity.name).delete()
    holding = [run for run in runs.exclude(delta="") if _delta_holds(run, erasure, configuration)]
    for run in holding:
        FeedRun.unscoped.filter(pk=run.pk).update(delta="")
        transaction.on_commit(partial(run.delta.delete, save=False))
    for feed in FeedState.objects.of(location):
        _delete_stray_files(feed, configuration.queue_of[entity.name])
    return {run.load_id for run in holding}


def _delta_holds(run: FeedRun, erasure: Erasure, configuration: Configuration) -> bool:
    if not run.delta.storage.exists(run.delta.name):
        return False
    # A delta also lists removed rows, which may come from an earlier file than the run's own.
    keys = erasure.keys_in((run.previous or run).batch.pk)
    readings = readings_used(run.load, configuration)
    with run.delta.open("rb") as file:
        headers, frames = read_own_csv(file)
        return any(holds_key(Chunk(cells, headers), readings, erasure.entity.name, keys) for cells in frames)


def _delete_stray_files(feed: FeedState, locked_queue: str) -> None:
    """A batch that was cancelled or broke off has stored its delta, but no run refers to that file."""
    # A batch of another queue may be running, and will refer to its files when it ends.
    running = Batch.unscoped.filter(load__feed_run__feed=feed, status__in=Batch.UNFINISHED)
    if running.exclude(queue__name=locked_queue).exists():
        return
    kept = {name.rpartition("/")[0] for names in feed.runs.values_list("delta", "stat") for name in names}
    with suppress(FileNotFoundError):
        folders = {f"{folder_of(feed)}/{name}" for name in default_storage.listdir(folder_of(feed))[0]}
        for folder in folders - kept:
            for name in default_storage.listdir(folder)[1]:
                default_storage.delete(f"{folder}/{name}")
