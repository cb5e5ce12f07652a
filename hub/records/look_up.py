"""Finds the golden record, or the record, that the key in a reference names."""

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration
from hub.config.domains import HUB
from hub.db.statements import Statements, execute
from hub.models import Location
from hub.records.read import owned
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


def look_up_golden(
    location: Location, configuration: Configuration, domain: str, sender: Composable, key: Composable
) -> Composable:
    """A SELECT of at most one row: `link_id`, unless the key names a golden record itself, and `golden_id`.

    `golden_id` is null for a contribution in quarantine. It may be of a record that has ended or was merged away.
    """
    entity = configuration.all_entities[domain].input
    return statements.compose(
        "look_up",
        location=Literal(location.pk),
        domain=Literal(domain),
        history=Literal(entity.history_name),
        is_mastered=Literal(entity.is_mastered),
        default_publisher=Literal(configuration.domains[domain].default_publisher),
        records=Identifier(configuration.all_entities[domain].table),
        sender=sender,
        key=key,
    )


def look_up_id(
    location: Location, configuration: Configuration, field: Field, sender: Composable, key: Composable
) -> Composable:
    """A SELECT of at most one `id`: the one that a record's reference stores for this key."""
    target = configuration.all_entities[str(field.target)]
    if not field.to_domain:
        return SQL("SELECT id FROM {} AS named WHERE {} AND named.key = {} LIMIT 1").format(
            Identifier(target.table), owned(location, target, "named"), key
        )
    sender = SQL("coalesce({}, {})").format(sender, configuration.domains[target.name].implied_publisher)
    return statements.compose("link_named", named=look_up_golden(location, configuration, target.name, sender, key))


def present_key(location: Location, entity: Entity, key: Composable) -> Composable:
    """What a golden record holds for a reference to a plain record. NULL if there is no such record."""
    names = {"table": Identifier(entity.table), "location": Literal(location.pk), "entity": Literal(entity.name)}
    return statements.compose("present_key", owned=owned(location, entity, "named"), key=key, **names)


def ids_named(location: Location, configuration: Configuration, field: Field, keys: list[str]) -> list[int]:
    """Every id by which a reference could point at one of these records: for a golden record, each of its links."""
    named = look_up_id(location, configuration, field, SQL("NULL::text"), SQL("sought.key"))
    ids: Composable = SQL("SELECT id FROM unnest({}::text[]) AS sought (key), LATERAL ({}) AS found").format(
        keys, named
    )
    if (target := configuration.all_entities[str(field.target)]).is_mastered:
        # A record also goes by PUBLISHER:KEY, and by the keys of those that were merged into it.
        golden = look_up_golden(location, configuration, target.name, Literal(HUB), SQL("sought.key"))
        key = SQL(
            "(SELECT key FROM hub_masteredkey WHERE golden_id = hub_current_golden(golden.golden_id::text)::bigint)"
        )
        ids = SQL("SELECT id FROM unnest({}::text[]) AS sought (key), LATERAL ({}) AS golden, LATERAL ({}) AS found")
        ids = ids.format(keys, golden, look_up_id(location, configuration, field, SQL("NULL::text"), key))
    if field.to_domain:
        goldens = SQL("SELECT golden_id FROM hub_link WHERE id = ANY (ARRAY({}))").format(ids)
        ids = SQL("SELECT id FROM hub_link WHERE golden_id = ANY (ARRAY({}))").format(goldens)
    return [id for (id,) in execute(ids)]
