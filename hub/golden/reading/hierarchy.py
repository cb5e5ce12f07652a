"""Finds the records under another, in any entity or domain."""

from psycopg.sql import SQL

from hub.db.statements import execute
from hub.errors import NotFound
from hub.golden.look_up import look_up
from hub.golden.reading.history import states
from hub.golden.scope import Scope
from hub.models import Location
from hub.records.hierarchy import descendants, parent_field, records_under
from hub.records.search import as_stored
from hub.schema.entities import Entity


def ids_under(location: Location, entity: Entity, key: str, as_of: int | None = None) -> list[int]:
    """The ids of the descendants."""
    key = as_stored(key)
    if not entity.is_certified:
        return records_under(location, entity, key, as_of)
    field, top = parent_field(entity), golden_named(Scope.of(location, entity.name), key)
    if top is None:
        raise NotFound("unknown_golden_id", f"There is no {entity.name} '{key}'. Give its golden id, or PUBLISHER:KEY.")
    parents = SQL(
        """SELECT id, unnest(string_to_array("values" ->> {}, ';')) AS parent FROM ({}) AS golden WHERE NOT ended"""
    ).format(field.name, states(location, entity.name, "golden", as_of))
    return descendants(top, parents)


def golden_named(scope: Scope, key: str) -> int | None:
    """The golden record that `key` names: as a golden id, or else as a reference would."""
    named = look_up(scope, SQL("{}::text").format(scope.domain.implied_publisher), SQL("%(name)s::text"))
    current = SQL("SELECT hub_current_golden(golden_id::text) FROM ({}) AS named").format(named)
    return next((int(id) for name in (f"hub:{key}", key) for (id,) in execute(current, {"name": name}) if id), None)
