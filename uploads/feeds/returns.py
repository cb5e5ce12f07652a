"""A key that a feed removed and delivers again gets its record back: its id, its other values, and its place in lists.

`hub.engine.returning` restores the record. This module finds the keys, and mends the lists.
"""

from psycopg.sql import SQL, Composable, Identifier

from hub.conversion.input import convert_restored
from hub.db.statements import execute
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.state import hashed_joins
from hub.records.read import owned
from hub.schema.entities import Entity, referring_to
from hub.schema.fields import Field
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.dropped_values import wrote_it
from uploads.feeds.past import Past
from uploads.models import FeedState


def returning_table(baseline: Baseline) -> Identifier:
    return Identifier(f"feed_returning_{baseline.label}")


def find_returning(baseline: Baseline) -> bool:
    """Fill the table of the new keys whose records the feed has deleted. Gives whether there are any."""
    entity, may_return, deletes_for_all = baseline.entity, SQL("true"), False
    if entity.is_certified:
        domain, code = baseline.run.configuration.domains[entity.name], baseline.run.load.publisher
        deletes_for_all = code in domain.publishers and domain.publishers[code].deletes
    parts = {
        "returning": returning_table(baseline),
        "may_return": statements.compose("may_return_to_golden") if entity.is_certified else may_return,
    }
    return bool(
        baseline.sql("find_returning", parts, deletes_for_all=deletes_for_all, **baseline.past.writers).rowcount
    )


def leave_out_dropped(baseline: Baseline, items: list[str]) -> None:
    """A record returns without the values that the feed itself had written and no longer sends."""
    parts = {"returning": returning_table(baseline), "wrote_it": wrote_it(SQL("dropped.item"))}
    baseline.sql("leave_out_dropped", parts, items=items, **baseline.past.writers)


@hashed_joins()
def finish_returns(baseline: Baseline) -> Effects:
    """Put the restored records back on the lists that their delete took them off."""
    run, entity, effects = baseline.run, baseline.entity, Effects()
    if entity.is_certified or not run.batch.changes.filter(entity=entity.name, operation="restore").exists():
        return effects
    # Their other values may be older than a declaration.
    convert_restored(run, run.batch, Effects(written={entity.name}))
    for referrer, field in referring_to(entity, run.configuration.all_entities.values()):
        if field.many:
            effects += _relist(baseline, referrer, field)
    return effects


def _relist(baseline: Baseline, referrer: Entity, field: Field) -> Effects:
    run = baseline.run
    fits: Composable = SQL("true")
    if field.name == referrer.at_same_site:
        fits = SQL("record.site_id = referrer.site_id")  # An event lists only the sources of its own site.
    parts = {
        "returning": returning_table(baseline),
        "table": Identifier(referrer.table),
        "column": Identifier(str(field.column)),
        "owned": owned(run.location, referrer, "referrer"),
        "fits": fits,
    }
    feeds, besides = _feeds_sending(baseline, referrer, field)
    baseline.sql("relisted", parts, referrer=referrer.name, item=field.column, feeds=feeds, besides=besides)
    count, effects = apply.update_fields(run, referrer, SQL("TABLE feed_relisted"), [field])
    execute("DROP TABLE feed_relisted")
    if count:
        noun = referrer.name if count == 1 else referrer.plural
        message = f"Returning {baseline.entity.plural} were put back on the list of {count:,} {noun}."
        run.note("info", "returned_to_lists", message, entity=referrer.name, column=field.name)
    return effects


def _feeds_sending(baseline: Baseline, referrer: Entity, field: Field) -> tuple[list[int], list[str]]:
    """The baselines of the feeds that deliver this list themselves, as their feeds and their `beside`."""
    feeds, besides = [], []
    for feed in FeedState.objects.of(baseline.run.location):
        entity_name = feed.runs.exclude(entity="").order_by("pk").values_list("entity", flat=True).last()
        if entity_name and field.column in Past(feed, entity_name).items_sent(referrer):
            feeds.append(feed.pk)
            besides.append("" if entity_name == referrer.name else referrer.name)
    return feeds, besides
