"""Compares an input table with the stored records, and lists the rows that would change one.

A plan has the columns of the entity's table, holding each record as it is to be, and says which
input row asks for which operation.
"""

from dataclasses import dataclass, field
from functools import lru_cache

from psycopg.sql import SQL, Composable

from hub.config.document import Configuration
from hub.db.statements import execute, rendered
from hub.engine import check, rules
from hub.engine.comparison import Comparison
from hub.engine.input_table import InputTable, Only
from hub.engine.state import Run, statements
from hub.records.read import BOUND_LOCATION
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
    may_create: bool = True
    may_update: bool = True
    is_prepared: bool = False


@dataclass(frozen=True)
class _Shape:
    """All that the plan's statement depends on, so that batches of one shape share it."""

    configuration: Configuration = field(hash=False)
    entity: Entity
    label: str
    sent: frozenset[str]
    local_times: frozenset[str]
    only: tuple[tuple[int, Only], ...]
    is_probed: bool


def make_plan(run: Run, table: InputTable) -> Plan:
    """Plan the rows that keep every rule."""
    entity, name = table.entity, table.beside("plan")
    columns, only = (frozenset(table.sent), frozenset(table.local_times)), tuple(table.only.items())
    statement = _statement(
        _Shape(run.configuration, entity, table.label, *columns, only, check.is_probed(table, entity))
    )
    rows, creates, updates, is_any_broken = execute(statement, run.values, prepare=table.is_prepared).fetchone()
    if is_any_broken:
        check.reject(run, table, "reject_broken_rules", plan=name)
    if rows:
        check.drop_rejected(run, table, name)
        for rule in rules.in_force(entity):
            rule.check_plan(run, table, name)
    fields = [*(entity.columns[:1] if "new_key" in table.sent else ()), *table.sent_fields]
    return Plan(entity, name, rows, fields, table.first_drawn_id, bool(creates), bool(updates), table.is_prepared)


@lru_cache(512)
def _statement(shape: _Shape) -> Composable:
    table = InputTable(
        shape.entity, shape.label, sent=set(shape.sent), local_times=set(shape.local_times), only=dict(shape.only)
    )
    row = Comparison(shape.configuration, table)
    stored = check.join_stored(BOUND_LOCATION, shape.entity, "stored", SQL("incoming.key"), shape.is_probed)
    statement = statements.compose(
        "plan",
        plan=table.beside("plan"),
        input=table.name,
        joins=SQL(" ").join([stored, row.joins]),
        columns=row.columns,
        differs=row.differs,
        **rules.as_sql(row),
    )
    return rendered(statement)
