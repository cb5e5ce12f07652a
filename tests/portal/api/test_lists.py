"""Totals, and the filters of golden records."""

import pytest

from hub.upkeep.configure import configure
from tests.portal.admin.estate import send
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api


@pytest.fixture(scope="module")
def api(new_location):
    api = Api(new_location(), hooks=[check_answer])
    configure(
        api.location, '[domains.bill]\nmatch = "key"\nfields = { town = {}, total = { kind = "integer" } }', "test"
    )
    send(api.location, "sites.csv", "key,city\nA,Ghent\nB,Ghent\nC,ghent\n")
    send(api.location, "bills.csv", "key,town,total\n1,Liège,900\n2,Mons,1000\n3,Ghent,5\n", publisher="erp")
    return api


@pytest.mark.parametrize(
    ("path", "total"),
    [
        ("records/site?city=Ghent", 2),
        ("records/site?changed_since=0", 3),
        ("records/bill?town=Mons&town=Ghent", 2),
        ("records/bill?total.min=900&total.max=1000", 2),
        ("records/bill?key=1&key=3&publisher=erp", 2),
        ("records/bill?town.not=Mons", 2),
        ("records/bill?changed_since=0", 3),
        ("batches?status=done", 2),
    ],
)
def test_each_page_gives_the_total_of_all(api, path, total):
    first = api.get(f"{path}&limit=1&total=true").json()
    assert (len(first["results"]), first["total"], api.get(first["next"]).json()["total"]) == (1, total, total)
    assert "total" not in api.get(path).json()


def test_a_field_called_total_is_still_a_filter(api):
    assert [bill["town"] for bill in api.get("records/bill?total=900&search=liege").json()["results"]] == ["Liège"]
