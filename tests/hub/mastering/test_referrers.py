"""Meters, events and users stay with the site that their publisher named."""

import pytest

from hub.config.document import get_configuration
from hub.records.look_up import ids_named
from tests.hub.golden.hub import codes

DOUBTFUL = '[domains.site]\nsteps = [{ do = "validate", field = "name", pattern = "[^?]*" }]'


@pytest.fixture
def two(either):
    """Two sites, each with a meter of its publisher, and a meter and a user that were sent in the sites' own keys."""
    either.sites.put("crm", "C1", street="Main 1")
    either.sites.put("utility", "U1", street="Main Street 1")
    either.meters.put("crm", "MC", site="C1")
    either.meters.put("utility", "MU", site="U1")
    either.meters.put("", "MH", site="U1")
    either.events.put("utility", "E", site="U1", sources=["MU"], start="2026-01-01")
    either.users.put("", "ann", email="ann@example.com", sites=["C1", "U1"])
    return either


def test_a_key_is_looked_up_among_the_senders_then_the_default_publishers_then_the_sites_own(either, configure):
    configure('[domains.site]\ndefault_publisher = "erp"')
    for publisher, key, street in [("", "1", "a"), ("erp", "1", "b"), ("crm", "1", "c"), ("", "2", "d")]:
        either.sites.put(publisher, key, street=street)
    named = {"A": ("crm", "1"), "B": ("x", "1"), "C": ("", "1"), "D": ("x", "2"), "E": ("x", "hub:1")}
    either.sites.put("survey", "S", street="d")
    for key, (publisher, site) in (named | {"F": ("x", "survey:S")}).items():
        either.meters.put(publisher, key, site=site)
    assert either.site_of() == {"A": "crm:1", "B": "erp:1", "C": "1", "D": "2", "E": "1", "F": "2"}
    assert codes(either.meters.put("x", "G", site="S")) == ["unknown_reference"]


def test_a_merge_moves_all_to_the_survivor_and_its_undo_moves_them_back(two):
    before = two.everything()
    merged = two.sites.decide("merge", ["C1", "U1"])
    assert list(two.values("site", "key")) == ["C1"]
    assert set(two.site_of().values()) == set(two.site_of("event").values()) == {"C1"}
    assert two.values("user", "sites") == {"ann": ["C1"]}
    assert two.everything(as_of=merged["batch"] - 1) == before
    after = two.everything()
    undone = two.undo(merged)
    assert (undone["status"], two.everything()) == ("done", before)
    assert (two.undo(undone)["status"], two.everything()) == ("done", after)


def test_the_old_key_still_finds_the_survivor(two):
    merged = two.sites.decide("merge", ["C1", "U1"])
    two.meters.put("", "LATE", site="U1")
    two.sites.put("", "U1", city="Ghent")
    assert (two.site_of()["LATE"], two.values("site", "city")) == ("C1", {"C1": "Ghent"})
    two.undo(merged)
    assert two.site_of()["LATE"] == "U1"


def test_a_split_that_reverses_a_merge_brings_everything_back(two):
    before = two.everything()
    two.sites.decide("merge", ["C1", "U1"])
    two.sites.decide("split", "C1", [("utility", "U1")])
    assert two.everything() == before


def test_after_a_split_each_goes_with_the_record_that_its_publisher_named(either):
    for publisher, key in (("crm", "C1"), ("utility", "U1")):
        either.sites.put(publisher, key, street="Main 1")
        either.meters.put(publisher, f"M{key}", site=key)
    either.meters.put("", "MH", site="C1")
    either.meters.send("", *either.meters.export())
    split = either.sites.decide("split", "C1", [("utility", "U1")])
    assert either.site_of() == {"MC1": "C1", "MU1": "U1", "MH": "C1"}
    either.meters.put("utility", "LATE", site="U1")
    either.undo(split)
    assert (set(either.site_of().values()), list(either.links())) == ({"C1"}, ["C1"])


def test_a_site_stays_with_its_own_key_in_a_split(either):
    either.sites.put("", "A", street="Main 1")
    either.sites.put("crm", "C1", street="Main 1")
    either.sites.decide("split", "A", [("hub", "A")])
    assert either.links() == {"A": ["hub:A"], "C1": ["crm:C1"]}


def test_a_meter_waits_for_a_site_in_quarantine_and_follows_by_itself(either, configure):
    configure(DOUBTFUL)
    either.sites.put("utility", "U1", name="?")
    sent = either.meters.put("utility", "M", site="U1", unit="kWh")
    assert sent["counts"]["source"]["quarantined"] == 1
    assert "in quarantine" in sent["messages"][0]["message"]
    either.meters.put("utility", "M", name="Main")
    either.events.put("utility", "E", site="U1", sources=["M"], start="2026-01-01")
    either.users.put("utility", "ann", email="ann@example.com", sources=["M"])
    assert either.everything() == [[], [], [], []]

    released = either.sites.put("utility", "U1", name="Depot")
    (meter,) = either.meters.export()
    assert (meter["site"], meter["unit"], meter["name"]) == ("U1", "kWh", "Main")
    assert (either.values("event", "sources"), either.values("user", "sources")) == ({"E": ["M"]}, {"ann": ["M"]})

    after = either.everything()
    either.undo(released)
    assert either.everything() == [[], [], [], []]
    either.sites.decide("create", [either.sites.cases()["U1"]["id"]])
    assert either.everything()[1:] == after[1:]


def test_a_waiting_meter_can_be_undone_deleted_or_sent_elsewhere(either, configure):
    configure(DOUBTFUL)
    either.sites.send("utility", {"key": "U1", "name": "?"}, {"key": "U2"})
    either.undo(either.meters.put("utility", "UNDONE", site="U1"))
    either.meters.send("utility", {"key": "GONE", "site": "U1"}, {"key": "MOVED", "site": "U1", "unit": "m3"})
    either.meters.send("utility", {"key": "GONE", "operation": "delete"}, {"key": "MOVED", "site": "U2"})
    either.sites.put("utility", "U1", name="Depot")
    assert (either.site_of(), either.values("source", "unit")) == ({"MOVED": "U2"}, {"MOVED": "m3"})


def test_a_site_with_meters_is_neither_deleted_nor_undone_nor_ended(either):
    created = either.sites.send("crm", {"key": "C1", "street": "1"}, {"key": "C2", "street": "2"})
    either.meters.put("crm", "M", site="C1")
    deleted = either.sites.send("crm", *({"key": key, "operation": "delete"} for key in ("C1", "C2")), preview=True)
    assert (deleted["counts"]["site"]["deleted"], deleted["counts"]["site"]["rejected"]) == (1, 1)
    assert "still_referred_to" in codes(deleted)
    assert "undo_conflict" in codes(either.undo(created))
    assert either.sites.decide("end", "C1")["status"] == "failed"
    assert (either.links(), either.site_of()) == ({"C1": ["crm:C1"]}, {"M": "C1"})


def test_a_split_takes_a_meter_off_an_event_that_goes_to_the_other_site(two):
    two.sites.decide("merge", ["C1", "U1"])
    for key, site in [("LEAVES", "U1"), ("STAYS", "C1")]:
        two.events.put("", key, site=site, sources=["MC", "MU"], start="2026-01-01")
    merged = two.everything()
    split = two.sites.decide("split", "C1", [("utility", "U1")])
    assert two.values("event", "sources") == {"E": ["MU"], "LEAVES": ["MU"], "STAYS": ["MC"]}
    assert codes(split).count("source_moved") == 2
    two.undo(split)
    assert two.everything() == merged


def test_a_merge_can_be_undone_after_its_split_was(two):
    before = two.everything()
    merged = two.sites.decide("merge", ["C1", "U1"])
    two.undo(two.sites.decide("split", "C1", [("utility", "U1")]))
    assert (two.undo(merged)["status"], two.everything()) == ("done", before)


def test_an_undo_gives_the_survivor_for_a_site_that_has_been_merged_since(two):
    two.sites.put("", "X", street="Far")
    two.users.put("", "bob", email="bob@example.com", sites=["U1"])
    reports = [two.users.put("", "bob", sites=["X"]), two.meters.put("", "MH", site="X")]
    two.meters.put("", "OLD", site="U1")
    reports.append(two.meters.delete("", "OLD"))
    two.sites.decide("merge", ["C1", "U1"])
    for report in reports:
        two.undo(report)
    assert two.values("user", "sites")["bob"] == ["C1"]
    assert two.site_of() == dict.fromkeys(["MC", "MH", "MU", "OLD"], "C1")


def test_a_filter_takes_the_old_key_of_a_merged_site(two):
    two.sites.decide("merge", ["C1", "U1"])
    configuration = get_configuration(two.location)
    field = configuration.entity("source").field["site"]
    found = [ids_named(two.location, configuration, field, [key]) for key in ("C1", "U1", "utility:U1")]
    assert found == [[configuration.entity("site").records(two.location).get().pk]] * 3
