"""Makes sure that no reference points at a deleted record."""

from collections.abc import Callable

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas, execute
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.input_table import PROBED_ROWS
from hub.engine.plan import Plan
from hub.engine.state import Run, statements
from hub.records.read import owned
from hub.records.references import golden_referrers, ids_of, target_table, with_ids
from hub.schema.entities import Entity, referring_to
from hub.schema.fields import Field

Leaving = Callable[[Entity], Composable | None]
"""For an entity whose deletes come later in the batch: a SELECT of the `id` of each record that is to go."""

REPOINTED = Identifier("batch_repointed")


def keep_referred(
    run: Run,
    plan: Plan,
    leaving: Leaving,
    level: str,
    code: str,
    lists_too: bool = False,
    unless: Callable[[Entity, Field], Composable] = lambda referrer, field: SQL("false"),
) -> int:
    """Take out of the plan the deletes of records that others still need, with a message for each.

    `unless` gives a condition on `referrer` for the references that do not count.
    """
    entity, kept = plan.entity, 0
    blocking = [(referrer, field) for referrer, field in _referring(run, entity) if lists_too or not field.many]
    own = [field for referrer, field in blocking if referrer.name == entity.name]

    def keep(referrer: Entity, target: Composable, among: Composable, table: Composable | None = None) -> int:
        given = {"entity": entity.name, "level": level, "code": code, "one": referrer.name, "many": referrer.plural}
        parts = {"plan": plan.name, "table": table or Identifier(referrer.table), "target": target, "among": among}
        return int(run.sql("keep_referred", given, **parts).rowcount)

    for referrer, field in blocking:
        if field in own:
            continue
        among = _staying(run, plan, leaving, referrer, field)
        target: Composable = SQL("unnest({})").format(ids_of(field, "referrer"))
        if field.column and not field.many:
            target = Identifier("referrer", field.column)
            if plan.rows <= PROBED_ROWS:
                among = SQL("{} = ANY (ARRAY({}))").format(target, _deleted(plan))
        kept += keep(referrer, target, SQL("{} AND ({}) IS NOT TRUE").format(among, unless(referrer, field)))
    for domain, goldens in golden_referrers(run.location, entity, run.configuration.all_entities.values()):
        table = SQL("(SELECT golden.key, planned.id FROM ({}) AS golden JOIN {} AS planned ON sent_key = target_key)")
        kept += keep(domain, SQL("referrer.id"), SQL("true"), table.format(goldens, plan.name))
    if own:
        # A subtree can go as a whole. A record that stays keeps all those above it.
        parents = SQL("unnest({})").format(SQL(" || ").join(ids_of(field, "referrer") for field in own))
        parts = {"table": Identifier(entity.table), "parents": parents, "deleted": _deleted(plan)}
        gone = SQL(" AND ").join(unless(entity, field) for field in own)
        among = SQL("{} AND ({}) IS NOT TRUE").format(owned(run.location, entity, "referrer"), gone)
        run.sql("find_staying_children", owned=among, **parts)
        kept += keep(entity, parents, SQL("referrer.id = ANY (ARRAY(TABLE batch_staying))"))
        execute("DROP TABLE batch_staying")
    return kept


def release(run: Run, plan: Plan, leaving: Leaving) -> Effects:
    """Take the records that are about to be deleted off every list."""
    effects = Effects()
    gone = SQL("SELECT id AS old, NULL::bigint AS new FROM ({}) AS deleted").format(_deleted(plan))
    for referrer, field in _referring(run, plan.entity):
        if field.many:
            count, removed = _repoint(run, referrer, field, gone, _staying(run, plan, leaving, referrer, field))
            effects += removed
            if count:
                noun = referrer.name if count == 1 else referrer.plural
                message = f"Deleted {plan.entity.plural} were taken off the list of {count:,} {noun}."
                run.note("info", "removed_from_lists", message, entity=referrer.name, column=field.name)
    return effects


def drop_dangling(run: Run, entity: Entity, field: Field, code: str, among: Composable | None = None) -> Effects:
    """Remove the ids of records that were expected to exist and do not, with a warning for each referrer.

    Only a reference that is written before its target can hold one. `among` is a condition on `referrer`.
    """
    among = among or owned(run.location, entity, "referrer")
    given = {"entity": entity.name, "field": field.name, "target": field.target, "code": code}
    parts = {"table": Identifier(entity.table), "targets": target_table(field), "ids": ids_of(field, "referrer")}
    effects = Effects()
    if run.sql("find_dangling", given, among=among, **parts).rowcount:
        run.sql("report_dangling", given)
        gone = SQL("SELECT DISTINCT target AS old, NULL::bigint AS new FROM batch_dangling")
        _, effects = _repoint(run, entity, field, gone, SQL("referrer.id = ANY (ARRAY(SELECT id FROM batch_dangling))"))
    execute("DROP TABLE batch_dangling")
    return effects


def _referring(run: Run, target: Entity) -> list[tuple[Entity, Field]]:
    """The references to this entity. A domain has none here, as references point at its golden records."""
    return [] if target.is_certified else referring_to(target, run.configuration.all_entities.values())


def _deleted(plan: Plan) -> Composable:
    return SQL("SELECT id FROM {} WHERE operation = 'delete'").format(plan.name)


def _staying(run: Run, plan: Plan, leaving: Leaving, referrer: Entity, field: Field) -> Composable:
    """The condition that the batch does not go on to delete the record `referrer`."""
    among = owned(run.location, referrer, "referrer")
    going = _deleted(plan) if referrer.name == plan.entity.name else leaving(referrer) if field.is_ahead else None
    if going is None:
        return among
    return SQL("{} AND NOT EXISTS (SELECT FROM ({}) AS going WHERE going.id = referrer.id)").format(among, going)


def _repoint(run: Run, referrer: Entity, field: Field, moves: Composable, among: Composable) -> tuple[int, Effects]:
    """Gives the number of records that changed."""
    table = Identifier(referrer.table)
    changed = statements.compose("repointed", table=table, ids=ids_of(field, "referrer"), moves=moves, among=among)
    count = execute(SQL("CREATE TEMP TABLE {} ON COMMIT DROP AS {}").format(REPOINTED, changed)).rowcount
    effects = set_ids(run, referrer, field, REPOINTED) if count else Effects()
    execute(SQL("DROP TABLE {}").format(REPOINTED))
    return count, effects


def set_ids(run: Run, referrer: Entity, field: Field, changes: Identifier) -> Effects:
    """Write a reference. `changes` is a table of each record's `id`, with the `ids` that it is to refer to."""
    ids = SQL("changed.ids")
    if field.column:
        value = ids if field.many else SQL("changed.ids[1]")
        rows = SQL("SELECT id, {} AS {} FROM {} AS changed").format(value, Identifier(field.column), changes)
        return apply.update_fields(run, referrer, rows, [field])[1]
    stored = SQL("(SELECT attributes FROM {} WHERE id = changed.id)").format(Identifier(referrer.table))
    columns = commas([SQL("id, NULL AS publisher, NULL::bigint AS fingerprint"), with_ids(field, stored, ids)])
    rows = SQL("SELECT {} AS attributes FROM {} AS changed").format(columns, changes)
    return apply.update_attributes(run, referrer, rows)
