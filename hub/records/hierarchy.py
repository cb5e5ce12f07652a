"""Reads the hierarchy that an entity's reference to itself makes."""

from collections.abc import Sequence

from django.db.models import BooleanField, F, Func, Q, Value
from psycopg.sql import SQL, Composable

from hub.config.document import get_configuration
from hub.db.statements import Statements, execute
from hub.errors import NotFound, Refused
from hub.models import Location
from hub.records.look_up import look_up_golden
from hub.records.read import states
from hub.records.references import ids_of
from hub.schema.entities import Entity
from hub.schema.fields import Field

statements = Statements(__file__)


def parent_field(entity: Entity) -> Field:
    if not entity.hierarchies:
        raise Refused(
            "no_hierarchy",
            f"No {entity.name} is under another. Declare a reference from {entity.name} to itself, such as `parent`.",
        )
    return entity.hierarchies[0]


def records_under(location: Location, entity: Entity, key: str, as_of: int | None = None) -> list[int]:
    """The ids of a record's descendants, without its own."""
    field, records = parent_field(entity), states(location, entity, as_of)
    find = SQL("SELECT id FROM ({}) AS record WHERE key = {}").format
    top = execute(find(records, SQL("%(key)s")), {"key": key}).fetchone()
    if top is None and entity.is_mastered:
        top = execute(find(records, _own_key(location, entity)), {"key": key}).fetchone()
    if top is None:
        raise NotFound("unknown_key", f"There is no {entity.name} '{key}'. Keys keep their letter case.")
    parents = SQL("SELECT id, unnest({}) AS parent FROM ({}) AS record").format(ids_of(field, "record"), records)
    return descendants(top[0], parents)


def _own_key(location: Location, entity: Entity) -> Composable:
    """The own key of the mastered record that `key` names in another way, such as PUBLISHER:KEY or a merged key."""
    named = look_up_golden(location, get_configuration(location), entity.name, SQL("NULL::text"), SQL("%(key)s::text"))
    return SQL("(SELECT hub_shown_id(hub_current_golden(golden_id::text)::bigint) FROM ({}) AS named)").format(named)


def descendants(top: int, references: Composable) -> list[int]:
    """`references` selects `id` and `parent`."""
    ids: list[int] = statements.run("descendants", {"top": top}, references=references).fetchone()[0]
    return ids


def has_id_among(ids: Sequence[int], column: str = "pk") -> Q:
    """The same as `pk__in`, but as one array: Django takes seconds to write out a million ids."""
    listed = Value("{" + ",".join(map(str, ids)) + "}")
    template = "%(expressions)s::bigint[])"
    return Q(Func(F(column), listed, arg_joiner=" = ANY (", template=template, output_field=BooleanField()))
