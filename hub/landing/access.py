"""A location's SQL login."""

import secrets
from contextlib import suppress
from urllib.parse import quote, urlencode

from django.db import InternalError, transaction
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.errors import Forbidden
from hub.landing.schema import CONTROLS, landing_columns, landing_table, provide, refresh, schema_name
from hub.models import Location, SqlLogin
from hub.refusals import refusing
from hub.statements import Statements, commas, database, execute

statements = Statements(__file__)

MAX_CONNECTIONS = 20
"""Of one login, so that no client can take the connections that the hub itself needs."""


def sql_access(location: Location) -> str:
    """Give the location a new login in place of any that it had, and return its connection URL."""
    if not _may_create_roles():
        raise Forbidden(
            "cannot_create_logins",
            f"The database role '{database().info.user}' may not create logins. Have the database's administrator"
            " give it CREATEROLE. Everything else works without, loads by REST included.",
        )
    # Roles belong to the whole server. With a new name each time, renewing in a restored copy spares the original.
    role, password = f"assay_{secrets.token_hex(6)}", secrets.token_urlsafe(24)
    verifier = database().pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    with refusing():
        provide(location)
        revoke_sql_access(location)
        SqlLogin.unscoped.create(location=location, role=role, verifier=verifier)
        refresh(location)
    return _url(role, password)


def revoke_sql_access(location: Location) -> None:
    """End the location's login, and its sessions."""
    with refusing():
        _lock_grants()
        login = SqlLogin.objects.of(location).first()
        if login is None:
            return
        if _exists(login):
            statements.run("revoke", **_names(login))
            # It may have a restored copy of this database too, or own large objects. It can do nothing here now.
            with suppress(InternalError), transaction.atomic():
                _end_sessions(login)
                execute(SQL("DROP ROLE {}").format(Identifier(login.role)))
        login.delete()


def grant(login: SqlLogin) -> None:
    """Give the login its functions and its rights. A role that is missing, as after a restore, is made."""
    _lock_grants()
    names = _names(login)
    if not _exists(login):
        if not _may_create_roles():
            return
        # Only a member of a role may end its sessions.
        create = SQL("CREATE ROLE {0} LOGIN CONNECTION LIMIT {1} PASSWORD {2}; GRANT {0} TO CURRENT_USER")
        execute(create.format(names["role"], Literal(MAX_CONNECTIONS), Literal(login.verifier)))
    statements.run("functions", **names)
    statements.run("grant", **names)
    for entity, fields in landing_columns(login.location_id).items():
        columns = commas(map(Identifier, ("load_id", *CONTROLS, *fields, "attributes")))
        table = landing_table(login.location_id, entity)
        execute(SQL("GRANT INSERT ({}) ON {} TO {}").format(columns, table, names["role"]))


def _names(login: SqlLogin) -> dict[str, Composable]:
    return {
        "role": Identifier(login.role),
        "location": Literal(login.location_id),
        "schema": Identifier(schema_name(login.location_id)),
        "home": Identifier(execute("SELECT current_schema()").fetchone()[0]),
        "database": Identifier(database().info.dbname),
    }


def _lock_grants() -> None:
    """Two transactions that grant on the database at once make one of them fail."""
    execute("LOCK TABLE hub_sqllogin IN EXCLUSIVE MODE")


def _exists(login: SqlLogin) -> bool:
    return bool(execute("SELECT FROM pg_roles WHERE rolname = %(role)s", {"role": login.role}).rowcount)


def _may_create_roles() -> bool:
    return bool(execute("SELECT FROM pg_roles WHERE rolname = current_user AND (rolcreaterole OR rolsuper)").rowcount)


def _end_sessions(login: SqlLogin) -> None:
    execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE usename = %(role)s AND datname = current_database() AND pg_has_role(usesysid, 'MEMBER')",
        {"role": login.role},
    )


def _url(role: str, password: str) -> str:
    info = database().info
    host = f"[{info.host}]" if ":" in info.host else quote(info.host, safe="")
    query = f"?{urlencode({'sslmode': mode})}" if (mode := info.get_parameters().get("sslmode")) else ""
    return f"postgresql://{role}:{password}@{host}:{info.port}/{quote(info.dbname, safe='')}{query}"
