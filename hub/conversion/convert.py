"""Writes stored text into a declared field, and sets aside what the field cannot take."""

import polars as pl
from psycopg.sql import SQL, Composable, Identifier

from hub.conversion.references import look_up_converted
from hub.conversion.rereading import Reading
from hub.db.statements import Statements, execute
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.state import Run, hashed_joins
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.schema.header_names import SET_ASIDE, is_set_aside

statements = Statements(__file__)

CONVERTED = Identifier("batch_converted")
PLAN = Identifier("batch_conversion_plan")


def convert(
    run: Run, entity: Entity, field: Field, holders: list[str], among: Composable, earlier_kind: str | None = None
) -> Effects:
    """Convert these stored attributes of the records that `among` selects."""
    run.progress(f"converting {entity.plural}")
    effects = Effects()
    for holder in holders:
        statements.run("begin", converted=CONVERTED)
        for values in Reading(run, entity, field, holder, earlier_kind).values(among):
            is_rewritten = holder != field.name or field in entity.references
            run.copier.copy(CONVERTED, values.filter(pl.col("value").ne_missing(pl.col("text")) | is_rewritten))
            run.flush()
        if field in entity.references:
            look_up_converted(run, entity, field, CONVERTED)
        effects += _write(run, entity, field, holder)
        execute(SQL("DROP TABLE {}, {}").format(CONVERTED, PLAN))
    return effects


@hashed_joins()
def _write(run: Run, entity: Entity, field: Field, holder: str) -> Effects:
    given = {
        "entity": entity.name,
        "field": field.name,
        "holder": holder,
        "set_aside": SET_ASIDE,
        "is_set_aside": is_set_aside(holder, field),
        "is_reference": field in entity.references,
        "is_instant": field.kind == "datetime" and not (field.many or entity.is_certified),
    }
    publisher = SQL("stored.publisher" if entity.keyed_by_publisher else "NULL::text")
    statements.run("plan", given, plan=PLAN, converted=CONVERTED, table=Identifier(entity.table), publisher=publisher)
    statements.run("report", given, plan=PLAN, faults=run.faults)
    effects = apply.update_attributes(run, entity, SQL("TABLE {}").format(PLAN))
    if moved := effects.field_changes.get(entity.name, {}).get(ATTRIBUTE + holder):
        # The report would call these values cleared, though each has only moved.
        moved.cleared = 0
    return effects
