"""A run's delta and stat files."""

from tempfile import TemporaryFile
from typing import IO

import polars as pl
from django.core.files import File
from django.core.files.base import ContentFile

from hub.engine.shelf import Shelf
from hub.engine.state import Run
from hub.errors import ignoring_bad_input
from uploads.config.feeds import Feed
from uploads.diff.comparison import Counts
from uploads.diff.delta import Delta, by_id, column_ids, stat_file
from uploads.feeds.baseline import Baseline
from uploads.feeds.delivery import Delivery, open_table, plan_for
from uploads.feeds.runs import open_run_file
from uploads.loading.map_chunk import row_keys
from uploads.loading.upload import stored_file
from uploads.models import FeedRun
from uploads.readers.delimited import read_own_csv


def store_files(feed: Feed, delivery: Delivery, baseline: Baseline, counts: Counts, shelf: Shelf) -> None:
    """The values of the removed rows come from the files of the last few runs."""
    run, origins = baseline.run, delivery.own.plan.origins
    headers = dict(zip(column_ids(delivery.headers), delivery.headers, strict=True))
    delta = Delta(shelf, len(headers))
    delta.add_differing(delivery.spool, "new_row", ("new", "updated"), delivery.own.keys, headers)
    if counts.deleted:
        keys = pl.concat(baseline.keys("removed"), rechunk=True)
        for earlier_run in baseline.past.recent:
            keys = _add_removed(run, feed, earlier_run, keys, delta, headers) if len(keys) else keys
        # Where the old files have been deleted, the key is all that is known.
        origin = origins.get("key") or next(iter(origins.values()))
        delta.add(keys, "removed", keys.to_frame(list(headers)[origin.positions[0]]))
    feed_run = run.load.feed_run
    with TemporaryFile() as file:
        delta.write(file, headers)
        feed_run.delta.save(feed.files.delta, File(file), save=False)
    feed_run.stat.save(feed.files.stat, ContentFile(stat_file(counts)), save=False)


def _add_removed(
    run: Run, feed: Feed, earlier: FeedRun, sought: pl.Series, delta: Delta, headers: dict[str, str]
) -> pl.Series:
    """Add the rows with these sorted keys from an earlier file, and give the keys that it lacks."""
    entity = run.configuration.entity(feed.entity)
    lacking = pl.repeat(True, len(sought), eager=True)
    with ignoring_bad_input(), open_table(run, feed, stored_file(earlier.load)) as (assigned, _):
        for chunk in assigned.table.chunks:
            keys = row_keys(plan_for(entity, assigned, chunk.headers), chunk).fill_null("")
            at = sought.search_sorted(keys).clip(upper_bound=len(sought) - 1)
            found = (sought.gather(at) == keys) & lacking.gather(at)
            if found.any():
                found &= keys.is_first_distinct()
                delta.add(keys.filter(found), "removed", by_id(chunk.only(found), headers))
                if not lacking.scatter(at.filter(found).sort(), False).any():
                    break
    return sought.filter(lacking)


def write_delta_workbook(run: FeedRun, out: IO[bytes]) -> None:
    from uploads.writers.workbooks import write_table

    with open_run_file(run, "delta")[1] as file:
        headers, frames = read_own_csv(file)
        write_table(headers, frames, out, "Delta")
