"""Local times become instants by PostgreSQL's zone database alone, so that all parts of Assay agree on them.

A batch's plan does that in SQL. Code that holds its rows in Polars asks for the offsets, in `hub.engine.zone_offsets`.
"""

from collections.abc import Mapping

from psycopg.sql import NULL, SQL, Composable, Identifier

from hub.db.statements import Statements
from hub.schema.entities import Entity

statements = Statements(__file__)

UNCLEAR = "unclear_local_time"
MESSAGE = "'{}' is skipped or doubled when the clocks change in {}. Correct it, or add its offset, such as +02:00."


def is_unclear(local: Composable, instant: Composable, zone: Composable) -> Composable:
    """Whether the clocks skip or repeat a local time. `instant` is that time AT TIME ZONE `zone`."""
    return statements.compose("is_unclear", local=local, instant=instant, zone=zone)


def stored_zone(entity: Entity, entities: Mapping[str, Entity]) -> Composable:
    """The time zone of the record `stored`: its own, or that of the record it belongs to. NULL if it has none."""
    if entity.zone_field:
        return Identifier("stored", entity.zone_field)
    if not entity.belongs_to:
        return NULL
    reference = entity.field[entity.belongs_to]
    owner = entities[str(reference.target)]
    return SQL("(SELECT {} FROM {} WHERE id = {})").format(
        Identifier(str(owner.zone_field)), Identifier(owner.table), Identifier("stored", str(reference.column))
    )
