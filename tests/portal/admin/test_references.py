"""References on pages: shown by name, listed at their targets, and followed down a hierarchy."""

import pytest

from tests.hub.golden.hub import Hub
from tests.hub.mastering.estate import let_buildings


@pytest.fixture
def leases(location, configure):
    return let_buildings(location, configure)


def test_a_reference_is_shown_by_its_targets_name(leases, pages_of):
    viewer = pages_of("viewer")
    site = viewer.open("records/site/record/?key=HALL").words
    assert all(name in site for name in ("Civic campus", "Core", "Acme Bakeries"))
    for address in ("golden/lease/", f"golden/lease/{leases.id('L')}/"):
        lease = viewer.open(address)
        assert all(name in lease.words for name in ("Town hall", "Northern region", "Core"))
        assert "records/site/record/?key=HALL" in lease.text


def test_a_page_lists_what_refers_to_its_record(leases, location, pages_of):
    viewer, companies = pages_of("viewer"), Hub(location, "company")
    for address, names in {
        "records/site/record/?key=CAMPUS": ("Sites under it", "Town hall", "Leases by also", "Ground floor"),
        "records/portfolio/record/?key=P": ("Town hall", "Ground floor"),
        f"golden/company/{companies.id('A1')}/": ("Sites by owner", "Town hall"),
        f"golden/company/{companies.id('A')}/": ("Companies under it", "Acme Bakeries"),
    }.items():
        words = viewer.open(address).words
        assert [name for name in names if name not in words] == []
    assert "Town hall" not in viewer.open("records/portfolio/record/?key=Q").words


def test_a_list_is_narrowed_to_a_subtree(leases, location, pages_of):
    viewer, top = pages_of("viewer"), Hub(location, "company").id("A")
    listed = viewer.open("records/site/?is.under=CAMPUS").words
    assert "Town hall" in listed and "NORTH" not in listed
    assert viewer.open(f"golden/company/?is.under={top}").text.count('class="badge neutral">crm') == 1
    assert "There is no site" in viewer.open("records/site/?is.under=nowhere").words


def test_a_form_offers_a_golden_record_as_a_reference_names_it(leases, location, pages_of):
    steward, id = pages_of("steward"), Hub(location, "company").id("A")
    assert 'data-prefix="hub:"' in steward.open("records/site/edit/?key=HALL").text
    assert steward.open(f"suggest/company/?q=hub:{id}").json()["options"][0]["name"] == "Zenith Holding"
    form = steward.open(f"golden/lease/{leases.id('L')}/edit/").text
    assert 'value="CAMPUS;NORTH"' in form and "suggest/site/" in form


def test_a_case_shows_its_references_by_name(leases, location, pages_of):
    leases.put("crm", "M", site="HALL", portfolio="unknown")
    assert "Town hall" in pages_of("steward").open(f"quarantine/lease/{leases.cases()['M']['id']}/").words
