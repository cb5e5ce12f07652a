"""Finds the names under which attributes are stored."""

from psycopg.sql import SQL, Identifier

from hub.db.statements import Statements
from hub.models import Location
from hub.records.read import in_scope
from hub.schema.entities import Entity

SAMPLED_RECORDS = 200

statements = Statements(__file__)


def stored_attribute_names(
    location: Location, entity: Entity, wanted: set[str], keys: list[str] | None = None
) -> set[str]:
    """A few records nearly always show all the wanted names. Only a new or rare one takes a look at all records, or
    at those with these `keys`.
    """
    of_entity = in_scope(entity)
    of_keys = SQL("true" if keys is None else "key = ANY (%(keys)s::text[])")
    names: set[str] = set()
    for limit, chosen in ((SAMPLED_RECORDS, of_entity), (None, of_entity + SQL(" AND ") + of_keys)):
        values = {"location": location.pk, "known": list(names), "limit": limit, "keys": keys}
        found = statements.run("attribute_names", values, table=Identifier(entity.table), chosen=chosen)
        names.update(name for (name,) in found)
        if wanted <= names:
            break
    return names
