"""Cells and keys whose meaning depends on the rest of their column, or on what is stored."""

from importlib import import_module

import pytest
from django.db import transaction

from hub.batches.loads import open_load, submit_load
from hub.db.statements import execute
from hub.models import Site
from hub.queues.queue import work_until
from tests.uploads.helpers import codes, error_workbook, saved
from uploads.loading.json_rows import add_records


@pytest.fixture
def read(configure, upload, records, monkeypatch):
    """The stored values of one column, which arrives a few rows at a time."""
    monkeypatch.setattr("uploads.readers.text.BLOCK_BYTES", 16)

    def stored(kind, cells):
        configure(f'entities.site.attributes.value = {{ kind = "{kind}" }}')
        upload("sites.csv", "key;value\n" + "".join(f"S{number};{cell}\n" for number, cell in enumerate(cells)))
        found = records("site")
        return [found.get(f"S{number}", {}).get("attributes", {}).get("value") for number in range(len(cells))]

    return stored


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["23/07/48", "14/02/75", "30/11/99"], ["1948", "1975", "1999"]),
        (["23/07/48", "1962-05-06"], ["1948", "1962"]),
        (["23/07/48", "31/12/2045", "23/07/52"], ["2048", "2045", "2052"]),
        (["23/07/48", "14/02/15", "14/02/20"], [None, "2015", "2020"]),
        (["23/07/29", "14/02/98", "14/02/20"], ["2029", "1998", "2020"]),
        (["23/07/20", "14/02/1975"], ["2020", "1975"]),
    ],
)
def test_the_rest_of_the_column_settles_the_century(read, cells, years):
    assert [date and date[:4] for date in read("date", cells)] == years


def test_a_column_in_one_currency_loads(read):
    assert read("decimal", ["€ 1.200", "44,50 EUR", "7"]) == [1200, 44.5, 7]


def test_a_column_in_two_currencies_is_ambiguous(read):
    assert read("decimal", ["€ 12,50", "€ 3", "€ 4", "$ 44"]) == [None] * 4


def test_the_error_workbook_of_two_currencies_loads_once_it_has_one(location, configure, upload, records):
    configure('entities.site.attributes.rent = { kind = "decimal" }')
    book = error_workbook(location, upload("sites.csv", "key,rent\nA,€ 12\nB,$ 44\n"))
    assert set(codes(upload("errors.xlsx", saved(book)))) >= {"ambiguous_number"}
    assert records("site") == {}
    book.active["B3"] = "€ 40"
    upload("errors.xlsx", saved(book))
    assert [site["attributes"]["rent"] for site in records("site").values()] == [12, 40]


def test_invisible_characters_make_no_second_record(upload, records):
    upload("sites.csv", "key,name\nA-1,Old\n")
    upload("users.csv", "email\nann@example.org\n")
    upload("sites.csv", "key,name\n\u200e A\u00ad-1\u200d\u202c,\u200fNew\n")
    upload("users.csv", "email,sites\n\u202aann@example.org\u202c,\u2066A-1\u2069\n")
    assert {key: site["name"] for key, site in records("site").items()} == {"A-1": "\u200fNew"}
    assert {key: user["sites"] for key, user in records("user").items()} == {"ann@example.org": ["A-1"]}


def test_an_upgrade_makes_stored_keys_visible(location, upload, records):
    upload("sites.csv", "key\nA\nB\nC\n")
    for key, marked in (("A", "\u200eA"), ("C", "B\u200f")):
        Site.objects.of(location).filter(key=key).update(key=marked)
    twin = Site.objects.of(location).get(key="B\u200f")
    with transaction.atomic():
        for statement in import_module("uploads.migrations.0003_visible_keys").STATEMENTS:
            execute(statement)
    assert list(records("site")) == ["A", "B", f"B({twin.pk})"]


@pytest.fixture(params=[0, 10**9], ids=["by index", "by scan"])
def either_search(request, monkeypatch):
    monkeypatch.setattr("hub.engine.twins.PROBES_A_KEY", request.param)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize(
    ("stored", "sent"), [("00417", "417"), ("417", "0417"), ("417", "417.0"), ("École-Nord", "éCOLE-nord")]
)
def test_a_key_that_nearly_is_a_stored_one_is_named_at_its_row(upload, stored, sent):
    upload("sites.csv", f"key\n{stored}\n4170\nÉcole\n")
    report = upload("sites.csv", f"key\nNEW\n{sent}\n41\n")
    [message] = report["messages"]
    assert (report["status"], message["code"], message["line"]) == ("warning", "similar_key", 3)
    assert f"beside '{stored}'" in message["message"]


@pytest.mark.usefixtures("either_search")
def test_a_file_that_lost_its_zeros_is_held(upload, records):
    upload("sites.csv", "key\n00417\n00418\n10419\n")
    assert upload("sites.csv", "key\n417\n418\n10419\n")["status"] == "held"
    assert len(records("site")) == 3


@pytest.mark.usefixtures("either_search")
def test_a_user_without_a_key_is_told_from_the_one_with_that_address(upload):
    upload("users.csv", "key,email\nU1,Ann@example.org\nU2,bob@example.org\n")
    assert codes(upload("users.csv", "email\nann@example.org\ncy@example.org\n"), "warning") == ["similar_key"]


@pytest.mark.usefixtures("either_search")
def test_publishers_have_their_own_keys(upload, configure):
    configure("[domains.customer.fields]\nname = {}")
    upload("customers.csv", "publisher,key,name\nerp,007,Alder\n")
    report = upload("customers.csv", "publisher,key,name\ncrm,7,Birch\nerp,7,Cedar\n")
    assert [(message["code"], message["line"]) for message in report["messages"]] == [("similar_key", 3)]


def test_two_currencies_are_ambiguous_in_rows_that_came_without_a_file(location, configure, records):
    configure('entities.site.attributes.rent = { kind = "decimal" }')
    load = open_load(location, actor="test")
    add_records(
        load, "site", "", [{"key": "A", "rent": "€ 12"}, {"key": "B", "rent": "$ 4"}, {"key": "C", "rent": "5"}]
    )
    work_until(submit_load(load, "default", actor="test"))
    assert list(records("site")) == ["C"]
