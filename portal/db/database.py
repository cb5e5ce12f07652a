"""Makes the database ready for a command: running, and with this version's schema."""

import os
import secrets
import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakSet

import psycopg
from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection

from hub.db import side_connection
from hub.db.statements import database, execute
from hub.errors import Refused, Unavailable, WrongState
from portal.db.embedded import EmbeddedServer
from portal.db.programs import OLDEST_MAJOR
from portal.models import SharedSecret
from portal.runtime.program import ASSAY

OWN_APPS = ("hub", "uploads", "portal", "api")

WRONG_LOCALE = (
    "Under this database's locale, searches and comparisons get capital letters wrong. Use a database made with:"
    " CREATE DATABASE ... TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8';"
)

Migrations = set[tuple[str, str]]

_checked: WeakSet[psycopg.Connection[Any]] = WeakSet()


def prepare() -> None:
    connect()
    applied = applied_migrations()
    refuse_newer(applied)
    if not known_migrations() <= applied:
        if applied and not settings.ASSAY_EMBEDDED:
            raise WrongState("old_database", "The database is older than this Assay. Back up, then `assay migrate`.")
        if not applied:
            require_suitable()
        migrate("The database could not be set up, and is as it was. The cause is above.")
    if not settings.ASSAY_EMBEDDED and not os.environ.get("ASSAY_SECRET_KEY"):
        _share_secret()


def _share_secret() -> None:
    """Machines that share a database need one secret key, or each would refuse the others' sign-ins and tasks."""
    secret, _ = SharedSecret.objects.get_or_create(pk=1, defaults={"value": secrets.token_urlsafe(48)})
    os.environ["ASSAY_SECRET_KEY"] = settings.SECRET_KEY = secret.value  # For child processes, and for this one.
    if apps.is_installed("django_q"):
        from django_q.conf import Conf

        Conf.SECRET_KEY = secret.value  # It keeps a copy.


def connect() -> None:
    """Open Django's connection. The embedded server is started if it does not answer."""
    try:
        try:
            connection.ensure_connection()
        except OperationalError:
            if not settings.ASSAY_EMBEDDED:
                raise
            server = EmbeddedServer(settings.ASSAY_HOME)
            server.start()
            connection.settings_dict["PORT"] = server.port
            connection.ensure_connection()
    except OperationalError as error:
        raise Unavailable("database", f"The database does not answer: {error}") from None
    if database() not in _checked:
        _check_session()
        _checked.add(database())


def _check_session() -> None:
    if server_major() < OLDEST_MAJOR:
        raise Refused("old_postgresql", f"This is PostgreSQL {server_major()}. Assay needs {OLDEST_MAJOR} or later.")
    if (encoding := database().info.parameter_status("server_encoding")) != "UTF8":
        raise Refused("database_encoding", f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
    if not settings.ASSAY_EMBEDDED and _sessions_are_shared():
        raise Refused(
            "shared_sessions",
            "DATABASE_URL leads to a pooler that shares sessions between clients. Set its pool_mode to session.",
        )


def _sessions_are_shared() -> bool:
    """A pooler in transaction mode loses notifications, and passes one client's settings on to the others."""

    def backends(client: psycopg.Connection[Any]) -> set[int]:
        return {pid for _ in range(3) for (pid,) in client.execute("SELECT pg_backend_pid()", prepare=False)}

    ours = backends(database())
    if ours == {database().info.backend_pid}:  # True only without a pooler, which invents that number.
        return False
    with side_connection.connect() as other:
        return len(ours) > 1 or bool(ours & backends(other))


def server_major() -> int:
    return database().info.server_version // 10000


def require_suitable() -> None:
    """Refuse to set up a database in which Assay would lack rights, or compare texts wrongly."""
    role, name, schema, has_schema_rights, has_database_rights = execute(
        "SELECT quote_ident(current_user), quote_ident(current_database()),"
        " quote_ident(coalesce(current_schema(), 'public')), has_schema_privilege(current_schema(), 'CREATE'),"
        " has_database_privilege(current_database(), 'CREATE') AND has_database_privilege(current_database(), 'TEMP')"
    ).fetchone()
    grants = [] if has_schema_rights else [f"GRANT ALL ON SCHEMA {schema} TO {role};"]
    grants += [] if has_database_rights else [f"GRANT ALL ON DATABASE {name} TO {role};"]
    if grants:
        message = f"The role {role} lacks rights, so have the owner of the database {name} run there: "
        raise Refused("database_rights", message + " ".join(grants))
    if not folds_letter_case():
        raise Refused("database_locale", WRONG_LOCALE)


def folds_letter_case() -> bool:
    """Under the locale C, É has no small letter. Under a Turkish one, that of I is not i."""
    return bool(execute("SELECT lower('ÉЖI') = 'éжi' AND upper('éжi') = 'ÉЖI'").fetchone()[0])


def migrate(if_it_fails: str) -> None:
    # In a process of its own, since this one may have started without the web's apps.
    if subprocess.run([*ASSAY, "migrate", "--verbosity=0"], stdin=subprocess.DEVNULL).returncode:
        raise Refused("migration_failed", if_it_fails)


def applied_migrations() -> Migrations:
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('django_migrations')")
        if cursor.fetchone() == (None,):
            return set()
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


@cache
def known_migrations() -> Migrations:
    """Found by their file names, since loading Django's migration graph would cost each command half a second."""
    known = set()
    for app in settings.ALL_APPS:
        top, *below = app.partition(".apps.")[0].split(".")
        spec = find_spec(top)
        assert spec and spec.origin
        package = Path(spec.origin).parent.joinpath(*below)
        known |= {(package.name, path.stem) for path in package.glob("migrations/[0-9]*.py")}
    return known


def refuse_newer(applied: Migrations) -> None:
    unknown = sorted(f"{app}.{name}" for app, name in applied - known_migrations() if app in OWN_APPS)
    if unknown:
        raise WrongState(
            "newer_database", f"The database was written by a newer Assay (it has {unknown[-1]}). Upgrade Assay."
        )
