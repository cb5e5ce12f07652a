"""Decides which of the rows that a file lacks are deleted, and whether a steward must see them first."""

import polars as pl
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import execute
from hub.engine.staging import Staging
from hub.records.read import owned
from hub.records.references import ids_of
from hub.schema.entities import referring_to
from uploads.config.document import with_mappings
from uploads.config.feeds import Feed
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.delivery import BROKEN, Delivery, EntityRows
from uploads.models import FeedState

FEW_REMOVED = 3
"""Up to this many removals are not held, whatever their share, unless they are all the rows."""


def count_doubtful(baseline: Baseline, delivery: Delivery) -> int:
    """The damaged rows that could be any of the missing ones. `baseline` is that of the feed's own entity."""
    return delivery.unplaced + int(baseline.sql("count_misplaced", broken=BROKEN).fetchone()[0])


def guard_removals(feed: Feed, baseline: Baseline, rows: EntityRows, doubtful: int, old: int | None) -> None:
    """Keep the records whose row may be present but invalid, and hold a run that removes too many of the `old` rows."""
    run, plural = baseline.run, baseline.entity.plural
    if rows.keyless:
        baseline.sql("keep_unkeyed", {"side": rows.side.table})
    (removed,) = execute(
        SQL("SELECT count(*) FROM {} WHERE status = 'removed'").format(baseline.differences)
    ).fetchone()
    surely_gone = removed - doubtful
    if old is not None and surely_gone > feed.max_removed * old and (surely_gone > FEW_REMOVED or surely_gone == old):
        run.hold(
            "too_many_removed",
            f"The file lacks {removed:,} of the feed's {old:,} {plural}, which would be deleted. If that is meant, "
            "approve it; if not, deliver the whole file.",
        )
    elif removed and doubtful:
        execute(SQL("DELETE FROM {} WHERE status = 'removed'").format(baseline.differences))
        message = (
            f"{removed:,} of the feed's {plural} were not found, but are kept: the file has damaged rows, which may "
            "be those. They are deleted once a file without such rows lacks them."
        )
        run.note("warning", "removals_withheld", message, entity=baseline.entity.name)


def stage_deletes(staging: Staging, baseline: Baseline, rows: EntityRows) -> None:
    run, entity = staging.run, baseline.entity
    if not execute(SQL("SELECT 1 FROM {} WHERE status = 'removed' LIMIT 1").format(baseline.differences)).rowcount:
        return
    if kept := baseline.sql("disown", others=_other_feeds(baseline)).rowcount:
        message = f"{kept:,} removed rows delete nothing: another feed or sender now has their keys."
        run.note("info", "not_delivered", message, entity=entity.name)
    if baseline.beside and (kept := _keep_shared(baseline)):
        message = f"No row names {kept:,} of the feed's {entity.plural} any more. They stay, as others have used them."
        run.note("info", "not_delivered", message, entity=entity.name)
    part = None
    for keys in baseline.keys("removed"):
        part = part or staging.open_part(entity.name, repeats=rows.plan.mapping.repeats)
        part.add(keys.to_frame("key").select(pl.lit(None, pl.Int64).alias("line"), "key", operation=pl.lit("delete")))
        run.flush()


def _other_feeds(baseline: Baseline) -> list[int]:
    """The feeds whose own rows are records of the same entity and publisher."""
    run, entity = baseline.run, baseline.entity
    configuration = with_mappings(run.configuration)
    names = [
        name
        for name, feed in configuration.feeds.items()
        if configuration.entity(feed.entity).name == entity.name and name != baseline.past.feed.name
        if not entity.keyed_by_publisher or feed.publisher == run.load.publisher
    ]
    return list(FeedState.objects.of(run.location).filter(name__in=names).values_list("pk", flat=True))


def _keep_shared(baseline: Baseline) -> int:
    """Keep the records of a further entity, such as the sites in a list of meters, if anyone else has used them."""
    run = baseline.run
    referred: list[Composable] = [SQL("SELECT NULL::bigint WHERE false")]
    if not baseline.entity.is_certified:
        for referrer, field in referring_to(baseline.entity, run.configuration.all_entities.values()):
            referred.append(
                statements.compose(
                    "referred_by_others",
                    target=SQL("unnest({})").format(ids_of(field, "referrer")),
                    table=Identifier(referrer.table),
                    owned=owned(run.location, referrer, "referrer"),
                    referrer_beside=Literal("" if referrer.name == baseline.past.entity_name else referrer.name),
                )
            )
    parts: dict[str, Composable] = {"referred": SQL(" UNION ALL ").join(referred)}
    feeds = FeedState.objects.of(run.location).filter(name__in=with_mappings(run.configuration).feeds)
    others = list(feeds.exclude(pk=baseline.past.feed.pk).values_list("pk", flat=True))
    return int(baseline.sql("keep_shared", parts, others=others, **baseline.past.writers).rowcount)
