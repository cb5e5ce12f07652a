"""The keyed upsert that serves every entity: the order of its steps."""

from psycopg.sql import SQL

from hub.db.statements import execute
from hub.engine import apply, check
from hub.engine.hook_calls import HookCalls
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan, make_plan
from hub.engine.state import FieldChanges, Run, hashed_joins
from hub.schema.fields import shown_name

FEW_CLEARED = 10
"""Clearing a field in this many records or fewer never holds a batch."""


@hashed_joins()
def upsert_inputs(run: Run) -> None:
    """Each entity after those that it refers to; then the deletes, the other way round."""
    tables = [run.inputs[name] for name in run.entities if name in run.inputs and run.inputs[name].copied]
    plans = [_upsert(run, table) for table in tables]
    for table, plan in reversed(list(zip(tables, plans, strict=True))):
        if "operation" in table.sent:
            _delete(run, table, plan)


def _upsert(run: Run, table: InputTable) -> Plan:
    run.progress(f"checking {table.entity.plural}")
    check.resolve_references(run, table)
    check.settle_repeats(run, table)
    check.check_renames(run, table)
    plan = _create_and_update(run, table, "plan")
    for _ in check.rounds_apart(run, table):
        check.resolve_references(run, table)
        execute(SQL("DROP TABLE {}").format(_create_and_update(run, table, "round").name))
    return plan


def _create_and_update(run: Run, table: InputTable, label: str) -> Plan:
    hooks = HookCalls(run, table.entity, ("create", "update", "move"))
    plan = make_plan(run, table, label)
    is_edited = hooks.before(plan, table)
    if hooks.rejected or is_edited:
        table.has_errors |= hooks.rejected
        check.drop_rejected(run, table, plan.name, table.name)
    if is_edited:
        execute(SQL("DROP TABLE {}").format(plan.name))
        check.resolve_references(run, table)
        plan = make_plan(run, table, label)
    if plan.rows:
        run.progress(f"applying {table.entity.plural}")
        with hooks.around(plan):
            apply.create_records(run, plan)
            _hold_if_wiped(run, table, apply.update_records(run, plan))
    return plan


def _delete(run: Run, table: InputTable, plan: Plan) -> None:
    entity = table.entity
    if not run.sql("note_absent_deletes", {"entity": entity.name}, plan=plan.name).fetchone()[0]:
        return
    run.progress(f"deleting {entity.plural}")
    table.has_errors |= apply.keep_referred(run, plan, "error", "still_referred_to") > 0
    hooks = HookCalls(run, entity, ("delete",))
    hooks.before(plan)
    table.has_errors |= hooks.rejected
    check.drop_rejected(run, table, plan.name)
    with hooks.around(plan):
        apply.delete_records(run, plan)


def _hold_if_wiped(run: Run, table: InputTable, changes: dict[str, FieldChanges]) -> None:
    if "continuous" in run.load.details:
        return  # Its batches are cut by the clock, so their shares mean nothing.
    entity = table.entity
    rows = run.whole_rows.get(entity.name, table.rows - run.counts[entity.name].repeats)
    for name, change in changes.items():
        if change.cleared > max(FEW_CLEARED, run.job.max_cleared * rows):
            run.hold(
                "too_many_cleared",
                f"This would clear the stored {shown_name(name, entity.field)} of {change.cleared:,} of {rows:,} "
                f"{entity.plural}. If that is meant, approve it; if not, fill that column or leave it out.",
            )
