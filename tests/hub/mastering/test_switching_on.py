"""Switching mastering on loses nothing and changes no key."""

import pytest

from tests.hub.golden.hub import Hub
from tests.hub.mastering.estate import METERS, SITES

ALL = SITES + METERS + "[domains.event]\n"


@pytest.fixture
def stored(plain, configure):
    configure('[entities.site.attributes]\nopened = { kind = "datetime" }\nfax = { kind = "phone" }')
    odd = {"postal_code": "sw1a  1aa", "latitude": "0.00001", "opened": "2020-01-01 10:00", "fax": "+32 2 555 01 00"}
    plain.sites.put("", "A", name="Depot", street="Main 1", time_zone="Asia/Tokyo", floor="2", **odd)
    plain.sites.put("crm", "B", name="Depot", street="Main 1", city="Ghent")
    plain.meters.put("utility", "M", site="B", tags=["x;y", "z"], energy_type="gas")
    plain.events.put("", "E", site="B", start="2026-01-01 08:00")
    plain.users.send("", {"email": "Ann@Example.com", "phone": "02 555", "sites": ["A", "B"]})
    return plain


def test_every_record_stays_as_it_is(stored, configure):
    before = stored.everything()
    configure(ALL)
    assert stored.sites.put("", "A", name="Depot")["counts"]["site"]["unchanged"] == 1
    assert stored.everything() == before
    assert stored.links() == {"A": ["hub:A"], "B": ["crm:B", "hub:B"]}


def test_a_publisher_that_wrote_a_record_keeps_reaching_it(stored, configure):
    stored.sites.put("survey", "B", type="Office")
    configure(SITES + METERS)
    assert stored.sites.put("crm", "B", name="Depot", city="Ghent")["counts"]["site"]["unchanged"] == 1
    stored.sites.put("crm", "B", street="Elsewhere", city="")
    stored.sites.put("survey", "B", type="School")
    stored.sites.put("stranger", "B", street="Far away")
    stored.meters.put("utility", "M", unit="m3")
    assert stored.values("site", "type") == {"A": None, "B": "School", "stranger:B": None}
    assert (stored.values("site", "city")["B"], stored.values("source", "unit")) == (None, {"M": "m3"})


@pytest.mark.parametrize("tables", [SITES, ALL])
@pytest.mark.parametrize("publisher", ["", "crm", "survey"])
def test_earlier_batches_can_still_be_undone(stored, configure, publisher, tables):
    stored.sites.put("", "GONE", name="Shed")
    stored.meters.put("", "OLD", site="GONE")
    states, reports = [], []
    for hub, row in [
        (stored.sites, {"key": "NEW", "name": "Kiosk"}),
        (stored.sites, {"key": "B", "name": "Store", "city": "", "floor": "3"}),
        (stored.meters, {"key": "M", "site": "A", "tags": ["q"]}),
        (stored.meters, {"key": "OLD", "operation": "delete"}),
        (stored.sites, {"key": "GONE", "operation": "delete"}),
        (stored.sites, {"key": "A", "new_key": "Z"}),
    ]:
        states.append(stored.everything())
        reports.append(hub.send(publisher, row))
    configure(tables)
    for report, state in zip(reports[::-1], states[::-1], strict=True):
        stored.undo(report)
        assert stored.everything()[:2] == state[:2]


def test_what_changes_while_it_is_switched_off_is_kept(stored, configure):
    declared = '[entities.site.attributes]\nopened = { kind = "datetime" }\nfax = { kind = "phone" }\n'
    configure(SITES)
    stored.sites.send("survey", {"key": "S1", "street": "One"}, {"key": "S2", "street": "Two"})
    configure(declared, replace=True)
    stored.sites.send("", {"key": "S1", "name": "Kiosk"}, {"key": "S2", "operation": "delete"}, {"key": "NEW"})
    before = stored.everything()
    configure(SITES)
    assert stored.everything() == before
    assert stored.links()["S1"] == ["survey:S1"]


def test_a_new_declaration_converts_what_publishers_sent(estate, configure):
    estate.sites.send("crm", {"key": "A", "Floor Area": "1,5"}, {"key": "B", "floor_area": "about 50"})
    configure('[entities.site.attributes]\nfloor_area = { kind = "decimal" }')
    assert estate.values("site", "attributes") == {
        "A": {"floor_area": 1.5},
        "B": {"floor_area (unconverted)": "about 50"},
    }


def test_an_entity_of_ones_own_is_mastered_too(plain, configure):
    configure('[entities.product.fields]\nname = { required = true }\nmarkets = { kind = "country", many = true }')
    products = Hub(plain.location, "product")
    products.put("", "P1", name="Bolt", markets=["Belgium", "NL"])
    configure('[domains.product]\nrules = [{ exact = ["name"] }]')
    products.put("shop", "77", name="Bolt", markets=["FR", "DE"])
    assert plain.values("product", "markets") == {"P1": ["DE", "FR"]}
