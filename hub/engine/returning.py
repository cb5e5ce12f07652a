"""Gives a new row the deleted record that it stands for, in place of a new one.

The input names these records in a temporary table, `InputTable.returning`, with the columns `key`, `id`, `stored`
(the record as the history keeps it) and `kept` (those of its values that return where the row says nothing).
"""

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan
from hub.engine.state import Run
from hub.schema.fields import Field


def bring_back(run: Run, table: InputTable, plan: Plan) -> Effects:
    """Turn the plan's creates of these keys into restores, and write them. A rejected row is not in the plan."""
    if table.returning is None:
        return Effects()
    assignments = [
        SQL("{0} = CASE WHEN {1} IS NULL THEN {2} ELSE planned.{0} END").format(
            Identifier(str(field.column)), Identifier("incoming", field.name), _earlier_value(run, table, field)
        )
        for field in table.fields
    ]
    parts = {"plan": plan.name, "returning": table.returning, "table": Identifier(table.entity.table)}
    run.sql("plan_returns", **parts, input=table.name, assignments=commas([*assignments, SQL("operation = 'restore'")]))
    effects = apply.restore_records(run, plan)
    run.sql("note_added_attributes", {"entity": table.entity.history_name}, **parts)
    return effects


def _earlier_value(run: Run, table: InputTable, field: Field) -> Composable:
    """The value of the deleted record, as far as it still fits."""
    entity, value = table.entity, Identifier("earlier", str(field.column))
    if entity.in_order and field.name == entity.in_order[1]:
        first = Identifier("planned", str(entity.field[entity.in_order[0]].column))
        return SQL("CASE WHEN {0} >= {1} THEN {0} END").format(value, first)
    if not field.target:
        return value
    target = Identifier(run.configuration.all_entities[field.target].table)
    if not field.many:
        return SQL("(SELECT id FROM {} WHERE id = {})").format(target, value)
    fits = SQL("site_id = planned.site_id" if field.name == entity.at_same_site else "true")
    return SQL("(SELECT array_agg(id ORDER BY id) FROM {} WHERE id = ANY ({}) AND {})").format(target, value, fits)
