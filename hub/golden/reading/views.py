"""Golden records as SELECTs without parameters, for exports and for the SQL logins' views.

Links and golden records are looked up by id and never joined, as a join that is planned on stale statistics can take
hours.
"""

from collections.abc import Sequence

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements
from hub.golden.reading.history import states
from hub.golden.shown_ids import as_shown
from hub.models import Location
from hub.records import read
from hub.records.read import among, owned
from hub.schema.entities import Entity

statements = Statements(__file__)


def documents(
    location: Location, entity: Entity, as_of: int | None = None, ids: Sequence[int] | None = None
) -> Composable:
    """id, attributes and links of each living record, in the order of their ids."""
    if as_of is None:
        golden = SQL("({}) AS golden").format(states(location, entity.name, "golden", ids=among(ids)))
        members = statements.compose("links_json", links=SQL("SELECT * FROM hub_link WHERE golden_id = golden.id"))
        joined = SQL("{}, LATERAL ({}) AS members").format(golden, members)
    else:
        members = statements.compose("links_json", links=states(location, entity.name, "link", as_of))
        joined = SQL("({}) AS members, {}").format(members, _golden_of(location, entity, as_of))
    return SQL("SELECT id, {} AS attributes, links FROM {} WHERE NOT ended AND id {} ORDER BY id").format(
        as_shown(entity, SQL('golden."values"')), joined, among(ids)
    )


def links(location: Location, entity: Entity, as_of: int | None = None, ids: Sequence[int] | None = None) -> Composable:
    """`shown_id` is the golden id as text or, for a mastered entity, the record's key."""
    shown: Composable = SQL("golden_id::text")
    if entity.is_mastered:
        shown = SQL("hub_shown_id(golden_id)") if as_of is None else _key_as_of(location, entity, as_of)
    return SQL(
        "SELECT golden_id, {} AS shown_id, publisher, key FROM ({}) AS members, {}"
        " WHERE state = 'live' AND NOT ended AND golden_id {} ORDER BY golden_id, publisher, key"
    ).format(shown, states(location, entity.name, "link", as_of), _golden_of(location, entity, as_of), among(ids))


def _key_as_of(location: Location, entity: Entity, batch_id: int) -> Composable:
    record = SQL("coalesce(held.deleted_id, (SELECT id FROM {} AS record WHERE {} AND record.key = held.key))").format(
        Identifier(entity.table), owned(location, entity, "record")
    )
    key = read.statements.compose(
        "key_as_of", id=record, entity=Literal(entity.name), batch=Literal(batch_id), key=SQL("held.key")
    )
    return SQL("(SELECT {} FROM hub_masteredkey AS held WHERE held.golden_id = members.golden_id)").format(key)


def links_of_record(location: Location, entity: Entity, key: Composable) -> Composable:
    """The links of the mastered record with this key, as JSON."""
    links = SQL(
        "SELECT * FROM hub_link WHERE golden_id = (SELECT golden_id FROM hub_masteredkey AS held"
        " WHERE held.location_id = {} AND held.domain = {} AND held.key = {} AND is_held)"
    ).format(location.pk, entity.name, key)
    return SQL("(SELECT links FROM ({}) AS members)").format(statements.compose("links_json", links=links))


def _golden_of(location: Location, entity: Entity, as_of: int | None) -> Composable:
    golden = states(location, entity.name, "golden", as_of, SQL("= members.golden_id"))
    return SQL("LATERAL ({} OFFSET 0) AS golden").format(golden)
