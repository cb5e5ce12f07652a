import pytest

from hub.errors import NotFound, Refused, WrongState
from hub.golden.reading.find import ended_since, get_golden
from hub.golden.stewardship.explain import explain
from tests.hub.golden.hub import CUSTOMERS, Hub, codes

TWO_RULES = CUSTOMERS.replace("crm = { channel = true", "crm = { channel = true, multiple_links = false")
SAME = {"name": "Acme", "email": "info@acme.example"}


@pytest.fixture
def second(configure, location):
    """crm may have one link, and has sent a second record, C2, of the same customer."""
    configure(TWO_RULES)
    hub = Hub(location).open("erp", "crm")
    hub.put("crm", "C1", **SAME)
    assert codes(hub.put("crm", "C2", **SAME, city="Ghent")) == ["multiple_links"]
    return hub


@pytest.fixture
def bridge(hub):
    """E1 and E2 are apart, and C1 matches both."""
    hub.send("erp", {"key": "E1", **SAME}, {"key": "E2", **SAME, "city": "Ghent"})
    hub.decide("split", hub.id("E1"), [("erp", "E2")])
    hub.put("crm", "C1", **SAME)
    assert hub.causes() == {"C1": "several_matches"}
    return hub.open("crm")


def test_a_corrected_contribution_leaves_by_itself(hub):
    assert hub.put("erp", "E1", city="Ghent")["counts"]["customer"]["quarantined"] == 1
    assert hub.put("erp", "E1", city="Bruges")["counts"]["customer"]["quarantined"] == 1
    assert (hub.causes(), hub.goldens()) == ({"E1": "missing_value"}, [])
    assert hub.put("erp", "E1", name="Acme")["counts"]["customer"]["updated"] == 1
    assert (hub.causes(), hub.golden("E1")["city"]) == ({}, "Bruges")


def test_a_linked_record_keeps_its_link_and_values_while_its_change_waits(pair):
    pair.put("crm", "C1", name="", city="Bruges")
    assert (pair.cases()["C1"]["golden_id"], pair.golden("C1")["city"]) == (pair.id("E1"), "Ghent")
    pair.put("crm", "C1", name="Acme", email="other@acme.example")
    assert pair.news("erp") == [("update", "E1", {"email": "other@acme.example", "city": "Bruges"})]


def test_a_second_record_takes_the_place_of_a_deleted_first(second):
    second.take("erp", "E1")
    (candidate,) = second.cases()["C2"]["candidates"]
    assert (candidate["golden_id"], candidate["why"]) == (second.id("C1"), "Rule 1 matched on email.")
    with pytest.raises(WrongState, match="multiple_links is false"):
        second.decide("link", second.cases()["C2"]["id"], second.id("C1"))
    second.delete("crm", "C1")
    assert (second.groups(), second.causes()) == ([["C2", "E1"]], {})


def test_a_steward_creates_a_record(second):
    case = second.cases()["C2"]["id"]
    assert codes(second.decide("link_to_best", [case])) == ["multiple_links"]
    created = second.decide("create", [case])
    assert (second.groups(), second.causes(), len(second.read("erp"))) == ([["C1"], ["C2"]], {}, 2)
    with pytest.raises(WrongState, match="left quarantine"):
        second.decide("create", [case])
    second.undo(created)
    assert (second.groups(), second.causes()) == ([["C1"]], {"C2": "multiple_links"})


def test_a_reject_tells_the_publisher_why_once(second, configure):
    second.decide("reject", [second.cases()["C2"]["id"]], "A duplicate of C1.")
    (request,) = second.read("crm")
    assert request.items() >= {"operation": "reject", "key": "C2", "reason": "A duplicate of C1."}.items()
    second.ack("crm", request)
    configure(TWO_RULES.replace('"BE"', '"NL"'))
    assert (second.causes(), second.read("crm"), second.groups()) == ({}, [], [["C1"]])
    second.put("crm", "C2", email="c2@acme.example")
    assert second.groups() == [["C1"], ["C2"]]


def test_a_candidate_is_not_offered_to_the_publisher_that_may_have_it(bridge):
    assert bridge.read("crm") == []
    bridge.decide("link", bridge.cases()["C1"]["id"], bridge.id("E1"))
    assert bridge.groups() == [["C1", "E1"], ["E2"]]
    assert [request["golden_id"] for request in bridge.read("crm")] == [bridge.id("E2")]
    assert [link["why"] for link in explain(*bridge.at, bridge.id("C1"))["links"]] == [
        "A steward linked it.",
        "Rule 1 matched on email.",
    ]


def test_a_merge_keeps_the_old_id_and_frees_what_bridged(bridge):
    kept, old = bridge.id("E1"), bridge.id("E2")
    merged = bridge.decide("merge", [kept, old])
    assert (bridge.groups(), bridge.causes()) == ([["C1", "E1", "E2"]], {})
    assert str(get_golden(*bridge.at, old).pk) == bridge.goldens(golden_id=old)[0]["golden_id"] == kept
    assert ended_since(*bridge.at, merged["batch"] - 1) == [{"golden_id": old, "merged_into": kept}]
    bridge.undo(merged)
    assert (bridge.id("E1"), bridge.id("E2"), bridge.causes()) == (kept, old, {"C1": "several_matches"})


def test_a_split_is_remembered(pair, configure):
    pair.put("crm", "C1", city="Bruges")
    pair.take("erp")
    pair.decide("split", pair.id("E1"), [("crm", "C1")])
    assert pair.news("erp")[0] == ("update", "E1", {"city": "Ghent"})
    pair.put("crm", "C1", phone="025550100")
    configure(CUSTOMERS.replace('"BE"', '"NL"'))
    pair.delete("crm", "C1")
    pair.put("crm", "C1", **SAME)
    assert pair.groups() == [["C1"], ["E1"]]


def test_a_copy_that_is_split_off_keeps_its_values(pair):
    pair.put("crm", "C2", name="Birch")
    pair.take("erp", "E2")
    pair.decide("split", pair.id("C2"), [("erp", "E2")])
    assert pair.golden("E2")["name"] == pair.golden("C2")["name"] == "Birch"


def test_decisions_refuse_what_makes_no_sense(pair, new_location, configure):
    golden_id = pair.id("E1")
    for action, *arguments in [
        ("merge", [golden_id, golden_id]),
        ("split", golden_id, [("erp", "E1"), ("crm", "C1")]),
        ("split", golden_id, [("erp", "C1")]),
        ("override", golden_id, {"colour": "red"}),
        ("override", "1; DROP", {"city": "Lille"}),
        ("create", [10**30]),
    ]:
        with pytest.raises(Refused):
            pair.decide(action, *arguments)
    other = new_location()
    configure(CUSTOMERS, location=other)
    with pytest.raises(NotFound):
        Hub(other).decide("override", golden_id, {"city": "Lille"})
