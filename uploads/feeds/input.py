"""The input of the kind `feed`: compares the delivered file with the baseline, and stages what differs."""

from contextlib import suppress
from dataclasses import asdict

import polars as pl
from django.db import transaction

from hub.batches.loads import cancel_load
from hub.engine.effects import Effects
from hub.engine.outcome import Outcome
from hub.engine.staging import Staging
from hub.engine.state import Run, hashed_joins
from hub.errors import Refused, WrongState, unknown
from hub.models import Batch, Load
from uploads.config.document import with_mappings
from uploads.config.feeds import Feed
from uploads.diff.comparison import DIFFERENCES, compare, count_differences, mask
from uploads.diff.disk_frames import open_shelf
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.delivery import Delivery, open_table
from uploads.feeds.delta import store_files
from uploads.feeds.details import FeedFile
from uploads.feeds.evidence import gather_evidence
from uploads.feeds.removals import guard_removals, stage_deletes
from uploads.loading.staging import StagedTable
from uploads.loading.upload import stored_file
from uploads.models import FeedRun


def stage(run: Run, staging: Staging) -> Effects:
    feed_run, feed = run.load.feed_run, _feed(run)
    entity = run.configuration.entity(feed.entity)
    _refuse_if_superseded(run, feed_run)
    baseline = Baseline(run, entity)
    baseline.catch_up()
    earlier = baseline.recent_runs()
    with open_shelf() as shelf:
        with baseline.reading(shelf) as old, open_table(run, feed, stored_file(run.load)) as assigned:
            delivery = Delivery.read(run, entity, assigned, shelf)
        if not delivery.side.rows:
            raise Refused("empty_file", "The file has no rows, and an empty file never applies. Deliver it again.")
        run.progress("comparing")
        compare(old, delivery.side, last_wins=delivery.plan.mapping.repeats == "last")
        guard_removals(run, feed, delivery, old.rows)
        counts = count_differences(old.rows, delivery.side.rows)
        staging.whole_rows[entity.name] = counts.new
        feed_run.entity, feed_run.previous = entity.name, earlier[0] if earlier else None
        _stage_rows(staging, delivery, feed_run)
        store_files(run, feed, delivery, earlier, counts, shelf)
        stage_deletes(staging, baseline, delivery)
    return Effects(extras={"feed": asdict(counts)})


def applied(run: Run) -> None:
    Baseline(run, run.configuration.entity(_feed(run).entity)).move()


def ended(run: Run, outcome: Outcome) -> None:
    feed_run = run.load.feed_run
    # An approval has written these files anew.
    before = FeedRun.unscoped.get(pk=feed_run.pk)
    for was, now in ((before.delta, feed_run.delta), (before.stat, feed_run.stat)):
        if was and was != now:
            transaction.on_commit(lambda stale=was: stale.delete(save=False), robust=True)  # type: ignore[misc]
    counts = outcome.effects.extras.get("feed", {})
    kept = {name: getattr(feed_run, name) for name in ("previous", "delta", "stat", "entity", "evidence")}
    FeedRun.unscoped.filter(pk=feed_run.pk).update(batch=run.batch, **kept, **counts)
    _supersede_earlier(feed_run, run.batch)


def _feed(run: Run) -> Feed:
    feeds, name = with_mappings(run.configuration).feeds, FeedFile.of(run.load).feed
    if name not in feeds:
        raise unknown("feed", name, feeds)
    return feeds[name]


def _stage_rows(staging: Staging, delivery: Delivery, feed_run: FeedRun) -> None:
    side, spool, assigned = delivery.side, delivery.spool, delivery.assigned
    with hashed_joins():
        changed = mask(side.rows, statements.compose("changed_rows", differences=DIFFERENCES, repeats=side.repeats))
    for positions in delivery.keyless:
        changed.scatter(positions, True)
    wanted: pl.Series | None = None if feed_run.full else changed
    staged = StagedTable(staging, assigned)
    earlier_evidence = feed_run.previous and feed_run.previous.evidence
    if earlier_evidence or gather_evidence(assigned, spool.chunks(wanted)).is_needed:
        evidence = gather_evidence(assigned, spool.chunks())
        feed_run.evidence = evidence.as_json()
        for part in staged.parts:
            part.evidence.update(evidence.shown[part.entity.name])
        if earlier_evidence and feed_run.evidence not in (None, earlier_evidence):
            wanted = None  # The same text may now mean another date.
    for chunk in spool.chunks(wanted):
        staged.add(chunk)
    staged.finish()


def _refuse_if_superseded(run: Run, feed_run: FeedRun) -> None:
    """An approval or a retry joins the queue's end, and must not put older data over that of a later run."""
    later = feed_run.feed.runs.filter(pk__gt=feed_run.pk, load__batches__pk__lt=run.batch.pk)
    if overtaken_by := later.values_list("batch", flat=True).first():
        raise Refused("superseded", f"The feed has had a later file since, in batch {overtaken_by}.")


def _supersede_earlier(feed_run: FeedRun, batch: Batch) -> None:
    waiting = feed_run.feed.runs.filter(pk__lt=feed_run.pk, load__status=Load.Status.SUBMITTED)
    for earlier in waiting.filter(batch__status__in=(*Batch.APPROVABLE, Batch.Status.FAILED)):
        # Its approval may be queued already, and will then be refused in its turn.
        with suppress(WrongState):
            cancel_load(earlier.load)
            FeedFile.change(earlier.load, superseded_by=batch.pk)
            FeedRun.unscoped.filter(pk=earlier.pk).update(superseded_by=feed_run)
