"""A publisher deletes one key and sends another for the same thing, as a feed does when a key changes."""

import pytest

from tests.hub.golden.hub import Hub, codes

FIRMS = """
[domains.firm]
rules = [{{ exact = ["number"] }}]
fields = {{ name = {{}}, number = {{ kind = "identifier" }}, parent = {{ kind = "reference", domain = "firm" }} }}
publishers = {{ index = {{ {settings} }}, crm = {{ channel = true }} }}

[domains.contract]
match = "key"
fields = {{ firm = {{ kind = "reference", domain = "firm", required = true }} }}
"""
DELETE = {"key": "BK", "operation": "delete"}


@pytest.fixture(params=["", "deletes = true", "multiple_links = false"])
def firms(request, configure, location):
    """BK has an override and a contract."""
    configure(FIRMS.format(settings=request.param))
    hub = Hub(location, "firm")
    hub.put("index", "BK", name="Bank", number="1390777")
    hub.decide("override", hub.id("BK"), {"name": "The Bank"})
    Hub(location, "contract").put("index", "K1", firm="BK")
    return hub


@pytest.mark.parametrize("parent", [[], [{"key": "NEW", "number": "5550123"}]])
def test_a_changed_key_keeps_its_golden_record(firms, parent):
    contracts, before = Hub(firms.location, "contract"), firms.export()
    golden_id = firms.id("BK")
    successor = {"key": "BNY", "name": "Bank", "number": "1390777", "parent": "NEW" if parent else ""}
    result = firms.send("index", DELETE, successor, *parent)
    assert (result["status"], firms.id("BNY"), firms.golden("BNY")["name"]) == ("done", golden_id, "The Bank")
    assert result["golden"]["firm"].items() >= {"created": len(parent), "ended": 0, "linked": 1}.items()
    assert (contracts.golden("K1")["firm"], contracts.causes()) == (golden_id, {})
    firms.undo(result)
    assert (firms.export(), contracts.golden("K1")["firm"]) == (before, golden_id)


def test_other_publishers_hear_nothing_of_a_changed_key(firms):
    firms.open("crm").take("crm", "C1")
    firms.send("index", DELETE, {"key": "BNY", "name": "Bank", "number": "1390777"})
    assert (firms.groups(), firms.read("crm")) == ([["BNY", "C1"]], [])


def test_the_report_says_what_ends_with_a_golden_record(firms):
    golden_id = firms.id("BK")
    result = firms.send("index", DELETE, {"key": "OTHER", "number": "5550123"})
    (message,) = (each for each in result["messages"] if each["code"] == "ended_in_use")
    assert (message["key"], message["message"]) == (
        "BK",
        f"Golden record {golden_id} ('BK' of index) has ended. Its overrides of name no longer apply. "
        "The firm of 1 contract is now empty. If that is not meant, undo this batch.",
    )
    assert codes(firms.delete("index", "OTHER")) == []


def test_a_steward_can_link_a_doubtful_new_key_to_the_record_that_ended(hub):
    same = {"name": "Acme", "email": "info@acme.example"}
    hub.send("erp", {"key": "E1", **same}, {"key": "E2", **same})
    hub.decide("split", hub.id("E1"), [("erp", "E2")])
    golden_id = hub.id("E2")
    hub.decide("override", golden_id, {"city": "Lille"})
    hub.send("erp", {"key": "E2", "operation": "delete"}, {"key": "E3", **same})
    case = hub.cases()["E3"]
    assert {each["golden_id"]: each["fields"]["name"] for each in case["candidates"]}[golden_id] == "Acme"
    hub.decide("link", case["id"], golden_id)
    assert (hub.id("E3"), hub.golden("E3")["city"]) == (golden_id, "Lille")
