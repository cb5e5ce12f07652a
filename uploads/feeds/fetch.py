"""Fetches a feed's new files through its connection. They stay where they are."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from django.core.files import File

from hub.config.document import get_configuration
from hub.errors import Refused
from uploads.config.document import with_mappings
from uploads.config.feeds import Feed
from uploads.connections.opening import open_folder
from uploads.models import FeedState

MOST_FILES = 100

Fetched = tuple["File[Any]", dict[str, dict[str, str]]]
"""A whole file, and the value that `FeedState.fetched` has once it is taken."""


@contextmanager
def fetched_files(state: FeedState, feed: Feed, quiet_seconds: float) -> Iterator[list[Fetched]]:
    """Download the feed's new files. A fault is noted on the feed, and is raised only if no file was fetched before it.

    All are downloaded before any is submitted, since a submission holds locks that other batches need.
    """
    assert feed.connection and feed.path
    url = with_mappings(get_configuration(state.location)).connection(feed.connection).url
    row, size = FeedState.unscoped.filter(pk=state.pk), 0
    whole: list[Fetched] = []
    with ExitStack() as files:
        try:
            with open_folder(state.location, feed.connection) as folder:
                for download in folder.new_files(feed.path, state.fetched.get(url, {}), quiet_seconds):
                    if size > settings.ASSAY_MAX_UPLOAD_BYTES or len(whole) == MOST_FILES:
                        raise Refused("more_files", "Further files wait for the next fetch.")
                    file = files.enter_context(tempfile.TemporaryFile())
                    file.writelines(download.blocks)
                    size += file.tell()
                    file.seek(0)
                    name = PurePosixPath(download.path.partition("?")[0]).name
                    whole.append((File(file, name), {url: download.versions}))
            row.update(error="")
        except Refused as refusal:
            row.update(error=refusal.message)
            if not whole:
                raise
        yield whole
