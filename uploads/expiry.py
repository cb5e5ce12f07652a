"""The expiry of what comes with files: uploads, the files of feeds, and those of loads that were left.

History is here too, because webhooks and exports may still need it.
"""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from hub.config.document import get_configuration
from hub.models import Batch, Load, Location
from hub.upkeep.expiry import Expiry, applied_before, give_up, left_before, remove_history, remove_preview
from uploads.config.document import with_mappings
from uploads.erase import delete_files
from uploads.feeds.details import FeedFile
from uploads.feeds.past import Past
from uploads.loading.upload import Upload
from uploads.models import Delivery, ExportState, FeedRun, FeedState, StoredFile


def never_submitted(location: Location, before: datetime) -> QuerySet[Load]:
    """Files that were dropped on the upload page, and never previewed."""
    dropped = Load.objects.of(location).filter(kind=Upload.kind, batches=None, created_at__lt=before)
    return dropped.filter(file__content__gt="")


def remove_unapplied(load: Load) -> None:
    if give_up(load):
        _remove_files(load)


def _remove_left(batch: Batch) -> None:
    remove_unapplied(batch.load)
    remove_preview(batch)


def _old_uploads(location: Location, time: datetime) -> QuerySet[Batch]:
    return applied_before(location, time).filter(load__kind=Upload.kind)


def _old_deliveries(location: Location, time: datetime) -> QuerySet[Batch]:
    """A feed needs the file that its baseline stands for, to show removed rows, and its last one, for a full run."""
    needed = []
    for feed in FeedState.objects.of(location):
        if last := feed.runs.exclude(entity="").order_by("pk").last():
            needed += [run.load_id for run in (last, Past(feed, last.entity).previous) if run]
    return applied_before(location, time).filter(load__kind=FeedFile.kind).exclude(load__in=needed)


def _old_history(location: Location, time: datetime) -> QuerySet[Batch]:
    """In each queue, up to the first batch whose changes a webhook or an export has still to send."""
    unsent = Delivery.objects.of(location).filter(ended_at=None, type="records.changed")
    old = applied_before(location, time).exclude(
        Exists(unsent.filter(batch__queue=OuterRef("queue"), batch__lte=OuterRef("pk")))
    )
    configuration = with_mappings(get_configuration(location))
    for state in ExportState.objects.of(location).exclude(up_to=None):
        if (export := configuration.exports.get(state.name)) and export.changes:
            queue = configuration.queue_of[configuration.entity(export.entity).name]
            old = old.exclude(queue__name=queue, pk__gt=state.up_to)
    return old


def _remove_files(load: Load) -> None:
    delete_files(StoredFile.unscoped.filter(load=load))
    for run in FeedRun.unscoped.filter(load=load).exclude(delta=""):
        run.delta.delete(save=False)
        FeedRun.unscoped.filter(pk=run.pk).update(delta="")


FILES = Expiry(Batch.Part.FILES, _old_uploads, lambda batch: _remove_files(batch.load))
FEED_FILES = Expiry(Batch.Part.FEED_FILES, _old_deliveries, lambda batch: _remove_files(batch.load))
PREVIEWS = Expiry(Batch.Part.PREVIEWS, left_before, _remove_left)
HISTORY = Expiry(Batch.Part.HISTORY, _old_history, remove_history)
