import pytest

from hub.models import Request
from hub.records.circles import circles
from tests.hub.golden.hub import Hub, codes

ACCOUNTS = """
[domains.account]
rules = [{ exact = ["number"] }]
publishers = { erp = { channel = true }, crm = { channel = true } }

[domains.account.fields]
name = {}
number = { kind = "identifier" }
parent = { kind = "reference", domain = "account" }
successor = { kind = "reference", domain = "account" }
"""


@pytest.fixture
def tree(configure, location):
    """A is the parent of B, and B of C."""
    configure(ACCOUNTS)
    hub = Hub(location, "account")
    rows = zip("ABC", ("", "A", "B"), ("71041", "82052", "93063"), strict=True)
    hub.send("crm", *({"key": key, "name": key, "parent": parent, "number": number} for key, parent, number in rows))
    return hub


def parents(hub):
    names = {golden["golden_id"]: golden["name"] for golden in hub.goldens()}
    return {golden["name"]: names.get(golden["parent"]) for golden in hub.goldens()}


def apply_all(hub):
    """Act as erp until its channel is empty, and give its records."""
    records = {}
    for _ in range(10):
        for request in hub.read("erp"):
            key = request["key"] or f"e{request['fields']['name']}"
            records[key] = records.get(key, {}) | request["fields"]
            hub.ack("erp", request, key=key)
    assert hub.read("erp") == []
    return records


def test_circles_are_found_once_each():
    assert list(circles([(1, 2), (2, 3), (3, 2), (4, 4), (5, 1), (6, 7)])) == [[2, 3], [4]]


@pytest.mark.parametrize(("parent", "path"), [("A", "'A' -> 'A'"), ("C", "'A' -> 'C' -> 'B' -> 'A'")])
def test_the_change_that_closes_a_circle_waits(tree, parent, path):
    result = tree.send("crm", {"key": "A", "parent": parent}, {"key": "D", "name": "D", "parent": "A"})
    assert result["counts"]["account"].items() >= {"created": 1, "quarantined": 1, "updated": 0}.items()
    assert (codes(result), path in result["messages"][0]["message"]) == (["circle"], True)
    assert parents(tree) == {"A": None, "B": "A", "C": "B", "D": "A"}


def test_it_leaves_quarantine_when_the_circle_opens(tree):
    tree.put("crm", "A", parent="C")
    tree.put("crm", "C", parent="")
    assert (tree.causes(), parents(tree)) == ({}, {"A": "C", "B": "A", "C": None})


def test_a_hierarchy_can_be_turned_over_in_one_batch(tree):
    rows = {"A": "B", "B": "C", "C": "D", "D": ""}
    result = tree.send("crm", *({"key": key, "name": key, "parent": parent} for key, parent in rows.items()))
    assert (result["status"], parents(tree)) == ("done", rows | {"D": None})


def test_a_new_record_that_matches_its_own_parent_waits(tree):
    tree.put("crm", "D", name="D", number="71041", parent="A")
    assert (tree.causes(), parents(tree)) == ({"D": "circle"}, {"A": None, "B": "A", "C": "B"})
    tree.decide("create", [tree.cases()["D"]["id"]])
    assert parents(tree)["D"] == "A"


def test_an_override_or_a_merge_that_closes_a_circle_is_refused(tree):
    before = tree.export()
    a, b, c = map(tree.id, "ABC")
    for decision in (
        ("override", a, {"parent": c}),
        ("override", a, {"parent": a}),
        ("merge", [a, b]),
        ("merge", [c, a]),
    ):
        result = tree.decide(*decision)
        assert (result["status"], codes(result), tree.export()) == ("failed", ["circle"], before)


def test_a_value_that_an_override_hid_waits_once_it_would_close_a_circle(tree):
    tree.decide("override", tree.id("A"), {"parent": None})
    assert tree.put("crm", "A", parent="C")["status"] == "done"
    tree.decide("lift", tree.id("A"), ["parent"])
    assert (tree.causes(), parents(tree)["A"]) == ({"A": "circle"}, None)


@pytest.mark.parametrize("parent", ["A", "C"])
@pytest.mark.parametrize("is_stored", [False, True])
def test_an_accepted_circle_stays_and_reaches_the_channels(tree, configure, parent, is_stored):
    tree.open("erp").put("crm", "A", parent=parent)
    tree.decide("create", [tree.cases()["A"]["id"]])
    tree.put("crm", "A", number="71042")
    configure(ACCOUNTS.replace("name = {}", 'name = { rank = ["crm"] }'))
    assert (tree.causes(), parents(tree)["A"]) == ({}, parent)
    if is_stored:
        Request.objects.of(tree.location).update(state="waiting")
    assert {key: record["parent"] for key, record in apply_all(tree).items()} == {
        "eA": f"e{parent}",
        "eB": "eA",
        "eC": "eB",
    }


def test_references_in_two_fields_make_no_circle_and_reach_the_channels(tree):
    assert tree.open("erp").put("crm", "A", successor="B")["status"] == "done"
    records = apply_all(tree)
    assert (records["eA"]["successor"], records["eB"]["parent"]) == ("eB", "eA")


def test_no_request_waits_for_a_record_that_its_publisher_deleted(tree):
    apply_all(tree.open("erp"))
    tree.delete("erp", "eA")
    tree.send("crm", {"key": "C", "name": "Cedar", "parent": "A"}, {"key": "D", "name": "D", "parent": "A"})
    assert tree.news("erp") == [("update", "eC", {"name": "Cedar"}), ("create", None, {"name": "D"})]
