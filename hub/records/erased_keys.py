"""The hashes of erased keys: noting them, and recognising a key that comes again."""

from collections.abc import Iterable

from django.db.models import QuerySet
from psycopg.sql import SQL, Composable

from hub.db.prepared import PreparedQuery
from hub.db.statements import execute
from hub.models import ErasedKey, Location

ERASED_KEY = "erased_key"
"""The code of the message, and the cause in quarantine."""


def remember_keys(location: Location, entity_name: str, publisher: str | None, keys: Iterable[str]) -> None:
    """Without a publisher, the keys are recognised whoever sends them."""
    execute(
        "INSERT INTO hub_erasedkey (location_id, entity, digest)"
        " SELECT id, %(entity)s, hub_key_digest(erasure_secret, %(publisher)s, key)"
        " FROM hub_location, unnest(%(keys)s::text[]) AS key WHERE id = %(location)s ON CONFLICT DO NOTHING",
        {"location": location.pk, "entity": entity_name, "publisher": publisher or "", "keys": list(keys)},
    )


def has_erased_keys(location: Location, entity_name: str) -> bool:
    return _any_erased_key.first(location=location.pk, entity=entity_name) is not None


@PreparedQuery
def _any_erased_key(location: int, entity: str) -> QuerySet[ErasedKey]:
    return ErasedKey.unscoped.filter(location=location, entity=entity)[:1]


def was_erased(
    location: Location, entity_name: str, key: Composable, publisher: Composable | None = None
) -> Composable:
    """The SQL condition that this key, from this publisher, has been erased."""
    is_noted = SQL(
        "hub_key_digest({}, {}, {}) IN (SELECT digest FROM hub_erasedkey WHERE location_id = {} AND entity = {})"
    )
    senders = [SQL("''"), *([publisher] if publisher else [])]
    each = (is_noted.format(location.erasure_secret, sender, key, location.pk, entity_name) for sender in senders)
    return SQL("({})").format(SQL(" OR ").join(each))
