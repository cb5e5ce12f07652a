"""Chooses the rows of a file that are loaded, and hands them to the batch."""

from collections.abc import Sequence

import polars as pl

from hub.engine.fast_path.fingerprints import are_among
from hub.engine.staging import Staging
from hub.engine.state import hashed_joins
from uploads.diff.comparison import mask
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.delivery import Delivery, EntityRows
from uploads.feeds.evidence import gather_evidence
from uploads.loading.staging import StagedTable
from uploads.models import FeedRun


def stage_rows(staging: Staging, delivery: Delivery, baselines: Sequence[Baseline], feed_run: FeedRun) -> None:
    """A row is loaded whole, for all its entities, if it differs for one of them."""
    wanted = pl.repeat(feed_run.full, delivery.rows, eager=True)
    for baseline in sorted(baselines, key=lambda baseline: baseline.beside):
        if not wanted.all():
            wanted |= _differing(delivery, baseline)
    staged = StagedTable(staging, delivery.assigned)
    is_widened = len(baselines) > 1
    if _needs_whole_file(delivery, wanted, feed_run.previous):
        evidence = gather_evidence(delivery.assigned, delivery.spool.chunks())
        feed_run.evidence = evidence.as_json()
        for part in staged.parts:
            part.evidence.update(evidence.shown[part.entity.name])
        if feed_run.previous and (
            feed_run.evidence != feed_run.previous.evidence or _separator_changed(delivery, feed_run.previous)
        ):
            # The same text may now mean another date or number.
            is_widened = True
            for positions in evidence.ambiguous:
                wanted.scatter(positions, True)
    if is_widened:
        wanted = _with_repeats(delivery, wanted)
    for chunk in delivery.spool.chunks(None if wanted.all() else wanted):
        staged.add(chunk)
    staged.finish()
    staging.run.flush()
    for part in staged.parts:
        part.details["has_gaps"] = delivery.assigned.table.header_line is None


def _differing(delivery: Delivery, baseline: Baseline) -> pl.Series:
    """The rows whose key differs from the baseline, and those without a key."""
    rows = delivery.entities[baseline.entity.name]
    if baseline.beside:
        keys = pl.concat([pl.Series(dtype=pl.String), *baseline.keys("new", "updated")])
        differing = _rows_with(delivery, rows, keys)
    else:
        with hashed_joins():
            query = statements.compose("changed_rows", differences=baseline.differences, repeats=rows.side.repeats)
            differing = mask(delivery.rows, query)
    for positions in rows.keyless:
        differing.scatter(positions, True)
    return differing


def _rows_with(delivery: Delivery, rows: EntityRows, keys: pl.Series) -> pl.Series:
    if keys.is_empty():
        return pl.repeat(False, delivery.rows, eager=True)
    ordered = keys.unique().sort()
    return pl.concat((are_among(rows.keys(chunk), ordered) for chunk in delivery.spool.chunks()), rechunk=True)


def _with_repeats(delivery: Delivery, wanted: pl.Series) -> pl.Series:
    """Add the other rows with the same keys.

    Where the last row of a key wins, an earlier one must not be loaded alone.
    """
    count = 0
    while count < wanted.sum() < delivery.rows:
        count = int(wanted.sum())
        for rows in delivery.entities.values():
            if rows.last_wins:
                keys = pl.concat(map(rows.keys, delivery.spool.chunks(wanted))).drop_nulls()
                wanted = wanted | _rows_with(delivery, rows, keys)
    return wanted


def _needs_whole_file(delivery: Delivery, wanted: pl.Series, previous: FeedRun | None) -> bool:
    """Whether all rows must be read for their date order and decimal mark, because some cell may be ambiguous.

    It errs towards yes, as finding out for sure would take that very reading.
    """
    if previous and (previous.evidence or _separator_changed(delivery, previous)):
        return True
    evidence = gather_evidence(delivery.assigned, delivery.spool.chunks(wanted))
    if evidence.ambiguous or not (previous and evidence.shows_decimal_comma):
        return bool(evidence.ambiguous)
    # Beside decimal commas, a 1.234 that was plain in the previous file becomes ambiguous.
    settled = (choice for part in previous.batch.parts for choice in part["settled"].values())
    return not any(choice.get("decimal_mark") == "," for choice in settled)


def _separator_changed(delivery: Delivery, previous: FeedRun) -> bool:
    """In a file that is separated by `;`, the dot of 1.234 may group thousands."""
    now = delivery.assigned.table.separator == ";"
    return any(part["details"].get("dots_may_group", now) != now for part in previous.batch.parts)
