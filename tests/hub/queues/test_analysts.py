"""Named and read-only logins, and what their views show to real clients."""

import re
import shutil
import subprocess
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege
from psycopg.sql import SQL

from hub.db.statements import execute
from hub.errors import Refused
from hub.landing.access import revoke_sql_access, sql_access
from hub.landing.typed_columns import typed_column
from hub.models import Load
from hub.schema.fields import Field
from hub.upkeep.configure import configure as set_up
from tests.hub.golden.hub import Hub
from tests.paths import ROOT

MODEL = """
[entities.site.attributes]
floor_area = { kind = "decimal" }
floors = { kind = "integer", many = true }
opened = { kind = "date" }
audited = { kind = "datetime" }
leased = { kind = "boolean" }

[domains.customer]
rules = [{ exact = ["email"] }]
fields = { name = { required = true }, email = { kind = "email" }, staff = { kind = "integer" } }
publishers = { erp = {}, crm = {} }
"""
SITES = """key,floor_area,floors,opened,audited,leased
A,120.5,1;2,2024-02-29,2026-07-01T09:00:00+02:00,yes
B,79.5,,,,
"""


@pytest.fixture
def analyst(location):
    with psycopg.connect(sql_access(location, "bi", read_only=True), autocommit=True) as client:
        yield client


def test_each_login_is_renewed_and_revoked_by_itself(location):
    etl, first, other = sql_access(location, "etl"), sql_access(location, "bi", True), sql_access(location)
    renewed = sql_access(location, "bi")
    revoke_sql_access(location)
    for ended in (first, other):
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(ended)
    with psycopg.connect(etl, autocommit=True) as client:
        (load,) = client.execute("SELECT new_load()").fetchone()
    assert Load.unscoped.get(pk=load).actor == "SQL login etl"
    with psycopg.connect(renewed, autocommit=True) as client:
        assert client.execute("SELECT id FROM loads").fetchall() == [(load,)]
        for statement in (
            "SELECT new_load()",
            f"SELECT submit_load({load})",
            f"SELECT cancel_load({load})",
            f"INSERT INTO landing_site (load_id, key) VALUES ({load}, 'A')",
        ):
            with pytest.raises(InsufficientPrivilege):
                client.execute(statement)
    with pytest.raises(Refused, match="bi, etl"):
        revoke_sql_access(location)


def test_views_have_the_types_of_their_fields(location, analyst, configure, upload):
    configure(MODEL)
    upload("sites.csv", SITES)
    Hub(location).put("erp", "E1", name="Alder", staff="12")
    row = analyst.execute("SELECT floor_area, floors, opened, audited, leased FROM sites WHERE key = 'A'").fetchone()
    assert row == (Decimal("120.5"), [1, 2], date(2024, 2, 29), datetime(2026, 7, 1, 7, tzinfo=UTC), True)
    assert analyst.execute("SELECT staff + 1 FROM golden_customer").fetchall() == [(13,)]
    frame = pl.read_database("SELECT floor_area, opened, leased FROM sites", analyst)
    assert (frame["floor_area"].sum(), frame["opened"].dtype, frame["leased"].dtype) == (200, pl.Date, pl.Boolean)


@pytest.mark.skipif(not shutil.which("psql"), reason="needs psql")
def test_psql_sums_a_declared_attribute(location, configure, upload, assay):
    configure(MODEL)
    upload("sites.csv", SITES)
    url = assay("sql-access", "--name", "bi", "--read-only", "--location", str(location)).stdout.strip()
    summed = subprocess.run(["psql", url, "-XAtc", "SELECT sum(floor_area) FROM sites"], capture_output=True, text=True)
    assert summed.stdout == "200.0\n"


def test_a_value_that_is_not_converted_yet_fails_no_query(location, analyst, upload):
    upload("sites.csv", "key,opened,floor_area\nA,2026-02-31,about 3\nB,2026-02-28,٣\n")
    set_up(location, MODEL, "test")
    rows = analyst.execute("SELECT opened, floor_area FROM sites ORDER BY key").fetchall()
    assert rows == [(None, None), (date(2026, 2, 28), None)]


def test_every_real_date_is_cast_and_no_other(database):
    years = (1900, 2000, 2023, 2024)
    days = {date(year, 1, 1) + timedelta(day) for year in years for day in range(366)}
    texts = [f"{year}-{month:02}-{day:02}" for year in years for month in range(14) for day in range(33)]
    query = SQL("SELECT {} FROM (SELECT jsonb_build_object('day', unnest({}::text[])) AS attributes) AS sent")
    cast = {day for (day,) in execute(query.format(typed_column(Field("day", "date")), texts))}
    assert cast == {None, *(day for day in days if day.year in years)}


def test_history_has_a_row_for_each_changed_field(location, analyst, upload):
    upload("sites.csv", "key,name,wing\nA,Depot,east\nB,Shop,\n")
    upload("sources.csv", "key,site\nM,A\n")
    upload("sites.csv", "key,name,wing\nA,Store,west\n")
    upload("sources.csv", "key,site\nM,B\n")
    upload("sites.csv", "key,operation\nA,delete\n")
    query = "SELECT key, operation, field, before, after FROM history ORDER BY batch_id, key, field"
    assert analyst.execute(query).fetchall() == [
        *((key, "create", None, None, None) for key in "ABM"),
        ("A", "update", "name", "Depot", "Store"),
        ("A", "update", "wing", "east", "west"),
        ("M", "update", "site", "A", "B"),
        ("A", "delete", None, None, None),
    ]


def test_links_quarantine_and_the_history_of_golden_records(location, new_location, analyst, configure):
    other = new_location()
    for each in (other, location):
        set_up(each, MODEL, "test")
        hub = Hub(each)
        hub.put("erp", "E1", name="Alder", email="a@example.com")
        hub.put("crm", "C1", name="Alder NV", email="a@example.com")
        hub.put("crm", "C2", name="Birch")
        hub.put("crm", "C3", email="c@example.com")
        alder, birch = hub.id("E1"), hub.id("C2")
        hub.decide("merge", [alder, birch])
    links = analyst.execute("SELECT entity, golden_id, publisher, key FROM links ORDER BY key").fetchall()
    assert links == [("customer", alder, *link) for link in (("crm", "C1"), ("crm", "C2"), ("erp", "E1"))]
    cases = analyst.execute("SELECT key, cause, golden_id, candidates, sent FROM quarantine").fetchall()
    assert cases == [("C3", "missing_value", None, [], {"email": "c@example.com"})]
    query = "SELECT key, operation, before, after FROM history ORDER BY batch_id, operation"
    assert analyst.execute(query).fetchall() == [
        (alder, "create", None, None),
        (alder, "update", "Alder", "Alder NV"),
        (birch, "create", None, None),
        (birch, "merge", None, alder),
        (alder, "update", "Alder NV", "Birch"),
    ]


def test_the_manual_lists_every_column(analyst):
    manual = (ROOT / "docs/reference/sql.md").read_text()
    for (view,) in analyst.execute("SELECT table_name FROM information_schema.views WHERE table_schema LIKE 'loc%'"):
        listed = re.search(rf"^\| `{view}` \|.*\|([^|]*)\|$", manual, re.MULTILINE)[1]
        columns = [column.name for column in analyst.execute(f"TABLE {view}").description]
        assert re.findall(r"`(\w+)`", listed) == columns, view
