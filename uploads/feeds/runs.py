"""Starts a feed's runs, from the inbox, a connection or a file that is handed over, and reads its log."""

from typing import IO, Any, Literal

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet

from hub.batches.loads import submit_load
from hub.batches.maintenance import require_open
from hub.config.document import get_configuration
from hub.errors import NotFound, Refused, unknown
from hub.models import Batch, Load, Location
from hub.records.horizon import require_file_kept
from uploads.config.document import with_mappings
from uploads.config.feeds import Feed, FileNames
from uploads.feeds.details import FeedFile
from uploads.feeds.inbox import Arrival, Inbox
from uploads.loading.upload import receive_upload, stored_file
from uploads.models import FeedRun, FeedState

QUIET_SECONDS_ON_REQUEST = 1

Which = Literal["old", "new", "delta", "stat"]


class _StillWritten(Exception):
    pass


def get_feed(location: Location, name: str) -> Feed:
    feeds = with_mappings(get_configuration(location)).feeds
    if name not in feeds:
        raise unknown("feed", name, feeds, NotFound)
    return feeds[name]


def deliver(location: Location, name: str, file: "File[Any]", *, actor: str, full: bool = False) -> Batch:
    """Store a file and queue its run. The file is compared when its batch runs."""
    feed = get_feed(location, name)
    with transaction.atomic():
        load = receive_upload(location, file, actor=actor)
        return _submit(_locked(location, name), feed, load, full)


def run_feed(location: Location, name: str, *, actor: str, full: bool = False) -> list[Batch]:
    """Queue a run for each waiting file. With `full` and no such file, the last one is loaded again.

    Earlier runs that have not ended, as after a crash, come first in the result.
    """
    feed, inbox = get_feed(location, name), Inbox(location)
    runs = Batch.objects.of(location).filter(load__feed_run__feed__name=name)
    pending = list(runs.filter(status__in=Batch.UNFINISHED).order_by("pk"))
    picked_up = pick_up(location, name, actor=actor, full=full, quiet_seconds=QUIET_SECONDS_ON_REQUEST)
    if picked_up or (pending and not full):
        return list(dict.fromkeys(pending + picked_up))
    if feed.path and not feed.connection and (unfinished := inbox.waiting(feed.path)):
        raise Refused("still_written", f"'{unfinished[0].path}' is still being written. Run the feed once it is whole.")
    if full and (last := feed_log(location, name).first()):
        stored = stored_file(last.load)
        with stored.on_disk() as path, path.open("rb") as file:
            return [*pending, deliver(location, name, File(file, stored.name), actor=actor, full=True)]
    if feed.connection:
        raise Refused("no_file", f"The connection '{feed.connection}' has no new file '{feed.path}'. Nothing was run.")
    where = f"No file matches '{feed.path}' in {inbox}." if feed.path else f"The feed '{name}' has no `path`."
    raise Refused("no_file", f"{where} Nothing was run.")


def pick_up(location: Location, name: str, *, actor: str, quiet_seconds: float, full: bool = False) -> list[Batch]:
    """Move the feed's complete files from the inbox, or fetch them, into runs. Oldest first."""
    require_open(location)
    feed, inbox = get_feed(location, name), Inbox(location)
    if feed.path is None:
        return []
    if feed.connection:
        return _fetch(location, name, feed, actor, quiet_seconds, full)
    inbox.make_folder_for(feed.path)
    batches = []
    for arrival in inbox.waiting(feed.path):
        try:
            if not inbox.is_complete(arrival, quiet_seconds):
                break
            batches += _take(location, name, feed, inbox, arrival, actor, full)
        except _StillWritten:
            break
    return batches


def _fetch(location: Location, name: str, feed: Feed, actor: str, quiet_seconds: float, full: bool) -> list[Batch]:
    """A file counts as taken in the transaction of its run, so a crash neither loses nor repeats it."""
    from uploads.feeds.fetch import fetched_files  # Late, because the network libraries are slow to import.

    state, batches = FeedState.unscoped.get_or_create(location=location, name=name)[0], []
    with fetched_files(state, feed, quiet_seconds) as files:
        for file, fetched in files:
            with transaction.atomic():
                if _locked(location, name).fetched != state.fetched:
                    break  # Another process has taken the file meanwhile.
                batches.append(_submit(state, feed, receive_upload(location, file, actor=actor), full))
                state.fetched = fetched
                state.save(update_fields=["fetched"])
    return batches


def _take(
    location: Location, name: str, feed: Feed, inbox: Inbox, arrival: Arrival, actor: str, full: bool
) -> list[Batch]:
    """The file leaves the inbox only once its run is committed.

    After a crash between the two, the run's `origin` shows that the file has been taken already.
    """
    taken = feed_log(location, name).filter(origin=arrival.signature)
    with transaction.atomic():
        state = _locked(location, name)
        if not inbox.is_unchanged(arrival):
            return []  # Another process took the file while we waited for the lock.
        if run := taken.first():
            batch = run.load.batches.latest("pk")
        else:
            with inbox.open(arrival) as file:
                load = receive_upload(location, file, actor=actor)
            if not inbox.is_unchanged(arrival):
                load.file.content.delete(save=False)
                raise _StillWritten
            batch = _submit(state, feed, load, full, arrival.signature)

    def clear_away() -> None:
        with transaction.atomic():
            _locked(location, name)
            inbox.remove(arrival)
            taken.update(origin="")

    transaction.on_commit(clear_away)
    return [batch]


def _locked(location: Location, name: str) -> FeedState:
    FeedState.unscoped.get_or_create(location=location, name=name)
    return FeedState.objects.of(location).select_for_update(no_key=True).get(name=name)


def _submit(state: FeedState, feed: Feed, load: Load, full: bool, origin: str = "") -> Batch:
    """Call this under the feed's lock, so that its runs are numbered in the order of their batches."""
    configuration = get_configuration(load.location)
    as_feed = {"kind": FeedFile.kind, "program": f"feed {state.name}", "publisher": feed.publisher.strip()}
    Load.unscoped.filter(pk=load.pk).update(**as_feed, details=FeedFile(feed=state.name).as_json())
    load.refresh_from_db()
    job = feed.job or configuration.job_for(configuration.entity(feed.entity).name)
    batch = submit_load(load, job, actor=load.actor)
    FeedRun.unscoped.create(location=load.location, feed=state, load=load, batch=batch, full=full, origin=origin)
    FeedState.unscoped.filter(pk=state.pk).update(late_since=None)
    return batch


def feed_log(location: Location, name: str | None = None) -> QuerySet[FeedRun]:
    """Newest first."""
    runs = FeedRun.objects.of(location).select_related("feed", "load__file", "batch").order_by("-pk")
    return runs if name is None else runs.filter(feed__name=name)


def open_run_file(run: FeedRun, which: Which) -> tuple[str, IO[bytes]]:
    """One of a run's four files, and the name under which the feed keeps it."""
    feed = with_mappings(get_configuration(run.location)).feeds.get(run.feed.name)
    name = getattr(feed.files if feed else FileNames(), which)
    if which in ("delta", "stat"):
        content = getattr(run, which)
    elif holder := run if which == "new" else run.previous:
        stored = stored_file(holder.load)
        name, content = name or stored.name, stored.content
    else:
        content = None
    if not content or not content.storage.exists(content.name):
        require_file_kept(((which == "old" and run.previous) or run).batch)
        raise NotFound("no_such_file", f"Run {run.pk} of the feed '{run.feed}' has no {which} file.")
    return name, content.storage.open(content.name)
