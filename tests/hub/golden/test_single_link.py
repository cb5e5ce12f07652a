"""With `multiple_links = false`, neither an ack nor an undo makes a second link."""

import pytest

from hub.errors import WrongState
from tests.hub.golden.hub import CUSTOMERS, Hub

SINGLE = CUSTOMERS.replace("erp = { channel = true", "erp = { channel = true, multiple_links = false")
ACME = {"name": "Acme", "email": "info@acme.example"}


@pytest.fixture
def hub(location, configure):
    configure(SINGLE)
    hub = Hub(location)
    hub.put("erp", "E1", **ACME)
    hub.put("crm", "C1", **ACME)
    return hub.open("erp", "crm")


@pytest.fixture
def merged(hub):
    """erp has read a create for C2, which is then merged into the golden record of E1. Gives both."""
    hub.put("crm", "C2", name="Acme Trading", email="sales@acme.example")
    (request,) = hub.read("erp")
    return request, hub.decide("merge", [hub.id("E1"), hub.id("C2")])


@pytest.mark.parametrize("steps", ["ack", "ack publish", "publish ack", "publish", "other ack"])
def test_a_record_created_after_a_merge_waits_until_there_is_room(hub, merged, steps):
    request, _ = merged
    for step in steps.split():
        if step == "ack":
            hub.ack("erp", request, key="E2")
        else:
            hub.put("erp", "E2", **(request["fields"] if step == "publish" else {"name": "Not recognised"}))
    assert (hub.groups(), hub.causes()) == ([["C1", "C2", "E1"]], {"E2": "multiple_links"})
    assert [candidate["golden_id"] for candidate in hub.cases()["E2"]["candidates"]] == [hub.id("E1")]
    assert "create" not in [news[0] for publisher in ("erp", "crm") for news in hub.news(publisher)]
    hub.delete("erp", "E1")
    assert (hub.groups(), hub.causes()) == ([["C1", "C2", "E2"]], {})


def test_undoing_the_merge_gives_the_waiting_record_its_own_golden_record_back(hub, merged):
    request, merge = merged
    hub.ack("erp", request, key="E2")
    hub.undo(merge)
    assert (hub.groups(), hub.causes()) == ([["C1", "E1"], ["C2", "E2"]], {})


def test_lifting_the_limit_links_it(hub, merged, configure):
    hub.ack("erp", merged[0], key="E2")
    configure(CUSTOMERS)
    assert (hub.groups(), hub.causes()) == ([["C1", "C2", "E1", "E2"]], {})


def test_a_steward_can_give_it_a_golden_record_once_it_is_published(hub, merged):
    request, _ = merged
    hub.ack("erp", request, key="E2")
    with pytest.raises(WrongState, match="not published"):
        hub.decide("create", [hub.cases()["E2"]["id"]])
    hub.put("erp", "E2", **request["fields"])
    created = hub.decide("create", [hub.cases()["E2"]["id"]])
    assert (hub.golden("E2")["name"], hub.causes()) == ("Acme Trading", {})
    hub.undo(created)
    assert (hub.groups(), hub.causes()) == ([["C1", "C2", "E1"]], {"E2": "multiple_links"})


def test_an_ack_that_names_another_record_than_the_one_that_matched(hub):
    hub.put("crm", "C2", name="Birch", email="info@birch.example")
    (request,) = hub.read("erp")
    hub.put("erp", "E2", name="Birch and Sons", email="info@birch.example")
    hub.ack("erp", request, key="E3")
    assert (hub.groups(), hub.causes()) == ([["C1", "E1"], ["C2", "E2"]], {"E3": "multiple_links"})


def test_an_undone_delete_does_not_push_in_beside_its_successor(hub):
    deleted = hub.delete("erp", "E1")
    hub.put("erp", "E2", **ACME)
    assert hub.undo(deleted)["counts"]["customer"]["quarantined"] == 1
    assert (hub.groups(), hub.causes()) == ([["C1", "E2"]], {"E1": "multiple_links"})


def test_links_from_before_the_limit_stay(hub, configure):
    configure(CUSTOMERS)
    hub.put("erp", "E2", **ACME)
    configure(SINGLE)
    hub.put("crm", "C2", **ACME)
    assert (hub.groups(), hub.causes()) == ([["C1", "C2", "E1", "E2"]], {})


def test_what_waited_in_quarantine_waits_again_when_an_undo_is_undone(location, configure):
    configure(SINGLE)
    hub = Hub(location)
    sent = hub.send("erp", {"key": "E1", **ACME}, {"key": "E2", **ACME})
    hub.undo(hub.undo(sent))
    assert (hub.groups(), hub.causes()) == ([["E1"]], {"E2": "multiple_links"})
