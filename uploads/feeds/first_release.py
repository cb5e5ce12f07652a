"""Assay 0.1 stored neither how a file ended, nor a baseline of the entities beside the feed's own.

The first run after the upgrade works both out from the previous file, so that it too loads only the differences.
"""

from psycopg.sql import SQL

from hub.db.statements import execute
from hub.engine.shelf import Shelf
from hub.errors import ignoring_bad_input
from uploads.config.feeds import Feed
from uploads.diff.comparison import Side
from uploads.feeds.baseline import Baseline
from uploads.feeds.cut_files import ending_of, tail_of
from uploads.feeds.delivery import Delivery, open_table
from uploads.loading.find_keys import readings_used
from uploads.loading.upload import stored_file
from uploads.models import FeedRun


def read_run_of_first_release(feed: Feed, baselines: list[Baseline], previous: FeedRun, shelf: Shelf) -> None:
    """If its file is gone, the other entities are simply loaded again."""
    own = baselines[-1]
    with ignoring_bad_input(), open_table(own.run, feed, stored_file(previous.load)) as (assigned, path):
        delivery = Delivery(own.run, own.entity, assigned, shelf, "earlier")
        previous.ending = ending_of(delivery, tail_of(path))
    if previous.ending is None:
        return
    used = {entity.name: mapping for entity, mapping in readings_used(previous.load, own.run.configuration)}
    for baseline in baselines[:-1]:
        rows = delivery.entities.get(baseline.beside)
        if rows and rows.plan.mapping == used.get(baseline.beside) and not baseline.rows.exists():
            baseline.compare(Side(f"none_{baseline.label}", shelf), rows.side, rows.last_wins)
            baseline.sql("begin_baseline", previous=previous.batch_id)
            execute(SQL("DROP TABLE {}").format(baseline.differences))
