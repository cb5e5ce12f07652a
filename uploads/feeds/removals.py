"""Decides which of the rows that a file lacks are deleted, and whether a steward must see them first."""

import polars as pl
from psycopg.sql import SQL

from hub.db.statements import execute
from hub.engine.staging import Staging
from hub.engine.state import Run, hashed_joins
from uploads.config.feeds import Feed
from uploads.diff.comparison import DIFFERENCES, fetch
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.delivery import BROKEN, Delivery

FEW_REMOVED = 3
"""So many removals pass whatever their share, unless they are all the rows."""

REMOVED_KEYS = SQL("SELECT key FROM {} WHERE status = 'removed' ORDER BY key").format(DIFFERENCES)


def guard_removals(run: Run, feed: Feed, delivery: Delivery, old: int) -> None:
    """A row that is present but invalid is never taken for removed."""
    if delivery.keyless:
        with hashed_joins():
            statements.run("keep_unkeyed", differences=DIFFERENCES, side=delivery.side.table)
    counted = statements.run("count_removals", {"broken": BROKEN}, differences=DIFFERENCES)
    removed, misplaced_keys = counted.fetchone()
    doubtful, plural = misplaced_keys + delivery.unplaced, delivery.entity.plural
    surely_gone = removed - doubtful
    if surely_gone > feed.max_removed * old and (surely_gone > FEW_REMOVED or surely_gone == old):
        run.hold(
            "too_many_removed",
            f"The file lacks {removed:,} of the feed's {old:,} {plural}, which would be deleted. If that is meant, "
            "approve it; if not, deliver the whole file.",
        )
    elif removed and doubtful:
        execute(SQL("DELETE FROM {} WHERE status = 'removed'").format(DIFFERENCES))
        message = (
            f"{removed:,} of the feed's {plural} were not found, but are kept: the file has damaged rows, which may "
            "be those. They are deleted once a file without such rows lacks them."
        )
        run.note("warning", "removals_withheld", message, entity=delivery.entity.name)


def stage_deletes(staging: Staging, baseline: Baseline, delivery: Delivery) -> None:
    run = staging.run
    if disowned := baseline.disown():
        message = f"{disowned:,} removed rows delete nothing: another feed or sender now has their keys."
        run.note("info", "not_delivered", message, entity=delivery.entity.name)
    part = None
    for keys in fetch(REMOVED_KEYS):
        part = part or staging.open_part(delivery.entity.name, repeats=delivery.plan.mapping.repeats)
        part.add(keys.to_frame("key").select(pl.lit(None, pl.Int64).alias("line"), "key", operation=pl.lit("delete")))
        run.flush()
