"""Converts keys to ids when a reference is declared, and back when its declaration goes or changes."""

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.hierarchy import find_circles
from hub.engine.state import Run, hashed_joins
from hub.models import Location
from hub.records.circles import CIRCLE
from hub.records.look_up import look_up_id
from hub.records.references import as_attribute, ids_in, references_ever, with_keys
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


def outdated_references(location: Location, entity: Entity) -> list[Field]:
    """The earlier declarations whose ids, if any are stored, fit no present one."""

    def fits(earlier: Field) -> bool:
        now = entity.field.get(earlier.name)
        return now is not None and now.target == earlier.target and (now.many or not earlier.many)

    return [field for field in references_ever(location, entity) if not fits(field)]


@hashed_joins()
def back_to_keys(run: Run, entity: Entity, among: Composable) -> Effects:
    """Replace the ids of references that are no longer declared by their keys, as plain text."""
    effects = Effects()
    for field in outdated_references(run.location, entity):
        now = entity.field.get(field.name)
        fitting = 1 if now and now.target == field.target else 0
        rows = statements.compose(
            "back_to_keys",
            table=Identifier(entity.table),
            among=among,
            attributes=with_keys(SQL("stored.attributes"), [field]),
            is_outdated=SQL("jsonb_array_length(stored.attributes -> {} -> {}) > {}").format(
                field.name, field.target, fitting
            ),
        )
        effects += apply.update_attributes(run, entity, rows)
    return effects


@hashed_joins()
def look_up_converted(run: Run, entity: Entity, field: Field, converted: Identifier) -> None:
    """Replace the keys in `converted` by the JSON of their ids, or by a fault."""
    named = look_up_id(run.location, run.configuration, field, SQL("sender.publisher"), SQL("item.key"))
    statements.run(
        "look_up_keys",
        {"target": field.target},
        converted=converted,
        table=Identifier(entity.table),
        keys=SQL("hub_items(converted.value)" if field.many else "ARRAY[converted.value]"),
        named=named,
        attribute=as_attribute(field, SQL("ids")),
    )
    changed = statements.compose(
        "converted_parents",
        table=Identifier(entity.table),
        parents=ids_in(field, SQL("value::jsonb")),
        converted=converted,
    )
    while field.target == entity.name and (circles := find_circles(run, entity, field, changed)):
        messages = [f"The {field.name} would close a circle: {circle.path}." for circle in circles]
        given = {"ids": [circle.id for circle in circles], "messages": messages, "code": CIRCLE}
        statements.run("set_circles_aside", given, converted=converted)
