"""The input of the kind `feed`: compares the delivered file with the baseline, and stages what differs.

The aim of every step here: with no other writer, the feed's records equal an upload of its last file into an empty
location, whatever files came before.
"""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict
from typing import cast

from django.db import transaction

from hub.batches.loads import cancel_load
from hub.engine.effects import Effects
from hub.engine.outcome import Outcome
from hub.engine.shelf import Shelf
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused, WrongState, unknown
from hub.models import Batch, Load
from uploads.config.document import with_mappings
from uploads.config.feeds import Feed
from uploads.diff.comparison import count_differences
from uploads.feeds.baseline import Baseline
from uploads.feeds.changed_rows import stage_rows
from uploads.feeds.cut_files import Ending, ending_of, hold_if_cut, tail_of
from uploads.feeds.delivery import Delivery, open_table
from uploads.feeds.delta import store_files
from uploads.feeds.details import FeedFile
from uploads.feeds.dropped_values import clear_dropped, dropped_items
from uploads.feeds.first_release import read_run_of_first_release
from uploads.feeds.past import Past
from uploads.feeds.removals import count_doubtful, guard_removals, stage_deletes
from uploads.feeds.rereading import outdate_reread_rows
from uploads.feeds.returns import find_returning, finish_returns, leave_out_dropped, returning_table
from uploads.loading.upload import stored_file
from uploads.models import DeliveredRow, FeedRun


def stage(run: Run, staging: Staging) -> Effects:
    feed_run, feed = run.load.feed_run, _feed(run)
    entity = run.configuration.entity(feed.entity)
    _refuse_if_superseded(run, feed_run)
    past = Past(feed_run.feed, entity.name)
    with closing(Shelf()) as shelf:
        delivery, baselines, old_rows = _compare(run, feed, past, shelf)
        own = baselines[-1]
        counts = count_differences(old_rows, delivery.rows)
        for baseline in baselines:
            staging.whole_rows[baseline.entity.name] = delivery.entities[baseline.entity.name].side.rows
            if find_returning(baseline):
                staging.returning[baseline.entity.name] = returning_table(baseline)
        feed_run.entity, feed_run.previous = entity.name, past.previous
        stage_rows(staging, delivery, baselines, feed_run)
        store_files(feed, delivery, own, counts, shelf)
        for baseline in baselines:
            stage_deletes(staging, baseline, delivery.entities[baseline.entity.name])
    return Effects(extras={"feed": asdict(counts)})


def _compare(run: Run, feed: Feed, past: Past, shelf: Shelf) -> tuple[Delivery, list[Baseline], int]:
    """Read the file, and find what differs for each entity. Also gives how many rows the feed had before."""
    stored = stored_file(run.load)
    with open_table(run, feed, stored) as (assigned, path):
        baselines = _baselines(run, past, [entity.name for entity, _ in assigned.readings])
        own = baselines[-1]
        _prepare(feed, baselines, shelf)
        with own.reading(shelf) as old:
            delivery, tail = Delivery(run, own.entity, assigned, shelf), tail_of(path)
    if not delivery.rows:
        raise Refused("empty_file", "The file has no rows, and an empty file never applies. Deliver it again.")
    run.progress("comparing")
    old_rows = {}
    for baseline in baselines:
        rows = delivery.entities[baseline.entity.name]
        side = baseline.read(shelf) if baseline.beside else old
        baseline.compare(side, rows.side, rows.last_wins)
        old_rows[baseline] = side.rows

    # The sites in a list of meters come and go with their meters, whose removals are guarded already.
    referred = {
        field.target
        for rows in delivery.entities.values()
        for field in rows.plan.entity.references
        if field.target != rows.plan.entity.name
    }
    guarded = [baseline for baseline in baselines if baseline is own or baseline.entity.name not in referred]
    run.load.feed_run.ending = ending_of(delivery, tail)
    if past.previous:
        hold_if_cut(delivery, tail, guarded, past.previous)
    doubtful = count_doubtful(own, delivery)
    for baseline in baselines:
        limited = old_rows[baseline] if baseline in guarded else None
        guard_removals(feed, baseline, delivery.entities[baseline.entity.name], doubtful, limited)
    return delivery, baselines, old.rows


def _prepare(feed: Feed, baselines: list[Baseline], shelf: Shelf) -> None:
    """Bring the baselines up to date with what has happened since the feed's last run."""
    own, previous = baselines[-1], baselines[-1].past.previous
    DeliveredRow.objects.of(own.run.location).filter(feed=own.past.feed, beside__gt="").exclude(
        beside__in=[baseline.beside for baseline in baselines]
    ).delete()
    for baseline in baselines:
        baseline.catch_up()
    if previous and previous.ending is None:
        read_run_of_first_release(feed, baselines, previous, shelf)
    for baseline in baselines:
        outdate_reread_rows(baseline)


def staged(run: Run, staging: Staging) -> None:
    parts = {part.entity.name: part for part in staging.parts if "mapping" in part.details}
    for baseline in _baselines(run, _past(run), parts):
        name = baseline.entity.name
        if staging.tables[name].copied and (items := dropped_items(baseline, parts[name])):
            clear_dropped(baseline, parts[name], items)
            if name in staging.returning:
                leave_out_dropped(baseline, items)


def applied(run: Run) -> Effects:
    baselines = _baselines(run, _past(run), cast(Ending, run.load.feed_run.ending)["keys"])
    for baseline in baselines:
        baseline.move()
    return sum(map(finish_returns, baselines), Effects())


def _past(run: Run) -> Past:
    return Past(run.load.feed_run.feed, run.load.feed_run.entity)


def _baselines(run: Run, past: Past, entity_names: Iterable[str]) -> list[Baseline]:
    """A baseline for each of these entities. That of the feed's own entity comes last."""
    names = sorted(entity_names, key=lambda name: name == past.entity_name)
    return [Baseline(run, past, run.configuration.entity(name), name == past.entity_name) for name in names]


def ended(run: Run, outcome: Outcome) -> None:
    feed_run = run.load.feed_run
    # An approval writes the delta and stat files anew, and those of the held batch go.
    before = FeedRun.unscoped.get(pk=feed_run.pk)
    for was, now in ((before.delta, feed_run.delta), (before.stat, feed_run.stat)):
        if was and was != now:
            transaction.on_commit(lambda stale=was: stale.delete(save=False), robust=True)  # type: ignore[misc]
    counts = outcome.effects.extras.get("feed", {})
    kept = {name: getattr(feed_run, name) for name in ("previous", "delta", "stat", "entity", "evidence", "ending")}
    FeedRun.unscoped.filter(pk=feed_run.pk).update(batch=run.batch, **kept, **counts)
    _supersede_earlier(feed_run, run.batch)


def _feed(run: Run) -> Feed:
    feeds, name = with_mappings(run.configuration).feeds, FeedFile.of(run.load).feed
    if name not in feeds:
        raise unknown("feed", name, feeds)
    return feeds[name]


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
