"""Makes a location's schema, and keeps it and the rights of its logins in step with the configuration."""

from contextlib import suppress

from django.db import transaction
from psycopg.sql import SQL, Identifier

from hub.config.document import get_configuration
from hub.config.stored import UnusableConfiguration
from hub.db.refusals import refusing
from hub.db.statements import execute
from hub.landing.grants import grant
from hub.landing.tables import PATIENCE, refresh_tables, refresh_views, schema_name
from hub.landing.views import views
from hub.models import Location, SqlLogin


def provide(location: Location) -> None:
    """Make the schema when it is first needed: a location that only takes files never has one."""
    if not _has_schema(location):
        with refusing():
            _lock(location)
            execute(SQL("CREATE SCHEMA IF NOT EXISTS {}").format(Identifier(schema_name(location.pk))))
            refresh(location)


def refresh(location: Location) -> None:
    """Bring the schema, if there is one, in line with the configuration. Unchanged tables are not locked."""
    with refusing():
        _lock(location)
        if not _has_schema(location):
            return
        configuration = get_configuration(location)
        with refusing(PATIENCE):
            refresh_tables(location, configuration)
            if logins := SqlLogin.objects.of(location):
                refresh_views(location, wanted := views(location, configuration))
                for login in logins:
                    grant(login, wanted)


def refresh_all() -> None:
    for location in _locations_with_schema():
        # One unusable configuration must not stop the upgrade. Its schema is refreshed when it is repaired.
        with suppress(UnusableConfiguration):
            refresh(location)


@transaction.atomic
def drop_views() -> None:
    """Call it before a migration: PostgreSQL refuses to change a column that a view shows."""
    for location in _locations_with_schema():
        refresh_views(location, {})


def _locations_with_schema() -> list[Location]:
    ids = execute("SELECT substr(nspname, 5)::bigint FROM pg_namespace WHERE nspname ~ '^loc_[0-9]+$'")
    return [Location(pk=id) for (id,) in ids]


def _has_schema(location: Location) -> bool:
    found = execute(
        "SELECT FROM pg_namespace WHERE nspname = %(name)s", {"name": schema_name(location.pk)}, prepare=True
    )
    return bool(found.rowcount)


def _lock(location: Location) -> None:
    """Without it, a first load could build the schema from a configuration that is just being replaced."""
    Location.objects.filter(pk=location.pk).select_for_update(no_key=True).exists()
