import pytest

from hub.config.problems import InvalidConfiguration
from hub.models import Batch
from hub.upkeep.erase import erase_record
from tests.hub.golden.hub import Hub, ended

DOMAINS = """
[domains.contact]
match = "key"
fields = { name = {}, account = { kind = "reference", domain = "account" } }
publishers = { erp = { channel = true }, crm = { channel = true }, mailer = { channel = true } }

[domains.account]
match = "key"
default_publisher = "crm"
fields = { name = {}, parent = { kind = "reference", domain = "account" } }
publishers = { erp = { channel = true }, crm = { channel = true } }
"""


@pytest.fixture
def accounts(configure, location):
    configure(DOMAINS)
    return Hub(location, "account").open("erp")


@pytest.fixture
def contacts(accounts, location):
    """The contact P1 of the account A1, both from crm."""
    hub = Hub(location, "contact").open("erp", "mailer")
    hub.put("crm", "P1", name="Desk", account="A1")
    assert hub.causes() == {"P1": "unknown_reference"}
    accounts.put("crm", "A1", name="Acme")
    return hub


def test_a_contribution_leaves_quarantine_when_its_reference_arrives(accounts, contacts):
    assert (contacts.causes(), contacts.golden("P1")["account"]) == ({}, accounts.id("A1"))


def test_a_request_waits_for_its_publishers_own_key(accounts, contacts):
    assert contacts.read("erp") == []
    accounts.ack("erp", *accounts.read("erp"), key="77")
    assert contacts.news("erp") == [("create", None, {"name": "Desk", "account": "77"})]
    contacts.take("erp", "88")
    assert (contacts.groups(), contacts.read("erp")) == ([["88", "P1"]], [])


def test_the_default_publishers_keys_serve_one_that_has_none(accounts, contacts):
    assert contacts.news("mailer") == [("create", None, {"name": "Desk", "account": "A1"})]
    contacts.put("mailer", "M9", name="Sales", account="A1")
    assert contacts.golden("M9")["account"] == accounts.id("A1")


def test_an_ack_brings_the_key_that_a_contribution_waits_for(accounts, contacts):
    (request,) = accounts.read("erp")
    contacts.put("erp", "99", name="Sales", account="77")
    accounts.ack("erp", request, key="77")
    assert contacts.golden("99")["account"] == accounts.id("A1")


def test_references_follow_a_merge_its_undo_and_a_delete(accounts, contacts):
    accounts.put("crm", "A2", name="Acme Group")
    own = accounts.id("A1")
    merged = accounts.decide("merge", [accounts.id("A2"), own])
    assert contacts.golden("P1")["account"] == accounts.id("A2")
    accounts.undo(merged)
    assert contacts.golden("P1")["account"] == own
    deleted = accounts.delete("crm", "A1")
    assert (contacts.golden("P1")["account"], contacts.causes()) == (None, {"P1": "unknown_reference"})
    accounts.undo(deleted)
    assert (contacts.golden("P1")["account"], contacts.causes()) == (own, {})


def test_nothing_refers_to_an_erased_record(accounts, contacts, location):
    erase_record(location, "account", "A1")
    ended(Batch.objects.of(location).latest("pk"))
    assert contacts.golden("P1")["account"] is None


def test_a_hierarchy_loads_in_one_batch_in_any_order(accounts):
    rows = [{"key": f"A{level}", "parent": f"A{level - 1}" if level else ""} for level in (3, 1, 0, 2)]
    result = accounts.send("crm", *rows, {"key": "B", "parent": "nobody"})
    assert result["counts"]["account"].items() >= {"created": 4, "quarantined": 1}.items()
    assert [accounts.golden(f"A{level + 1}")["parent"] for level in range(3)] == [
        accounts.id(f"A{level}") for level in range(3)
    ]


def test_a_reference_needs_a_known_target(configure):
    for text, words in [
        (DOMAINS.replace('domain = "account"', 'domain = "firm"'), "no entity or domain 'firm'"),
        (DOMAINS.replace(', domain = "account"', ""), "names the `entity` or the `domain`"),
    ]:
        with pytest.raises(InvalidConfiguration, match=words):
            configure(text)


def test_without_matching_a_deleted_key_returns_to_its_golden_record(accounts):
    accounts.put("crm", "A1", name="Acme")
    accounts.take("erp", "77")
    accounts.delete("crm", "A1")
    accounts.put("crm", "A1", name="Acme")
    assert (accounts.groups(), accounts.read("erp")) == ([["77", "A1"]], [])


def test_a_reference_follows_its_target_through_renames(accounts, contacts):
    for old, new in (("A1", "A2"), ("A2", "A3")):
        assert accounts.put("crm", old, new_key=new)["status"] == "done"
    contacts.put("crm", "P1", name="Front desk")
    assert contacts.news("mailer") == [("create", None, {"name": "Front desk", "account": "A3"})]
    accounts.put("crm", "B1", name="Birch")
    accounts.decide("merge", [accounts.id("B1"), accounts.id("A3")])
    assert (contacts.causes(), contacts.golden("P1")["account"]) == ({}, accounts.id("B1"))
    accounts.send("crm", *({"key": key, "operation": "delete"} for key in ("A3", "B1")))
    assert contacts.golden("P1")["account"] is None


def test_a_key_in_use_comes_before_a_former_one(accounts, contacts):
    accounts.put("crm", "A1", new_key="A2")
    accounts.put("crm", "A1", name="Birch")
    contacts.put("crm", "P2", name="Sales", account="A1")
    assert contacts.golden("P2")["account"] == accounts.id("A1")
