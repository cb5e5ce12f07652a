"""Preview, history, undo and erase of domains."""

import pytest
from django.apps import apps

from hub.batches.approval import approve_batch
from hub.batches.loads import get_batch
from hub.db.statements import execute
from hub.errors import Refused
from hub.golden.stewardship.explain import golden_history
from hub.upkeep.erase import erase_record
from hub.upkeep.record_history import all_changes, record_history
from tests.hub.golden.hub import codes, ended


def changes(hub, result, operation):
    listed = all_changes(get_batch(hub.location, result["batch"]))
    return [change for change in listed if change["operation"] == operation]


def approve(hub, result):
    return ended(approve_batch(get_batch(hub.location, result["batch"]), "test"))


def test_a_preview_shows_links_values_and_requests_and_applies_nothing(pair):
    before = pair.export()
    rows = [
        {"key": "S1", "name": "Acme", "email": "info@acme.example", "city": "Bruges"},
        {"key": "S2", "name": "Birch"},
    ]
    preview = pair.send("shop", *rows, preview=True)
    assert (pair.export(), pair.read("erp")) == (before, [])
    assert preview["requests"]["customer"]["erp"] == {
        "create": 1,
        "update": 1,
        "delete": 0,
        "reject": 0,
        "withdrawn": 0,
    }
    assert [(link["key"], link["after"]["golden_id"]) for link in changes(pair, preview, "link")] == [
        ("S1", pair.id("E1"))
    ]
    assert [change["after"] for change in changes(pair, preview, "golden")] == [{"city": "Bruges"}]
    previewed = [change["after"] for change in changes(pair, preview, "request") if change["publisher"] == "erp"]
    applied = approve(pair, preview)
    assert (applied["status"], applied["requests"]) == ("done", preview["requests"])
    assert [(each["operation"], each["city"]) for each in previewed] == [
        (request["operation"], request["fields"]["city"]) for request in pair.read("erp")
    ]
    assert all(changes(pair, applied, kind) == changes(pair, preview, kind) for kind in ("link", "golden"))


def test_an_approval_is_stale_if_the_record_would_now_link_elsewhere(hub):
    preview = hub.send("crm", {"key": "C1", "name": "Acme", "email": "info@acme.example"}, preview=True)
    hub.put("erp", "E1", name="Acme", email="info@acme.example")
    assert (codes(approve(hub, preview)), hub.groups()) == (["stale_preview"], [["E1"]])


def test_a_decision_can_be_previewed_and_approved(pair):
    preview = pair.decide("split", pair.id("E1"), [("crm", "C1")], preview=True)
    assert (changes(pair, preview, "link")[0]["after"]["golden_id"], pair.groups()) == ("new", [["C1", "E1"]])
    assert (approve(pair, preview)["status"], pair.groups()) == ("done", [["C1"], ["E1"]])


def test_an_undo_withdraws_unread_requests(pair):
    before = pair.export()
    wrong = pair.send("crm", {"key": "C1", "city": "Wrong"}, {"key": "C2", "name": "Wrong"})
    assert pair.undo(wrong)["requests"]["customer"]["erp"]["withdrawn"] == 2
    assert (pair.export(), pair.read("erp"), pair.read("crm")) == (before, [], [])


@pytest.mark.parametrize("step", ["read", "acked", "echoed"])
def test_an_undo_corrects_those_who_read_the_wrong_values(pair, step):
    wrong = pair.send("crm", {"key": "C1", "city": "Wrong", "phone": "025550100"}, {"key": "C2", "name": "Wrong"})
    update, create = pair.read("erp")

    def ack():
        pair.ack("erp", update)
        pair.ack("erp", create, key="E2")

    if step != "read":
        ack()
    if step == "echoed":
        pair.send("erp", {"key": "E1", **update["fields"]}, {"key": "E2", **create["fields"]})
    undo = pair.undo(wrong)
    ack()
    assert (pair.groups(), pair.golden("E1")["city"]) == ([["C1", "E1"]], "Ghent")
    assert pair.news("erp") == [("update", "E1", {"phone": None, "city": "Ghent"}), ("delete", "E2", {})]
    pair.ack("erp", *pair.read("erp"))
    pair.undo(undo)
    assert [request["operation"] for request in pair.read("erp")] == ["update", "create"]


def test_an_undone_value_gets_its_age_back(pair):
    pair.put("erp", "E1", city="Bruges")
    pair.undo(pair.put("crm", "C1", city="Wrong"))
    assert pair.golden("E1")["city"] == "Bruges"


def test_an_undone_delete_for_all_asks_for_the_record_again(pair):
    pair.open("shop").take("shop", "S1")
    golden_id = pair.id("S1")
    deleted = pair.delete("shop", "S1")
    pair.ack("erp", *pair.read("erp"))
    pair.delete("erp", "E1")
    pair.undo(deleted)
    assert (pair.id("S1"), pair.read("crm"), pair.read("shop")) == (golden_id, [], [])
    assert [request["operation"] for request in pair.read("erp")] == ["create"]


def test_an_undo_keeps_a_later_decision(pair):
    first = pair.decide("override", pair.id("E1"), {"city": "Lille", "phone": "025550100"})
    pair.decide("override", pair.id("E1"), {"city": "Paris"})
    assert codes(pair.undo(first)) == ["undo_conflict"]
    assert pair.golden("E1").items() >= {"city": "Paris", "phone": None}.items()


def test_each_earlier_export_is_given_as_of_and_by_undoing_newest_first(pair):
    steps = [
        lambda: pair.put("shop", "S1", name="Birch", city="Namur"),
        lambda: pair.put("crm", "C1", city="", new_key="C9"),
        lambda: pair.decide("merge", [pair.id("E1"), pair.id("S1")]),
        lambda: pair.decide("override", pair.id("E1"), {"name": "Alder"}),
        lambda: pair.decide("split", pair.id("E1"), [("erp", "E1")]),
        lambda: pair.put("erp", "E2", city="Mons"),
        lambda: pair.put("erp", "E2", name="Cedar"),
        lambda: pair.delete("erp", "E1"),
        lambda: pair.delete("shop", "S1"),
    ]
    done = [(pair.export(), step(), pair.export()) for step in steps]
    for before, result, after in reversed(done):
        assert pair.export(as_of=result["batch"]) == after
        assert "undo_conflict" not in codes(pair.undo(result))
        assert pair.export() == before


def test_a_golden_records_history(pair):
    since = pair.put("crm", "C1", city="Bruges")["batch"]
    pair.delete("crm", "C1")
    assert [(change["operation"], change["after"]) for change in golden_history(*pair.at, pair.id("E1"))] == [
        ("create", {"name": "Acme", "email": "info@acme.example", "city": "Ghent", "links": ["erp E1"]}),
        ("update", {"links": ["crm C1", "erp E1"]}),
        ("update", {"city": "Bruges"}),
        ("update", {"city": "Ghent", "links": ["erp E1"]}),
    ]
    later = pair.put("erp", "E2", name="Birch")["batch"]
    assert [len(pair.goldens(changed_since=batch)) for batch in (since, later - 1, later)] == [2, 1, 0]


@pytest.mark.parametrize("by", ["key", "golden id"])
def test_erase_leaves_no_trace_of_the_person_in_any_table(pair, by):
    made = approve(pair, pair.send("crm", {"key": "Zyx-1", "name": "Zyx", "email": "zyx@example.org"}, preview=True))
    pair.take("erp", "Zyx-2")
    pair.put("crm", "Zyx-1", city="Zyxville", founded="Zyx day")
    pair.read("erp")
    pair.send("crm", {"key": "Zyx-1", "city": "Zyxton"}, preview=True)
    pair.decide("override", pair.id("Zyx-1"), {"name": "Zyx II"}, preview=True)
    pair.put("shop", "Zyx-3", name="Zyx", email="zyx@example.org")
    pair.undo(pair.decide("merge", [pair.id("E1"), pair.id("Zyx-1")]))
    pair.delete("crm", "Zyx-1")
    erased = erase_record(pair.location, "customer", "Zyx-2" if by == "key" else pair.id("Zyx-2"))
    assert erased.keys == ["Zyx-1", "Zyx-2", "Zyx-3"]
    # A publisher's key stays in the request to delete it, until that is acked.
    pair.open("shop")
    for publisher in ("erp", "crm", "shop"):
        pair.ack(publisher, *(each for each in pair.read(publisher) if each["operation"] == "delete"))
    for table in (
        model._meta.db_table for model in apps.get_app_config("hub").get_models() if hasattr(model, "location")
    ):
        query = f"SELECT t::text FROM {table} t WHERE location_id = {pair.location.pk} AND t::text ILIKE '%zyx%'"
        assert execute(query).fetchall() == []
    pair.undo(made)
    assert (pair.groups(), len(pair.export(as_of=made["batch"]))) == ([["C1", "E1"]], 1)


def test_erase_asks_whose_key_is_meant(hub):
    for publisher in ("erp", "crm"):
        hub.put(publisher, "K", name=publisher)
    with pytest.raises(Refused, match="more than one"):
        erase_record(hub.location, "customer", "K")
    erase_record(hub.location, "customer", "K", "crm")
    assert [golden["name"] for golden in hub.goldens()] == ["erp"]


def test_erase_spares_whoever_a_wrong_or_reused_key_was_linked_to(pair):
    pair.undo(pair.put("shop", "S1", name="Someone else", email="info@acme.example"))
    erase_record(pair.location, "customer", "S1")
    assert pair.groups() == [["C1", "E1"]]
    pair.delete("crm", "C1")
    pair.put("crm", "C1", name="Birch")
    erase_record(pair.location, "customer", "E1")
    assert pair.put("crm", "C1", city="Namur")["counts"]["customer"]["updated"] == 1
    assert pair.groups() == [["C1"]]


@pytest.mark.parametrize("erased", ["first", "second"])
def test_erase_tells_apart_two_who_had_one_key_in_turn(hub, erased):
    for name in ("first", "second"):
        hub.delete("crm", "K")
        hub.put("erp", name, name=name, email=f"{name}@example.org")
        hub.put("crm", "K", name=name, email=f"{name}@example.org")
        hub.put("crm", "K", city=name)
    erase_record(hub.location, "customer", erased)
    history = str(record_history(hub.location, "customer", "K"))
    assert erased not in history
    assert {"first": "second", "second": "first"}[erased] in history
    assert hub.groups() == ([["K", "second"]] if erased == "first" else [["first"]])
