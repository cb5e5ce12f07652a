"""Files into and out of a domain."""

import csv
import io
import json

import pytest

from hub.golden.reading.find import find_golden, golden_json
from tests.uploads.helpers import codes, error_workbook, exported, outcome, saved

CUSTOMERS = "publisher,key,email,orders\nerp,1,ann@example.org,2\ncrm,a;b,ann@example.org,\ncrm,c,bo@example.org,\n"


@pytest.fixture(autouse=True)
def domain(configure):
    configure("""
        [domains.customer]
        fields = { email = { kind = "email" }, orders = { kind = "integer" } }
        rules = [{ exact = ["email"] }]
        publishers = { erp = {}, crm = {} }
    """)


def table(location, **options):
    return list(csv.DictReader(io.StringIO(exported(location, "customer", **options).decode())))


def test_golden_records_and_their_links_are_exported(location, upload):
    first = upload("customers.csv", CUSTOMERS)
    lines = list(map(json.loads, exported(location, "customer", "jsonl").splitlines()))
    assert lines == golden_json(location, "customer", find_golden(location, "customer"))
    ann = next(row for row in table(location) if row["email"] == "ann@example.org")
    assert (list(ann), ann["links"]) == (["golden_id", "email", "orders", "links"], '"crm:a;b";erp:1')
    links = table(location, links=True)
    assert [list(link.values())[1:] for link in links if link["golden_id"] == ann["golden_id"]] == [
        ["crm", "a;b"],
        ["erp", "1"],
    ]
    upload("customers.csv", "key,operation\nc,delete\n", publisher="crm")
    assert (len(table(location)), table(location, links=True, as_of=first["batch"])) == (1, links)


def test_a_sender_bound_to_one_publisher_cannot_name_another(upload):
    report = upload("customers.csv", CUSTOMERS, publisher="erp", only_publisher=True)
    assert (outcome(report), set(codes(report))) == ({"customer": {"created": 1, "rejected": 2}}, {"wrong_publisher"})


def test_an_error_workbook_keeps_its_publisher(location, upload):
    book = error_workbook(location, upload("customers.csv", "key,email\n,ann@example.org\n", publisher="crm"))
    book.active["A2"] = "7"
    upload("errors.xlsx", saved(book))
    assert [(link["publisher"], link["key"]) for link in table(location, links=True)] == [("crm", "7")]
