"""Compares an input table with the stored records, and lists the rows that would change one.

A plan has the columns of the entity's table, holding each record as it is to be, and says which
input row asks for which operation.
"""

from dataclasses import dataclass

from psycopg.sql import SQL, Composable

from hub.db.statements import execute
from hub.engine import check, rules
from hub.engine.comparison import Comparison
from hub.engine.input_table import InputTable
from hub.engine.state import Run, statements
from hub.schema.entities import Entity
from hub.schema.fields import Field


@dataclass
class Plan:
    entity: Entity
    name: Composable
    rows: int
    """An upper bound: rejected rows are removed after counting."""
    fields: list[Field]
    """The typed fields that may differ from what is stored."""
    first_drawn_id: int | None = None


def make_plan(run: Run, table: InputTable) -> Plan:
    """Plan the rows that keep every rule."""
    entity, name, row = table.entity, table.beside("plan"), Comparison(run, table)
    query = statements.compose(
        "plan",
        input=table.name,
        joins=SQL(" ").join([check.find_stored(run, table, entity, "stored", SQL("incoming.key")), row.joins]),
        columns=row.columns,
        differs=row.differs,
        **rules.as_sql(row),
    )
    rows = execute(SQL("CREATE TEMP TABLE {} ON COMMIT DROP AS {}").format(name, query), run.values).rowcount
    if rows:
        check.reject(run, table, "reject_broken_rules", plan=name)
        check.drop_rejected(run, table, name)
        for rule in rules.in_force(entity):
            rule.check_plan(run, table, name)
    fields = [*(entity.columns[:1] if "new_key" in table.sent else ()), *table.sent_fields]
    return Plan(entity, name, rows, fields, table.first_drawn_id)
