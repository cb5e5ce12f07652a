import random

import psycopg
import tomli_w
from django.db import connection
from django.test.utils import CaptureQueriesContext

from hub.db.statements import execute
from hub.landing.access import sql_access
from tests.hub.golden.hub import CUSTOMERS, Hub


def customers(count):
    return [{"key": f"K{n}", "name": f"Firm {n}", "email": f"desk{n // 3}@example.org"} for n in range(count)]


def test_the_order_of_rows_changes_nothing(new_location, configure):
    results = []
    for seed in range(3):
        hub = Hub(new_location())
        configure(CUSTOMERS, location=hub.location)
        hub.send("erp", *random.Random(seed).sample(customers(30), 30))
        results.append([golden | {"golden_id": None} for golden in hub.goldens()])
    assert len(results[0]) == 10
    assert results[0] == results[1] == results[2]


def test_the_same_input_again_writes_nothing(hub):
    def row_versions():
        tables = ("hub_contribution", "hub_link", "hub_goldenrecord", "hub_request", "hub_superseded")
        query = "SELECT ctid, xmin FROM {} WHERE location_id = {} ORDER BY ctid"
        return [execute(query.format(table, hub.location.pk)).fetchall() for table in tables]

    hub.open("erp", "crm").send("erp", *customers(6), {"key": "nameless"})
    hub.read("erp")
    before = row_versions()
    assert hub.send("erp", *customers(6), {"key": "nameless"})["counts"]["customer"]["unchanged"] == 7
    assert row_versions() == before


def test_the_number_of_statements_does_not_grow_with_the_rows(new_location, configure):
    counts = []
    for rows in (10, 1000):
        hub = Hub(new_location())
        configure(CUSTOMERS, location=hub.location)
        hub.open("erp", "crm")
        with CaptureQueriesContext(connection) as queries:
            hub.send("erp", *customers(rows))
            hub.ack("erp", *hub.read("erp"))
            hub.send("erp", *({**row, "city": "Ghent"} for row in customers(rows)))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_changed_domain_loses_no_data(hub, configure):
    hub.put("erp", "E1", name="Acme", city="Ghent", staff="1 200")
    golden_id = hub.id("E1")
    configure(CUSTOMERS.replace('city = { kind = "text" }', 'staff = { kind = "integer" }'), replace=True)
    assert (hub.golden("E1")["staff"], "city" in hub.golden("E1")) == (1200, False)
    configure(CUSTOMERS.replace('city = { kind = "text" }', 'city = { kind = "date" }'), replace=True)
    assert hub.golden("E1")["city"] is None
    configure(CUSTOMERS.replace('"email" }', '"email", required = true }'), replace=True)
    assert (hub.causes(), hub.id("E1")) == ({"E1": "missing_value"}, golden_id)
    configure("", replace=True)
    configure(CUSTOMERS, replace=True)
    assert (hub.causes(), hub.id("E1"), hub.golden("E1")["city"]) == ({}, golden_id, "Ghent")
    assert configure(CUSTOMERS + "\n[jobs.nightly]\n").batches == []


def test_odd_field_names_and_values_stay_text(configure, location):
    names = ["a.*", 'it\'s "x" {0}', "key name", "values"]
    fields = {name: {"rank": ["erp"]} for name in names}
    thing = {"match": "key", "fields": fields, "publishers": {"erp": {"channel": True}, "crm": {}}}
    configure(tomli_w.dumps({"domains": {"thing": thing}}))
    hub, values = Hub(location, "thing").open("erp"), dict.fromkeys(names, '100% "\\N",\n%(x)s {}')
    hub.put("crm", "%s", **values)
    hub.take("erp", "{0}")
    assert (hub.golden("{0}").items() >= values.items(), hub.read("erp")) == (True, [])


def test_golden_records_are_found_by_value_and_search(pair):
    pair.put("erp", "E2", name="Éclair Bakery", phone="+32 2 555 01 00")
    for filters in ({"values": {"phone": "02 555 01 00", "city": ""}}, {"search": "bakery éclair"}, {"search": "E2"}):
        assert pair.goldens(**filters) == [pair.golden("E2")]


def test_the_sql_login_reads_golden_records(pair):
    with psycopg.connect(sql_access(pair.location)) as client:
        rows = client.execute("SELECT golden_id, city, links FROM golden_customer").fetchall()
    assert rows == [(pair.id("E1"), "Ghent", pair.golden("E1")["links"])]


def test_a_large_file_names_the_lines_of_its_quarantine(hub, upload):
    rows = "".join(f"K{line},{'' if line == 4000 else 'Firm'},,,,\n" for line in range(2, 4002))
    result = upload("customers.csv", f"key,name,email,phone,city,founded\n{rows}", publisher="erp")
    assert [(message["line"], message["code"]) for message in result["messages"]] == [(4000, "missing_value")]


def test_a_file_without_a_publisher_is_asked_for_one(hub, upload):
    (message,) = upload("customers.csv", "key,name\n1,Acme\n", entity="customer")["messages"]
    assert "need a publisher. Name the system that sends them: crm, erp, shop." in message["message"]
