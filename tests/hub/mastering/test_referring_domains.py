"""A domain that refers to mastered sites calls them by their keys. `under` selects a subtree of either."""

from hub.models import GoldenRecord
from tests.hub.golden.hub import Hub, codes
from tests.hub.golden.test_edits import exported, upload
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api


def references(lease):
    return lease["site"], lease["also"], lease["portfolio"]


def test_exports_and_lists_have_the_keys_of_sites(leases):
    assert [references(each) for each in leases.export() + leases.goldens()] == [("HALL", ["CAMPUS", "NORTH"], "P")] * 2
    for values in ({"site": "HALL"}, {"site": "crm:HALL"}, {"also": "NORTH"}, {"portfolio": "P"}):
        assert len(leases.goldens(values=values)) == 1
    for values in ({"site": "NORTH"}, {"site": "nowhere"}, {"also": "HALL"}, {"also": ""}):
        assert leases.goldens(values=values) == []


def test_a_steward_edits_references_in_an_export(leases):
    (row,) = exported(leases)
    assert upload(leases, [row])["counts"]["lease"]["unchanged"] == 1
    for cell in ({"site": "nowhere"}, {"also": "HALL;nowhere"}, {"portfolio": "nowhere"}):
        assert codes(upload(leases, [row | cell])) == ["unknown_reference"]
    upload(leases, [row | {"site": "CAMPUS", "also": "NORTH;HALL", "portfolio": "Q"}])
    assert references(leases.golden("L")) == ("CAMPUS", ["HALL", "NORTH"], "Q")


def test_a_stale_export_pins_no_site(leases):
    (row,) = exported(leases)
    leases.put("crm", "L", site="CAMPUS")
    upload(leases, [row | {"name": "First floor"}])
    assert list(GoldenRecord.unscoped.get(pk=row["golden_id"]).overrides) == ["name"]


def test_under_in_exports_and_rest(leases, location):
    sites = Hub(location, "site")
    sites.put("utility", "U", street="u")
    sites.decide("merge", ["NORTH", "U"])
    for top in ("NORTH", "U", "utility:U"):
        assert [site["key"] for site in sites.export(under=top)] == ["CAMPUS", "HALL"]
    assert [link["golden_id"] for link in sites.export(under="CAMPUS", links=True)] == ["HALL"]
    with Api(location, hooks=[check_answer]) as api:
        assert [site["key"] for site in api.read("records/site", under="CAMPUS")["results"]] == ["HALL"]
        assert [each["name"] for each in api.read("records/company", under="crm:A")["results"]] == ["Acme Bakeries"]
        assert api.get("exports/company?under=crm:A").text.count("\n") == 2
        assert api.get("records/site?under=nowhere").status_code == 404
        assert api.get("exports/lease?under=1").json()["code"] == "no_hierarchy"
