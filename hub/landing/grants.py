"""The database role behind an SQL login, and its rights."""

from collections.abc import Callable, Iterable

from django.db import ProgrammingError, transaction
from psycopg.errors import InsufficientPrivilege
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, commas, database, execute
from hub.landing.tables import CONTROLS, landing_columns, landing_table, schema_name
from hub.models import SqlLogin

statements = Statements(__file__)

MAX_CONNECTIONS = 20
"""The limit for one login, so that no client can take the connections that the hub itself needs."""


def grant(login: SqlLogin, views: Iterable[str]) -> None:
    """Give the login its rights. A role that is missing, as after a restore, is made."""
    lock_grants()
    names = sql_names(login)
    if not role_exists(login):
        if not may_create_roles():
            return
        # Only a member of a role may end its sessions.
        create = SQL("CREATE ROLE {0} LOGIN CONNECTION LIMIT {1} PASSWORD {2}; GRANT {0} TO CURRENT_USER")
        execute(create.format(names["role"], Literal(MAX_CONNECTIONS), Literal(login.verifier)))
    schema = schema_name(login.location_id)
    statements.run("grant", views=commas(Identifier(schema, view) for view in views), **names)
    _set_defaults(names)
    if not login.read_only:
        _let_load(login, names)


def _let_load(login: SqlLogin, names: dict[str, Composable]) -> None:
    statements.run("functions", **names)
    execute(SQL("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA {schema} TO {role}").format(**names))
    for entity, fields in landing_columns(login.location_id).items():
        columns = commas(map(Identifier, ("load_id", *CONTROLS, *fields, "attributes")))
        table = landing_table(login.location_id, entity)
        execute(SQL("GRANT SELECT, INSERT ({}) ON {} TO {}").format(columns, table, names["role"]))


def _set_defaults(names: dict[str, Composable]) -> None:
    """Set the login's search path and isolation level, on its role or else on the whole database.

    Assay may not alter a role that another owner made, nor one from before a `pg_upgrade` to 16 or later.
    """
    if not if_permitted(lambda: statements.run("login_defaults", **names)):
        locations = sorted(set(SqlLogin.unscoped.values_list("location_id", flat=True)))
        schemas = commas(Identifier(schema_name(location)) for location in locations)
        if_permitted(lambda: statements.run("database_defaults", schemas=schemas, **names))


def if_permitted(act: Callable[[], object]) -> bool:
    """False, with nothing changed, if Assay's database role lacks the right."""
    try:
        with transaction.atomic():
            act()
    except ProgrammingError as error:
        if not isinstance(error.__cause__, InsufficientPrivilege):
            raise
        return False
    return True


def sql_names(login: SqlLogin) -> dict[str, Composable]:
    return {
        "role": Identifier(login.role),
        "location": Literal(login.location_id),
        "schema": Identifier(schema_name(login.location_id)),
        "home": Identifier(execute("SELECT current_schema()").fetchone()[0]),
        "database": Identifier(database().info.dbname),
    }


def lock_grants() -> None:
    """Make grants take turns. If two transactions grant on the database at once, one of them fails."""
    execute("LOCK TABLE hub_sqllogin IN EXCLUSIVE MODE")


def role_exists(login: SqlLogin) -> bool:
    return bool(execute("SELECT FROM pg_roles WHERE rolname = %(role)s", {"role": login.role}).rowcount)


def may_create_roles() -> bool:
    return bool(execute("SELECT FROM pg_roles WHERE rolname = current_user AND (rolcreaterole OR rolsuper)").rowcount)
