"""Finds the landed rows that would be rejected if each had come in a batch of its own, before they are combined.

So the result does not depend on where a poll falls between the rows of a key.
"""

from collections.abc import Mapping

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import commas, execute, planner
from hub.engine import check, referrers, rules
from hub.engine.comparison import Comparison
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan
from hub.engine.state import Run, statements
from hub.schema.entities import Entity
from hub.schema.fields import Field


def settle_deletes(run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> Effects:
    """Reject the deletes that will be refused, so that the other rows of their key apply to the stored record.

    A record that is deleted and sent again stays in place, so it is taken off other records' lists here.
    """
    if "operation" not in table.sent:
        return Effects()
    name, repeated = table.beside("deletes"), table.beside("repeated")
    stored = check.find_stored(run, table, table.entity, "stored", SQL("incoming.key"))
    parts = {"plan": name, "repeated": repeated, "identity": table.identity("incoming"), "find_stored": stored}
    plan = Plan(table.entity, name, run.sql("plan_repeated_deletes", **parts).rowcount, [])
    if not plan.rows:
        return Effects()

    def is_leaving(referrer: Entity, field: Field) -> Composable:
        """Whether the batch deletes a referrer, or points it elsewhere."""
        if referrer.name not in tables:
            return SQL("false")
        theirs = tables[referrer.name]
        sent = Comparison(run.configuration, theirs).sent(field)
        return statements.compose(
            "is_leaving",
            theirs=theirs.name,
            faults=run.faults,
            entity=Literal(referrer.name),
            sent=sent,
            plan=name,
            input=table.name,
            find_target=check.find_stored(run, theirs, table.entity, "target", sent),
        )

    if referrers.keep_referred(run, plan, lambda _: None, "error", "still_referred_to", unless=is_leaving):
        table.has_errors = True
        run.sql("leave_out_rejected", {"entity": table.entity.name}, input=table.name, repeated=repeated)
    comes_back = execute(SQL("DELETE FROM {} WHERE NOT comes_back").format(name)).rowcount < plan.rows
    return referrers.release(run, plan, lambda _: None) if comes_back else Effects()


def reject_bad_steps(run: Run, table: InputTable, may_gather: bool) -> None:
    """Lay each key's rows over its record one by one, and reject those after which it would break a rule.

    With `may_gather`, a new record may get its required fields from several rows. Those are judged once combined.
    """
    row = Comparison(run.configuration, table)
    if not any(any(rule.breaches(row)) for rule in rules.in_force(table.entity)):
        return
    steps, walked, repeated = (table.beside(purpose) for purpose in ("steps", "walked", "repeated"))
    run.sql("number_steps", steps=steps, repeated=repeated, identity=table.identity("incoming"))
    for field in table.sent_references:
        execute(SQL("CREATE INDEX ON {} USING hash (sent)").format(table.resolved(field)))
    local_times = [field for field in row.times if field.name in table.local_times]
    instant = SQL("""{}, to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')""")
    # The statement loops once for each row of a key. Without index look-ups, each loop would read a whole table.
    with planner(enable_nestloop=True, enable_hashjoin=False, enable_mergejoin=False, enable_seqscan=False):
        run.sql(
            "walk_steps",
            {"may_gather": may_gather},
            walked=walked,
            steps=steps,
            table=Identifier(table.entity.table),
            find_stored=check.find_stored(run, table, table.entity, "stored", SQL("incoming.key")),
            joins=row.joins,
            columns=row.columns,
            instants=commas(instant.format(field.name, row.typed(field)) for field in local_times),
            **rules.as_sql(row),
        )
    check.reject(run, table, "reject_broken_rules", plan=walked)
    run.sql("leave_out_rejected", {"entity": table.entity.name}, input=table.name, repeated=repeated)
    if local_times:
        # A later row may change the record's zone, and that must not move a time which came before it.
        typed = [field.name for field in local_times if field.column]
        column = SQL("{0} = coalesce(walked.instants ->> {1}, incoming.{0}),")
        assignments = SQL(" ").join(column.format(Identifier(name), name) for name in typed)
        run.sql("pin_instants", {"typed": typed}, repeated=repeated, walked=walked, assignments=assignments)
