"""A PostgreSQL that somebody else set up, and administers."""

import json
import os
import shutil
from urllib.parse import quote, urlsplit

import psycopg
import pytest

from hub.db import side_connection
from hub.db.session import SETTINGS
from hub.db.statements import execute
from portal.db.embedded import EmbeddedServer

UNUSUAL_DEFAULTS = """
default_transaction_isolation = 'repeatable read'
DateStyle = 'SQL, DMY'
IntervalStyle = 'sql_standard'
TimeZone = 'Pacific/Auckland'
extra_float_digits = -10
statement_timeout = 100
idle_in_transaction_session_timeout = 20
idle_session_timeout = 500
"""


@pytest.fixture(scope="module")
def administered(tmp_path_factory, certificate):
    """A server with TLS, unusual defaults and what only a superuser can add. Gives an installation on it."""
    server = EmbeddedServer(tmp_path_factory.mktemp("administered"))
    server._initialise()
    additions = [
        "CREATE EXTENSION pg_stat_statements",
        "CREATE FUNCTION noted() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'",
        "CREATE EVENT TRIGGER noted ON sql_drop EXECUTE FUNCTION noted()",
        "CREATE PUBLICATION everything FOR ALL TABLES",
    ]
    server._check(
        server.data, "postgres", "--single", "-c", "exit_on_error=on", "assay", statements="\n".join(additions)
    )
    for file in certificate:
        os.chown(shutil.copy(file, server.data), server.data.stat().st_uid, -1)
    newer = "transaction_timeout = 100" if int((server.data / "PG_VERSION").read_text()) >= 17 else ""
    (server.data / "postgresql.auto.conf").write_text(f"ssl = on\n{UNUSUAL_DEFAULTS}{newer}\n")
    server.start()
    url = f"{server.url}?sslmode=verify-full&sslrootcert={quote(str(certificate[0]))}"
    yield {"ASSAY_HOME": str(tmp_path_factory.mktemp("home")), "DATABASE_URL": url}
    server.stop()


def test_all_works_whatever_the_servers_defaults_and_extensions(administered, succeed, outside_database, tmp_path):
    (path := tmp_path / "sites.csv").write_text("key,latitude,longitude\nA,50.846557,4.351697\n")
    assert json.loads(succeed("upload", path, "--json", env=administered))["status"] == "done"
    succeed("diff", path, path, "--key", "key", env=administered, cwd=tmp_path)
    patient = {"autocommit": True, "options": "-c statement_timeout=0 -c idle_session_timeout=0"}
    with psycopg.connect(succeed("sql-access", env=administered).strip(), **patient) as login:
        assert login.pgconn.ssl_in_use
        assert login.execute("SHOW transaction_isolation").fetchone() == ("read committed",)
    succeed("backup", tmp_path / "hub.zip", env=administered)
    plain_owner = outside_database()
    succeed("restore", tmp_path / "hub.zip", env=plain_owner)
    assert "50.846557,4.351697" in succeed("export", "site", env=plain_owner)


def test_both_kinds_of_session_set_what_they_rely_on(database):
    set_here = "SELECT name FROM pg_settings WHERE source = 'session'"
    known = {name for (name,) in execute("SELECT name FROM pg_settings")} & SETTINGS.keys()
    with side_connection.connect() as side:
        assert known <= {name for (name,) in side.execute(set_here)}
    assert known <= {name for (name,) in execute(set_here)}


def test_a_database_that_cannot_fold_letter_case_is_refused(assay, outside_database):
    # From PostgreSQL 17 on, the tests' own server has another provider of locales.
    ended = assay(
        "location", "list", env=outside_database(options="TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'")
    )
    assert (ended.returncode, "LOCALE 'C.UTF-8'" in ended.stderr, ended.stderr.count("\n")) == (1, True, 1)


def test_a_role_that_does_not_own_the_database_is_told_the_grant(assay, succeed, outside_database):
    owner, guest = outside_database(), outside_database()
    name, role = (urlsplit(environment["DATABASE_URL"]).username for environment in (owner, guest))
    guest["DATABASE_URL"] = f"{guest['DATABASE_URL'].removesuffix(role)}{name}"
    with psycopg.connect(owner["DATABASE_URL"], autocommit=True) as administrator:
        administrator.execute(f"GRANT ALL ON DATABASE {name} TO {role}")
        ended = assay("migrate", env=guest)
        assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
        administrator.execute(ended.stderr.partition(": ")[2])
    succeed("location", "list", env=guest)
