"""Golden records as SELECTs without parameters, for exports and for the SQL login's views."""

from collections.abc import Sequence

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.entities import Entity
from hub.golden.history import states
from hub.golden.scope import statements
from hub.models import Location
from hub.records import among
from hub.sql import commas


def documents(
    location: Location, entity: Entity, as_of: int | None = None, ids: Sequence[int] | None = None
) -> Composable:
    """id, attributes and links of each living record, in the order of their ids."""
    members = statements.compose("links_json", links=SQL("SELECT * FROM hub_link WHERE golden_id = golden.id"))
    join = SQL("CROSS JOIN LATERAL ({}) AS members").format(members)
    if as_of is not None:
        members = statements.compose("links_json", links=states(location, entity.name, "link", as_of))
        join = SQL("JOIN ({}) AS members ON members.golden_id = golden.id").format(members)
    return SQL('SELECT id, "values" AS attributes, members.links FROM ({}) AS golden {} ORDER BY id').format(
        _living(location, entity, as_of, ids), join
    )


def links(location: Location, entity: Entity, as_of: int | None = None, ids: Sequence[int] | None = None) -> Composable:
    return SQL(
        "SELECT golden_id, publisher, key FROM ({}) AS link"
        " WHERE state = 'live' AND golden_id IN (SELECT id FROM ({}) AS golden) ORDER BY golden_id, publisher, key"
    ).format(states(location, entity.name, "link", as_of), _living(location, entity, as_of, ids))


def golden_view(location: Location, entity: Entity) -> Composable:
    return SQL("SELECT id::text AS golden_id, {}, links FROM ({}) AS document").format(
        commas(
            SQL("attributes ->> {} AS {}").format(Literal(field.name), Identifier(field.name))
            for field in entity.declared
        ),
        documents(location, entity),
    )


def _living(location: Location, entity: Entity, as_of: int | None, ids: Sequence[int] | None) -> Composable:
    return SQL("SELECT * FROM ({}) AS version WHERE NOT ended AND id {}").format(
        states(location, entity.name, "golden", as_of), among(ids)
    )
