import re

import pytest

from tests.hub.mastering.estate import SITES, Estate


@pytest.fixture
def estate(location, configure):
    configure(SITES)
    estate = Estate(location)
    estate.sites.put("crm", "BE/1", name="Depot", street="Main 1")
    estate.sites.put("utility", "create", street="Main Street 1", city="Ghent")
    return estate


def test_the_menu_has_sites_once_and_a_site_shows_where_its_values_came_from(estate, pages_of):
    viewer = pages_of("viewer")
    page = viewer.open("records/site/record/?key=BE/1")
    assert "Where its values came from" in page.words and "It started this golden record." in page.words
    assert 'golden/site/"' not in page.text
    assert viewer.open("golden/site/").address.endswith("/records/site/")
    assert "Depot" in viewer.open("golden/site/contribution/?publisher=crm&key=BE/1").words


def test_a_steward_merges_overrides_and_deletes_sites(estate, pages_of):
    steward = pages_of("steward")
    preview = steward.open("golden/site/merge/", {"key": ["BE/1", "create"]})
    steward.open(preview.address + "approve/", {})
    assert "has been merged into this one" in steward.open("records/site/record/?key=create").words
    assert "Overridden" in steward.open("golden/site/BE/1/override/", {"field": "name", "value": "Ours"}).words
    page = steward.open("records/site/record/?key=BE/1")
    assert re.findall(r">(Delete…?|End…)</button>", page.text) == ["Delete…"]
    steward.open("records/site/delete/", {"key": "BE/1"})
    assert estate.sites.export() == []


def test_a_case_is_linked_to_a_site_by_its_key(estate, pages_of, configure):
    configure('[domains.site]\nsteps = [{ do = "validate", field = "name", pattern = "[^?]*" }]')
    estate.sites.put("survey", "S", name="?")
    steward, case = pages_of("steward"), estate.sites.cases()["S"]["id"]
    assert "Create a new site" in steward.open(f"quarantine/site/{case}/").words
    steward.open("quarantine/site/decide/", {"case": case, "golden": "create"})
    assert estate.links()["create"] == ["survey:S", "utility:create"]


def test_the_form_edits_a_site_that_another_publisher_made(estate, pages_of):
    form = {"key": "BE/1", "initial-key": "BE/1", "name": "Store", "initial-name": "Depot"}
    form |= {"street": "Main 1", "initial-street": "Main 1"}
    assert "Saved as batch" in pages_of("publisher").open("records/site/edit/?key=BE/1", form).words
    assert estate.values("site", "name")["BE/1"] == "Store"
