"""Entities that a location defines itself, and fields that hold many values."""

import io
import json

import openpyxl
import psycopg
import pytest

from hub.batches.loads import get_batch
from hub.config.problems import InvalidConfiguration
from hub.landing.access import sql_access
from hub.queues.queue import work_until
from hub.upkeep.erase import erase_record
from hub.upkeep.record_history import record_history
from tests.hub.engine.helpers import changes, counts, document, faults
from uploads.writers.export import export
from uploads.writers.template import write_template

OWN = """
[entities.company.fields]
name = { required = true }
staff = { kind = "integer" }
markets = { kind = "country", many = true }

[entities.cost_centre]
plural = "Cost centres"
fields = { name = {}, site = {}, opened = { kind = "datetime" }, uses = { list = "energy_type" } }
"""
BOTH = document(
    companies=[{"key": "A", "name": "Acme", "staff": "12", "markets": ["France", "be"], "colour": "red"}],
    cost_centres=[{"key": "A", "name": "Sales", "site": "x", "opened": "2026-07-01 08:00", "uses": "Gas"}],
)
ACME = {"key": "A", "name": "Acme", "staff": 12, "markets": ["BE", "FR"], "attributes": {"colour": "red"}}


@pytest.fixture
def loaded(configure, upload):
    configure(OWN)
    return upload("both.json", BOTH)


def exported(location, entity, format="csv", **options):
    return b"".join(export(location, entity, format, **options))


def test_each_entity_has_its_own_keys_and_fields(loaded, records, location):
    assert (counts(loaded, "company"), counts(loaded, "cost_centre")) == ({"created": 1}, {"created": 1})
    assert records("company") == {"A": ACME}
    assert records("Cost centres")["A"]["uses"] == "gas"
    assert json.loads(exported(location, "company", "jsonl")) == ACME
    assert [change["after"]["name"] for change in changes(loaded)] == ["Acme", "Sales"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
def test_an_export_uploaded_again_changes_nothing(loaded, upload, location, format):
    for entity, file in (("company", "companies"), ("cost_centre", "cost centres")):
        assert counts(upload(f"{file}.{format}", exported(location, entity, format)), entity) == {"unchanged": 1}


def test_faulty_rows_are_rejected(loaded, upload):
    report = upload("companies.csv", "key,name,staff,markets\nB,,1,\nC,C,few,\nD,D,1,BE; Narnia\nE,E,,\n")
    assert [(line, column) for line, column, _ in faults(report)] == [(2, "name"), (3, "staff"), (4, "markets")]
    assert "'Narnia'" in report["messages"][2]["message"]
    assert counts(report, "company") == {"created": 1, "rejected": 3}


def test_history_as_of_undo_and_erase(loaded, upload, undo, records, location):
    before = exported(location, "company")
    changed = upload("companies.csv", "key,new_key,markets\nA,B,NL\n")
    assert record_history(location, "company", "B")[-1]["before"] == {"key": "A", "markets": ["BE", "FR"]}
    assert exported(location, "company", as_of=loaded["batch"]) == before
    undo(changed)
    undo(upload("companies.csv", "key,operation\nA,delete\n"))
    assert records("company") == {"A": ACME}
    erase_record(location, "company", "A")
    assert (records("company"), list(records("cost_centre"))) == ({}, ["A"])


def test_a_large_load_of_two_entities_is_told_apart(configure, upload, undo, records):
    configure(OWN)
    rows = [{"key": f"K{number}", "name": "x"} for number in range(6_000)]
    report = upload("both.json", document(companies=rows, cost_centres=rows))
    assert counts(report, "company") == counts(report, "cost_centre") == {"created": 6_000}
    assert counts(undo(report), "company") == {"deleted": 6_000}
    assert records("cost_centre") == {}


def test_sql_has_a_landing_table_and_a_view(loaded, location):
    with psycopg.connect(sql_access(location), autocommit=True) as client:
        [(load,)] = client.execute("SELECT new_load()")
        client.execute("INSERT INTO landing_company (load_id, key, markets) VALUES (%s, 'A', 'nl;DE')", [load])
        [(batch,)] = client.execute("SELECT submit_load(%s)", [load])
        work_until(get_batch(location, batch))
        assert client.execute("TABLE companies").fetchall() == [("A", "Acme", 12, ["DE", "NL"], {"colour": "red"})]
        assert client.execute("SELECT name FROM cost_centres").fetchall() == [("Sales",)]


def test_the_template_has_a_sheet_for_each(loaded, location):
    write_template(location, out := io.BytesIO())
    assert [cell.value for cell in openpyxl.load_workbook(out)["Companies"][1]] == ["key", "name", "staff", "markets"]


def test_a_domain_answers_to_its_plural_and_to_its_name_with_an_s(configure, upload):
    configure("[domains.company]\nmatch = 'key'\nfields = { name = {} }\npublishers = { crm = {} }")
    for file in ("companies.csv", "Companys.csv"):
        assert upload(file, "key,name\n1,Acme\n")["counts"]["company"]["rows"] == 1


@pytest.mark.parametrize(
    ("declaration", "cell", "stored"),
    [
        ('kind = "integer"', "10; 9;9", [9, 10]),
        ('kind = "decimal"', "1,5; 0.25", [0.25, 1.5]),
        ('kind = "date"', "31/12/2026;01/02/2026", ["2026-02-01", "2026-12-31"]),
        ('kind = "boolean"', "yes;no", [False, True]),
        ('kind = "email"', "b@x.org; a@x.org;", ["a@x.org", "b@x.org"]),
        ('list = "role"', "Manager;user", ["manager", "user"]),
        ('pattern = "[a-z]"', "b;a", ["a", "b"]),
        ('kind = "text"', '"x;y"; 5" pipe', ['5" pipe', "x;y"]),
    ],
)
def test_any_kind_can_hold_many(configure, upload, undo, records, location, declaration, cell, stored):
    configure(f"[entities.site.attributes]\nsome = {{ {declaration}, many = true }}")
    upload("sites.json", document(sites=[{"key": "A", "some": cell}]))
    undo(upload("sites.csv", "key,some\nA,\n"))
    assert records("site")["A"]["attributes"] == {"some": stored}
    assert json.loads(exported(location, "site", "jsonl"))["attributes"] == {"some": stored}
    for format in ("csv", "jsonl"):
        assert counts(upload(f"sites.{format}", exported(location, "site", format)), "site") == {"unchanged": 1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[entities.sight.attributes]\nx = {}", "none of site"),
        ("[entities.site.fields]\nx = {}", "built in"),
        ("[entities.load.fields]\nx = {}", "another `plural`"),
        ("[entities.plot]\nplural = 'Sites'\nfields = { x = {} }", "another entity"),
        ("[entities.plot.fields]\nx = { kind = 'reference', entity = 'plot', required = true }", "cannot be required"),
    ],
)
def test_faulty_definitions_are_refused(configure, text, words):
    with pytest.raises(InvalidConfiguration, match=words):
        configure(text)
