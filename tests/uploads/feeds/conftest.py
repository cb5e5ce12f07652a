import os

import pytest
from django.conf import settings
from django.core.files.base import ContentFile

from hub.batches.report import report
from hub.queues.queue import work_until
from tests.uploads.feeds.helpers import FEED
from uploads.feeds.runs import deliver


@pytest.fixture
def feed(location, configure):
    """Delivers a file to the feed `estate`, of sites by `id`, and gives the report."""
    configure(FEED)

    def run(content, name="estate", file_name="sites.csv", **options):
        file = ContentFile(content.encode() if isinstance(content, str) else content, file_name)
        return report(work_until(deliver(location, name, file, actor="test", **options)))

    return run


@pytest.fixture
def drop(location):
    """Puts a file into the inbox, as if it had come that many seconds after 1970."""

    def put(name, content, came=0):
        path = settings.ASSAY_HOME / "inbox" / str(location) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        os.utime(path, (came, came))
        return path

    return put
