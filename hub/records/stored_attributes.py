"""Finds the names under which attributes are stored."""

from collections.abc import Iterator

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements
from hub.models import Batch, Location
from hub.records.read import in_scope
from hub.schema.entities import Entity
from hub.schema.fields import fold

SAMPLED_RECORDS = 200
RECENT_BATCHES = 20

statements = Statements(__file__)


def stored_attribute_names(
    location: Location, entity: Entity, wanted: set[str], keys: list[str] | None = None
) -> set[str]:
    """The names of stored attributes, enough to tell how each of the `wanted` ones is spelled.

    A few records nearly always show them all, so only a new or rare name makes it read every record. A small load gives
    its `keys`. It then also stops at a name that differs only in case or spacing, to stay quick in a large location.
    """
    names: set[str] = set()
    for chosen, limit in _places_to_look(location, entity, keys):
        values = {"location": location.pk, "known": list(names), "limit": limit, "keys": keys}
        among = SQL("{} AND {}").format(in_scope(entity), chosen)
        found = statements.run("attribute_names", values, table=Identifier(entity.table), chosen=among)
        names.update(name for (name,) in found)
        if wanted <= names or (keys is not None and set(map(fold, wanted)) <= set(map(fold, names))):
            break
    return names


def _places_to_look(
    location: Location, entity: Entity, keys: list[str] | None
) -> Iterator[tuple[Composable, int | None]]:
    """Conditions on records, each with a limit, the cheapest first."""
    if keys is not None:
        yield SQL("key = ANY (%(keys)s::text[])"), None
    yield SQL("true"), SAMPLED_RECORDS
    # A new attribute is likeliest to be in the records that a recent batch created.
    for created in Batch.objects.of(location).order_by("-pk").values_list("created_ids", flat=True)[:RECENT_BATCHES]:
        if entity.name in created:
            yield SQL("id BETWEEN {} AND {}").format(*created[entity.name]), SAMPLED_RECORDS
            break
    yield SQL("true"), None
