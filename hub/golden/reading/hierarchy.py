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
    """The ids of the descendants. A golden record is named by its id, or by a key as a reference would name it."""
    key = as_stored(key)
    if not entity.is_certified:
        return records_under(location, entity, key, as_of)
    field, scope = parent_field(entity), Scope.of(location, entity.name)
    for name in (f"hub:{key}", key):
        named = look_up(scope, SQL("{}::text").format(scope.domain.implied_publisher), SQL("%(name)s::text"))
        for (top,) in execute(
            SQL("SELECT hub_current_golden(golden_id::text) FROM ({}) AS named").format(named), {"name": name}
        ):
            if top:
                parents = SQL(
                    """SELECT id, unnest(string_to_array("values" ->> {}, ';')) AS parent
                    FROM ({}) AS golden WHERE NOT ended"""
                ).format(field.name, states(location, entity.name, "golden", as_of))
                return descendants(int(top), parents)
    raise NotFound("unknown_golden_id", f"There is no {entity.name} '{key}'. Give its golden id, or PUBLISHER:KEY.")
