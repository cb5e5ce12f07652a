"""Setting a database up, upgrading it, and refusing one that does not fit."""

import psycopg
import pytest
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from hub.db.statements import execute
from hub.errors import WrongState
from portal.db.database import known_migrations, prepare

FORGET_A_MIGRATION = "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'"


def test_the_quick_list_of_migrations_is_that_of_django(database):
    assert known_migrations() == set(MigrationLoader(connection).disk_migrations)


def test_a_newer_database_is_refused(database):
    with pytest.raises(WrongState, match="newer Assay"), transaction.atomic():
        execute("INSERT INTO django_migrations (app, name, applied) VALUES ('hub', '9999_future', now())")
        prepare()


def test_an_outside_database_is_set_up_on_first_use_but_upgraded_only_when_asked(assay, succeed, outside_database):
    outside = outside_database()
    succeed("location", "create", "acme/main", env=outside)
    with psycopg.connect(outside["DATABASE_URL"]) as older:
        older.execute(FORGET_A_MIGRATION)

    refused = assay("location", "list", env=outside)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "assay migrate" in refused.stderr
    assert succeed("migrate", "--json", env=outside) == '{"applied": ["sessions.0001_initial"]}\n'
    assert succeed("location", "list", env=outside) == "acme/main\n"


def test_the_embedded_database_upgrades_itself(database):
    execute(FORGET_A_MIGRATION)
    prepare()
    assert "django_session" in connection.introspection.table_names()


def test_a_database_that_cannot_hold_all_text_is_refused(assay, outside_database):
    refused = assay("location", "list", env=outside_database(options="ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"))
    assert refused.returncode == 1
    assert "LATIN1" in refused.stderr
