"""Declared references, hierarchies among them, to and from mastered sites."""

import pytest

from tests.hub.golden.hub import Hub, codes
from tests.hub.mastering.estate import SITES

DECLARED = """
[entities.site.attributes]
parent = { kind = "reference", entity = "site" }

[entities.lease.fields]
site = { kind = "reference", entity = "site", required = true }
also = { kind = "reference", entity = "site", many = true }
"""


@pytest.fixture
def campus(plain, configure):
    """A region and a building from before mastering, and a second region and building of crm."""
    configure(DECLARED)
    plain.sites.send("", {"key": "B", "parent": "NORTH", "street": "b"}, {"key": "NORTH"})
    configure(SITES)
    plain.sites.send("crm", {"key": "C", "parent": "R", "street": "c"}, {"key": "R", "street": "r"})
    return plain


def parents(estate):
    return {key: attributes.get("parent") for key, attributes in estate.values("site", "attributes").items()}


def test_children_follow_a_merge_and_its_undo(campus):
    before = {"B": "NORTH", "C": "R", "NORTH": None, "R": None}
    assert parents(campus) == before
    merged = campus.sites.decide("merge", ["R", "NORTH"])
    assert parents(campus) == {"B": "R", "C": "R", "R": None}
    campus.undo(merged)
    assert parents(campus) == before


def test_a_site_is_not_merged_with_its_parent(campus):
    assert codes(campus.sites.decide("merge", ["C", "R"])) == ["circle"]
    assert parents(campus)["C"] == "R"


def test_no_row_closes_a_circle(campus):
    assert codes(campus.sites.put("crm", "R", parent="C")) == ["circle"]
    assert parents(campus)["R"] is None


def test_children_lose_a_deleted_parent_with_a_warning_and_regain_it(campus):
    deleted = campus.sites.delete("crm", "R")
    assert "ended_in_use" in codes(deleted) and parents(campus)["C"] is None
    campus.undo(deleted)
    assert parents(campus)["C"] == "R"
    campus.sites.send("crm", *({"key": key, "operation": "delete"} for key in "RC"))
    assert parents(campus) == {"B": "NORTH", "NORTH": None}


def test_an_entity_of_ones_own_waits_and_follows_too(campus, configure):
    configure('[domains.site]\nsteps = [{ do = "validate", field = "name", pattern = "[^?]*" }]')
    leases = Hub(campus.location, "lease")
    campus.sites.put("utility", "U", street="c", name="?")
    assert leases.put("utility", "L", site="U", also=["U", "B"])["counts"]["lease"]["quarantined"] == 1
    campus.sites.put("utility", "U", name="Depot")
    assert [(lease["site"], lease["also"]) for lease in leases.export()] == [("C", ["B", "C"])]
    campus.sites.decide("split", "C", [("utility", "U")])
    assert [(lease["site"], lease["also"]) for lease in leases.export()] == [("U", ["B", "U"])]
