"""Finds the names under which attributes are stored."""

from psycopg.sql import SQL, Identifier, Literal

from hub.entities import Entity
from hub.models import Location
from hub.sql import Statements

SAMPLED_RECORDS = 200

statements = Statements(__file__)


def stored_attribute_names(location: Location, entity: Entity, wanted: set[str]) -> set[str]:
    """A few records nearly always show all the wanted names. Only a new or rare one takes a look at all records."""
    of_entity = SQL("domain = {}").format(Literal(entity.name)) if entity.is_domain else SQL("true")
    names: set[str] = set()
    for limit in (SAMPLED_RECORDS, None):
        values = {"location": location.pk, "known": list(names), "limit": limit}
        found = statements.run("attribute_names", values, table=Identifier(entity.table), of_entity=of_entity)
        names.update(name for (name,) in found)
        if wanted <= names:
            break
    return names
