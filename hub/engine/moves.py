"""An event lists only sources of its own site, so a source that moves is taken off the events of its former one."""

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import execute
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.state import Run, hashed_joins, statements
from hub.schema.entities import Entity, referring_to
from hub.schema.fields import Field

STRAYS = Identifier("batch_strays")


def listed_at_same_site(run: Run, entity: Entity) -> list[tuple[Entity, Field]]:
    """The lists that may name a record of this entity only while it is at their own site."""
    referring = referring_to(entity, run.configuration.all_entities.values())
    return [(referrer, field) for referrer, field in referring if field.name == referrer.at_same_site]


def take_moved_off_lists(run: Run, written: Effects) -> Effects:
    """Take moved sources off their former site's events. Call it last, since those events may have moved too."""
    effects = Effects()
    for entity in (run.configuration.all_entities[name] for name, counts in written.counts.items() if counts.moved):
        moves = statements.compose("moves", history=Literal(entity.history_name))
        among = SQL("referrer.site_id = ANY (ARRAY(SELECT DISTINCT former_site FROM ({}) AS moves))").format(moves)
        is_moved = SQL("target.id IN (SELECT id FROM ({}) AS moves)").format(moves)
        for referrer, field in listed_at_same_site(run, entity):
            effects += _take_off(run, referrer, field, among, is_moved)
    return effects


def take_strays_off_lists(run: Run, entity: Entity, records: Composable) -> Effects:
    """Take other sites' sources off the events that an undo or a split has moved. `records` selects their ids."""
    if not entity.at_same_site or entity.is_certified:
        return Effects()
    among = SQL("referrer.id = ANY (ARRAY(SELECT id FROM ({}) AS chosen))").format(records)
    return _take_off(run, entity, entity.field[entity.at_same_site], among, SQL("true"))


@hashed_joins()
def _take_off(run: Run, referrer: Entity, field: Field, among: Composable, is_concerned: Composable) -> Effects:
    target = run.configuration.all_entities[str(field.target)]
    run.sql(
        "find_strays",
        {"entity": referrer.name, "target": target.name, "field": field.name},
        strays=STRAYS,
        table=Identifier(referrer.table),
        column=Identifier(str(field.column)),
        targets=Identifier(target.table),
        among=among,
        is_concerned=is_concerned,
    )
    effects = apply.update_fields(run, referrer, SQL("TABLE {}").format(STRAYS), [field])[1]
    execute(SQL("DROP TABLE {}").format(STRAYS))
    return effects
