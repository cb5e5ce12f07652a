"""The SQL interface, through a real login."""

import re
import subprocess

import psycopg
import pytest
from django.db import transaction
from psycopg.errors import InsufficientPrivilege

from hub import apps
from hub.batches.loads import get_batch, get_load, submit_load
from hub.batches.maintenance import set_maintenance
from hub.db.side_connection import side_connection
from hub.db.statements import execute
from hub.errors import Forbidden, Unavailable
from hub.landing import provision
from hub.landing.access import revoke_sql_access, sql_access
from hub.landing.reader import Reader
from hub.models import Load, Site, SqlLogin
from hub.queues.queue import work_until
from hub.schema.entities import BUILT_IN
from portal.db.programs import OLDEST_MAJOR, find_program
from tests.hub.queues.helpers import ACTOR, add, applied, filled, land, names, one, set_up
from tests.paths import ROOT


def run(location, client, load):
    return work_until(get_batch(location, one(client, "SELECT submit_load(%s, 'default')", load)))


def test_rows_by_insert_and_copy_combine_in_their_order(location, client):
    applied(location, [{"key": "A", "name": "Old", "city": "Gent", "type": "Office", "wing": "B"}])
    load = one(client, "SELECT new_load('nightly ETL')")
    land(client, load, "A", "First")
    with client.cursor().copy(
        "COPY landing_site (load_id, key, name, type, attributes) FROM STDIN (FORMAT csv)"
    ) as copy:
        copy.write(f'{load},A,Last,,"{{""floor"": 1.50}}"\n{load},A,,"","{{""wing"": null}}"\n')
    batch = run(location, client, load)
    assert client.execute("SELECT name, city, type, attributes FROM sites").fetchall() == [
        ("Last", "Gent", None, {"floor": "1.50"})
    ]
    assert one(client, "SELECT status FROM batches WHERE id = %s", batch.pk) == "done"
    assert one(client, "SELECT program FROM loads WHERE id = %s", load) == "nightly ETL"
    assert one(client, "SELECT count(*) FROM landing_site") == 0


def test_rest_and_sql_fill_each_others_loads(location, client):
    by_rest, by_sql = filled(location, [{"key": "A", "name": "rest"}]), one(client, "SELECT new_load()")
    land(client, by_rest.pk, "A", "sql")
    land(client, by_sql, "B", "sql")
    add(get_load(location, by_sql), [{"key": "B", "name": "rest"}])
    run(location, client, by_rest.pk)
    work_until(submit_load(get_load(location, by_sql), actor=ACTOR))
    assert names(location) == {"A": "sql", "B": "rest"}


def test_rejected_rows_are_in_the_view_of_messages(location, client):
    load = one(client, "SELECT new_load()")
    client.execute("INSERT INTO landing_site (load_id, key, country) VALUES (%s, 'A', 'Belgum')", [load])
    batch = run(location, client, load)
    found = client.execute('SELECT key, line, "column", value, code FROM messages WHERE batch_id = %s', [batch.pk])
    assert found.fetchall() == [("A", 1, "country", "Belgum", "unknown_code")]


def test_the_login_does_not_discard_an_upload(client, upload):
    previewed = upload("sites.csv", "key\nA\n", preview=True)
    with pytest.raises(psycopg.Error, match="did not come by SQL"):
        client.execute("SELECT cancel_load(%s)", [previewed["load"]])


def test_maintenance_is_a_sql_error(location, client):
    set_maintenance(location, True)
    with pytest.raises(psycopg.Error, match="in maintenance") as error:
        client.execute("SELECT new_load()")
    assert (error.value.sqlstate, error.value.diag.message_detail) == ("AS503", "maintenance")


@pytest.mark.parametrize("name", ["floor_area", "Floor Area", "Site floor area"])
def test_an_attribute_that_spells_a_declared_field_is_that_field(location, client, name):
    set_up(location, '[entities.site.attributes]\nfloor_area = { kind = "decimal" }')
    load = one(client, "SELECT new_load()")
    insert = "INSERT INTO landing_site (load_id, key, attributes) VALUES (%s, 'A', jsonb_build_object(%s::text, 12.50))"
    client.execute(insert, [load, name])
    run(location, client, load)
    assert one(client, "SELECT floor_area FROM sites") == 12.5


@pytest.mark.parametrize("names", [[""], ["a\x1fb", None, "c"], ["\x1e", None, ""]])
def test_landed_values_are_read_back_as_they_are(location, client, names):
    load = one(client, "SELECT new_load()")
    client.execute("INSERT INTO landing_site (load_id, name) SELECT %s, unnest(%s::text[])", [load, names])
    [(cells, _)] = Reader(side_connection(), Load.unscoped.get(pk=load), BUILT_IN[0], ["name"]).chunks()
    assert cells["name"].to_list() == names


def test_tables_and_views_follow_the_configuration(location, client):
    domain = '[domains.customer]\nmatch = "key"\nfields = { "Trade name" = {} }\n'
    set_up(location, domain + '[entities.site.attributes]\n"Floor \\"area\\"" = { kind = "decimal" }')
    load = one(client, "SELECT new_load()")
    client.execute('INSERT INTO landing_site (load_id, key, "Floor ""area""") VALUES (%s, \'A\', 12.50)', [load])
    client.execute(
        "INSERT INTO landing_customer (load_id, publisher, key, \"Trade name\") VALUES (%s, 'erp', '1', 'Acme')", [load]
    )
    run(location, client, load)
    assert one(client, 'SELECT "Floor ""area""" FROM sites') == 12.5
    assert one(client, 'SELECT "Trade name" FROM golden_customer') == "Acme"
    set_up(location, domain, replace=True)
    assert 'Floor "area"' not in [column.name for column in client.execute("TABLE landing_site").description]


def test_a_clients_transaction_holds_up_only_a_change_of_what_it_uses(location, client, monkeypatch):
    monkeypatch.setattr(provision, "PATIENCE", "50ms")
    with client.transaction():
        land(client, one(client, "SELECT new_load()"), "A")
        client.execute("TABLE sites")
        set_up(location, '[location]\ntime_zone = "Europe/Brussels"')
        with pytest.raises(Unavailable, match="SQL client"):
            set_up(location, "[entities.site.attributes]\nwing = {}")
    set_up(location, "[entities.site.attributes]\nwing = {}")
    assert client.execute("SELECT wing FROM sites").fetchall() == []


def test_the_login_reaches_nothing_of_another_location(location, new_location, client):
    other = new_location()
    applied(other, [{"key": "secret", "country": "nowhere"}, {"key": "hidden"}])
    theirs = filled(other, [{"key": "waiting"}])
    sql_access(other)
    for view in ("sites", "loads", "batches", "messages", "landing_site"):
        assert one(client, f"SELECT count(*) FROM {view}") == 0
    options = "SELECT DISTINCT reloptions FROM pg_class WHERE relkind = 'v' AND relnamespace = %s::regnamespace"
    assert client.execute(options, [f"loc_{location.pk}"]).fetchall() == [(["security_barrier=true"],)]
    for call in ("SELECT submit_load(%s)", "SELECT cancel_load(%s)", "INSERT INTO landing_site (load_id) VALUES (%s)"):
        with pytest.raises(psycopg.Error, match="has no load"):
            client.execute(call, [theirs.pk])
    for statement in (f"TABLE loc_{other.pk}.sites", f"SELECT loc_{other.pk}.new_load()"):
        with pytest.raises(InsufficientPrivilege):
            client.execute(statement)


def test_the_login_can_do_nothing_else(client):
    for statement in (
        "TABLE public.hub_site",
        "TABLE public.auth_user",
        "SELECT public.assay_cancel_load(1, 1)",
        "UPDATE loads SET status = 'open'",
        "DELETE FROM batches",
        "UPDATE landing_site SET load_id = 1",
        "DELETE FROM landing_site",
        "TRUNCATE landing_site",
        "INSERT INTO landing_site (load_id, load_row) OVERRIDING SYSTEM VALUE VALUES (1, 1)",
        "INSERT INTO landing_site (load_id, load_marks) VALUES (1, '1')",
        "CREATE TABLE mine (id integer)",
        "CREATE TEMPORARY TABLE hub_load (id integer)",
        "CREATE SCHEMA mine",
    ):
        with pytest.raises(InsufficientPrivilege):
            client.execute(statement)
    writable = "SELECT relname FROM pg_class WHERE relkind IN ('r', 'v') AND has_any_column_privilege(oid, 'INSERT')"
    assert {name for (name,) in client.execute(writable)} == {
        f"landing_{name}" for name in ("site", "source", "event", "user")
    }


def test_renewing_or_revoking_ends_the_old_login_and_its_sessions(location):
    for end in (sql_access, revoke_sql_access):
        url = sql_access(location)
        with psycopg.connect(url, autocommit=True) as old:
            end(location)
            with pytest.raises(psycopg.Error):
                old.execute("TABLE sites")
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url)


def test_a_role_that_may_not_create_logins_is_told_so(location):
    with transaction.atomic():
        execute("CREATE ROLE plain; GRANT plain TO CURRENT_USER; SET LOCAL ROLE plain")
        with pytest.raises(Forbidden, match="CREATEROLE"):
            sql_access(location)
        transaction.set_rollback(True)


def test_a_migration_rebuilds_the_views_and_a_missing_role(location):
    url = sql_access(location)
    role = SqlLogin.objects.of(location).get().role
    provision.drop_views()
    execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
    apps.install_sql()
    with psycopg.connect(url) as client:
        assert one(client, "SELECT count(*) FROM sites") == 0


def test_the_psql_example_of_the_docs_runs(location, assay, server):
    page = (ROOT / "docs/reference/sql.md").read_text()
    example = re.search(r"```sql\n(.*?)```", page, re.DOTALL)[1]
    url = assay("sql-access", "--location", location).stdout.strip()
    psql = subprocess.run(
        [find_program("psql", OLDEST_MAJOR, or_newer=True).path, "-X", url],
        input=example,
        capture_output=True,
        text=True,
    )
    assert (psql.returncode, psql.stderr) == (0, "")
    assert "Head office" in psql.stdout
    assert "unknown_code" in psql.stdout
    assert sorted(Site.objects.of(location).values_list("key", flat=True)) == ["ANT-01", "BRU-01"]
