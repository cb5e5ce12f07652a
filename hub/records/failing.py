"""The records that fail a check, for lists, exports and a record's page. Polars is loaded only if there is a check."""

from psycopg.sql import SQL

from hub.errors import unknown
from hub.models import Location
from hub.schema.entities import Entity

FAILING = "failing"
"""The filter that finds the records which fail the check with a name."""


def ids_failing(location: Location, entity: Entity, name: str) -> list[int]:
    named = {check.name: check for check in entity.checks}
    if name not in named:
        raise unknown("check", name, named)
    from hub.records.checked import StoredRecords

    return StoredRecords(location, entity).failures([named[name]])["row"].to_list()


def failed_checks(location: Location, entity: Entity, id: int) -> list[dict[str, str]]:
    """The `check` and `message` of each that one record fails."""
    if not entity.checks:
        return []
    from hub.records.checked import StoredRecords

    failures = StoredRecords(location, entity).failures(entity.checks, SQL("SELECT {}::bigint").format(id))
    return failures.select("check", "message").to_dicts()
