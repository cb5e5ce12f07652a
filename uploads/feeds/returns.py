"""A key that a feed removed and delivers again gets its record back: its id, its other values, and its place in lists.

`hub.engine.returning` restores the record. This module finds the keys, and mends the lists.
"""

from psycopg.sql import SQL, Composable, Identifier

from hub.conversion.input import convert_restored
from hub.db.statements import execute
from hub.engine import apply, referrers
from hub.engine.effects import Effects
from hub.engine.state import hashed_joins
from hub.records.read import owned
from hub.records.references import ids_in, ids_of, with_ids
from hub.schema.entities import Entity, referring_to
from hub.schema.fields import Field
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.dropped_values import wrote_it
from uploads.feeds.past import Past, history_item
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
    run, effects = baseline.run, Effects()
    # For a mastered entity, these are the records that have come back with their contributions.
    entity = run.configuration.all_entities[baseline.entity.name]
    if entity.is_certified or not run.batch.changes.filter(entity=entity.name, operation="restore").exists():
        return effects
    if not entity.is_mastered:
        # Their other values may be older than a declaration.
        convert_restored(run, run.batch, Effects(written={entity.name}))
        restored = SQL(
            "referrer.id = ANY (ARRAY(SELECT record_id FROM hub_change"
            " WHERE batch_id = {} AND entity = {} AND operation = 'restore'))"
        ).format(run.batch.pk, entity.name)
        # What they referred to may have been deleted while they were away.
        for field in entity.declared_references:
            effects += referrers.drop_dangling(run, entity, field, "unknown_reference", restored)
    for referrer, field in referring_to(entity, run.configuration.all_entities.values()):
        # Certification looks up the references of a mastered record itself.
        if field.many and not referrer.input.is_certified:
            effects += _relist(baseline, entity, referrer, field)
    return effects


def _relist(baseline: Baseline, target: Entity, referrer: Entity, field: Field) -> Effects:
    run = baseline.run
    fits: Composable = SQL("true")
    if field.name == referrer.at_same_site:
        fits = SQL("record.site_id = referrer.site_id")  # An event lists only the sources of its own site.
    earlier = SQL("change.before -> {}").format(history_item(referrer, field.name))
    earlier_ids = (
        SQL("translate(({}) #>> '{{}}', '[]', '{{}}')::bigint[]").format(earlier)
        if field.column
        else ids_in(field, earlier)
    )
    parts = {
        "targets": Identifier(target.table),
        "table": Identifier(referrer.table),
        "ids": ids_of(field, "referrer"),
        "earlier_ids": earlier_ids,
        "owned": owned(run.location, referrer, "referrer"),
        "fits": fits,
    }
    feeds, besides = _feeds_sending(baseline, referrer, field)
    count = baseline.sql("relisted", parts, referrer=referrer.name, feeds=feeds, besides=besides).rowcount
    if field.column:
        rows = SQL("SELECT id, ids AS {} FROM feed_relisted").format(Identifier(field.column))
        effects = apply.update_fields(run, referrer, rows, [field])[1]
    else:
        stored = SQL("(SELECT attributes FROM {} WHERE id = relisted.id)").format(Identifier(referrer.table))
        select = SQL(
            "SELECT id, NULL AS publisher, NULL::bigint AS fingerprint, {} AS attributes FROM feed_relisted AS relisted"
        )
        effects = apply.update_attributes(run, referrer, select.format(with_ids(field, stored, SQL("relisted.ids"))))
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
        if entity_name and history_item(referrer, field.name) in Past(feed, entity_name).items_sent(referrer):
            feeds.append(feed.pk)
            besides.append("" if entity_name == referrer.name else referrer.name)
    return feeds, besides
