"""A location's SQL logins."""

import re
import secrets
from contextlib import suppress
from urllib.parse import quote, urlencode

from django.db import InternalError
from django.db.models import QuerySet
from psycopg.sql import SQL, Identifier

from hub.db.refusals import refusing
from hub.db.statements import Statements, database, execute
from hub.errors import Forbidden, Refused, unknown
from hub.landing.grants import if_permitted, lock_grants, may_create_roles, role_exists, sql_names
from hub.landing.provision import provide, refresh
from hub.models import Location, SqlLogin

statements = Statements(__file__)

SHARED_OPTIONS = (
    *("sslmode", "sslrootcert", "sslcrl", "sslcrldir", "sslsni", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version", "channel_binding"),
)
"""The options of DATABASE_URL that say how to trust the server. Assay's own certificate and key are not passed on."""


def sql_logins(location: Location) -> QuerySet[SqlLogin]:
    return SqlLogin.objects.of(location).order_by("name")


def sql_access(location: Location, name: str = SqlLogin.DEFAULT, read_only: bool = False) -> str:
    """Make a login in place of any of that name, and give its connection URL. A read-only one stays read-only."""
    if not re.fullmatch(r"\w[\w .@-]{0,99}", name := name.strip()):
        raise Refused("bad_login_name", "A login's name has up to 100 letters, digits, spaces or any of _ . @ -")
    if not may_create_roles():
        raise Forbidden(
            "cannot_create_logins",
            f"The database role '{database().info.user}' may not create logins. Have the database's administrator"
            " give it CREATEROLE. Everything else works without, loads by REST included.",
        )
    # Roles belong to the whole server. A new name each time keeps a restored copy from changing the original's login.
    role, password = f"assay_{secrets.token_hex(6)}", secrets.token_urlsafe(24)
    verifier = database().pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    with refusing():
        provide(location)
        lock_grants()
        if earlier := sql_logins(location).filter(name=name).first():
            read_only |= earlier.read_only
            _revoke(earlier)
        SqlLogin.unscoped.create(location=location, name=name, read_only=read_only, role=role, verifier=verifier)
        refresh(location)
    return _url(role, password)


def revoke_sql_access(location: Location, name: str = SqlLogin.DEFAULT) -> None:
    """End one login, and its sessions."""
    with refusing():
        lock_grants()
        logins = {login.name: login for login in sql_logins(location)}
        if name in logins:
            _revoke(logins[name])
        elif logins or name != SqlLogin.DEFAULT:
            raise unknown("login", name, logins)


def _revoke(login: SqlLogin) -> None:
    if role_exists(login):
        statements.run("revoke", **sql_names(login))
        _end_sessions(login)
        # The role stays if a restored copy of this database uses it, if it owns large objects, or if Assay may
        # not drop it. It has no rights here any more.
        with suppress(InternalError):
            if_permitted(lambda: execute(SQL("DROP ROLE {}").format(Identifier(login.role))))
    login.delete()


def _end_sessions(login: SqlLogin) -> None:
    execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE usename = %(role)s AND datname = current_database() AND pg_has_role(usesysid, 'USAGE')",
        {"role": login.role},
    )


def _url(role: str, password: str) -> str:
    info = database().info
    host = f"[{info.host}]" if ":" in info.host else quote(info.host, safe="")
    options = {name: value for name, value in info.get_parameters().items() if name in SHARED_OPTIONS}
    query = f"?{urlencode(options, quote_via=quote)}" if options else ""
    return f"postgresql://{role}:{password}@{host}:{info.port}/{quote(info.dbname, safe='')}{query}"
