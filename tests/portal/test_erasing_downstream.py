"""An erase reaches channels and copies, and an erased key does not come back unseen."""

# ruff: noqa: F811

import pytest

from hub.batches.loads import get_batch
from hub.golden.channels import outbox
from hub.golden.stewardship import steward
from hub.queues.queue import work_until
from portal import erasing
from portal.expiring import expire
from tests.hub.golden.hub import CUSTOMERS, Hub, ended
from tests.portal.api.conftest import api  # noqa: F401
from tests.portal.api.helpers import counts, refusal
from tests.portal.test_erasing import traces
from uploads.models import Delivery
from uploads.push.events import data_of

ANN = {"key": "qwv", "email": "qwv@example.org", "last_name": "Qwvwell"}
BOB = {"key": "bob", "email": "bob@example.org"}


@pytest.fixture
def hub(location, configure):
    configure(CUSTOMERS)
    hub = Hub(location).open("erp", "crm", "shop")
    hub.put("crm", "qwv-1", name="Qwvwell", email="qwv@example.org")
    hub.take("erp", "qwv-2")
    return hub


def erase(client, entity, key, **body):
    response = client.post(f"erase/{entity}", json={"key": key, **body})
    assert response.status_code == 200, response.text
    work_until(get_batch(client.location, client.results("batches")[0]["batch"]))
    return response.json()


def test_a_copy_gets_a_tombstone_once_and_the_key_then_expires(api, location, configure):
    api.publish("user", ANN, BOB)
    since = api.read("records/user", changed_since=0)["up_to"]
    api.publish("user", {"key": "qwv", "new_key": "qwv2"})
    erase(api, "user", "qwv2")
    page = api.read("records/user", changed_since=since)
    assert page["results"] == [{"key": key, "operation": "delete"} for key in ("qwv", "qwv2")]
    assert api.results("records/user", changed_since=page["up_to"]) == []
    assert (traces(location, "qwv"), traces(location, "qwvwell")) == (["hub_tombstone"], [])
    configure("[retention]\nerased_keys = 0")
    assert expire(location, actor="test")["erased_keys"] == 2
    assert traces(location, "qwv") == []
    assert refusal(api.get(f"records/user?changed_since={since}")) == (409, "expired")
    assert api.results("records/user", changed_since=page["up_to"]) == []
    assert api.publish("user", ANN)["status"] == "held"


def test_a_copy_hears_that_a_reference_to_the_person_is_now_empty(hub, api, configure):
    configure('[entities.site.attributes]\nowner = { kind = "reference", domain = "customer" }')
    since = api.publish("site", {"key": "A", "owner": "crm:qwv-1"}, {"key": "B"})["batch"]
    erase(api, "customer", "qwv-1", publisher="crm")
    (site,) = api.results("records/site", changed_since=since)
    assert (site["key"], site["attributes"].get("owner")) == ("A", None)


def test_rest_lists_and_deletes_the_files(api):
    batch = api.upload("users.csv", "email\nqwv@example.org\n")["batch"]
    assert [file["deleted"] for file in erase(api, "user", "qwv@example.org", delete_files=True)["files"]] == [True]
    assert refusal(api.get(f"batches/{batch}/file")) == (404, "no_file")
    assert refusal(api.post("erase/user", json={"key": "nobody"})) == (404, "unknown_key")


def test_each_publisher_that_has_the_person_is_asked_to_delete(hub, api, location):
    golden, since = hub.id("qwv-1"), api.read("records/customer", changed_since=0)["up_to"]
    assert [request["operation"] for request in hub.read("shop")] == ["create"]
    erase(api, "customer", "qwv-1", publisher="crm")
    assert api.results("records/customer", changed_since=since) == [
        {"golden_id": golden, "merged_into": None, "operation": "delete"}
    ]
    assert traces(location, "qwv") == ["hub_request"] and traces(location, "qwvwell") == []
    hub.ack("crm", *hub.read("crm"), error="Locked")
    outbox.retry_request(*hub.at, outbox.parked(*hub.at).get().pk)
    for publisher, key in (("crm", "qwv-1"), ("erp", "qwv-2"), ("shop", None)):
        (request,) = api.results(f"channels/customer/{publisher}")
        assert (request["operation"], request["key"], request["golden_id"], request["fields"]) == (
            "delete",
            key,
            golden,
            {},
        )
        hub.ack(publisher, request)
    assert traces(location, "qwv") == []


def test_a_contribution_under_an_erased_key_waits_in_quarantine(hub, location):
    erasing.erase(location, "customer", "qwv-1", "crm", actor="dpo")
    hub.send("erp", {"key": "qwv-2", "name": "Qwvwell"}, {"key": "qwv-1", "name": "Someone else"})
    hub.put("erp", "qwv-2", city="Ghent")
    assert (hub.causes(), hub.groups()) == ({"qwv-2": "erased_key"}, [["qwv-1"]])
    ended(steward.create(*hub.at, [hub.cases()["qwv-2"]["id"]], actor="test"))
    hub.put("erp", "qwv-2", city="Mons")
    assert (hub.causes(), hub.golden("qwv-2")["city"]) == ({}, "Mons")


def test_a_mastered_record_is_told_and_recognised(api, location, configure):
    configure("[domains.site]\n[domains.site.publishers]\ncrm = { channel = true }")
    hub = Hub(location, "site").open("crm")
    since = hub.put("crm", "A", name="Depot")["batch"]
    erase(api, "site", "A")
    assert api.results("records/site", changed_since=since) == [{"key": "A", "operation": "delete"}]
    assert hub.news("crm") == [("delete", "A", {})]
    assert counts(api.publish("site", {"key": "A", "name": "Depot"})) == {"quarantined": 1}
    assert api.keys("site") == []


def test_a_row_under_an_erased_key_waits_and_the_others_load(api, location, configure, records):
    configure('[location]\ndecimal_mark = ","\n[entities.user.attributes]\nshare = { kind = "decimal" }')
    api.upload("sites.csv", "key\nA\nB\n")
    users = 'key;email;share;sites;hobby\nqwv;qwv@example.org;1,234;"A;B";chess\n'
    api.upload("users.csv", users)
    stored = records("user")["qwv"]
    erase(api, "user", "qwv")
    both = users + "bob;bob@example.org;2;A;golf\n"
    previewed = api.upload("users.csv", both, preview="true")
    assert "waiting_batches" not in previewed
    sent = api.finish(api.post(f"batches/{previewed['batch']}/approve", json={}))
    assert (counts(sent, "user"), list(records("user"))) == ({"created": 1, "quarantined": 1}, ["bob"])
    (waiting,) = sent["waiting_batches"]
    assert work_until(get_batch(location, waiting)).status == "held"
    assert api.finish(api.post(f"batches/{waiting}/approve", json={}))["status"] == "done"
    assert records("user")["qwv"] == stored
    assert api.publish("user", {"key": "qwv", "last_name": "Back"})["status"] == "done"


def test_a_waiting_row_is_erased_too_and_other_locations_know_nothing(api, location, new_location, upload):
    api.publish("user", ANN)
    erase(api, "user", "qwv")
    api.publish("user", ANN, BOB)
    assert erasing.erase(location, "user", "qwv", None, actor="dpo").erased
    assert traces(location, "qwvwell") == []
    assert upload("users.csv", "key,email\nqwv,qwv@example.org\n", new_location())["status"] == "done"


def test_a_large_file_does_not_slip_an_erased_key_past_the_check(api, records, upload):
    api.publish("site", {"key": "S77"})
    erase(api, "site", "S77")
    sent = upload("sites.csv", "key,name,city\n" + "".join(f"S{number},Depot,Mons\n" for number in range(40_000)))
    assert counts(sent) == {"created": 39_999, "quarantined": 1}


def test_a_feed_goes_on_without_the_erased_row(api, configure, records):
    configure('[feeds.estate]\nentity = "site"\nkey = ["key"]')
    api.upload("sites.csv", "key,name\nA,1\nB,1\n", "feeds/estate")
    erase(api, "site", "A")
    assert counts(api.upload("sites.csv", "key,name\nA,1\nB,2\n", "feeds/estate")) == {"updated": 1, "quarantined": 1}
    assert counts(api.upload("sites.csv", "key,name\nA,1\nB,3\n", "feeds/estate")) == {"updated": 1}
    assert list(records("site")) == ["B"]


def test_a_webhook_hears_of_it_and_its_history_waits_until_then(api, location, configure):
    api.publish("user", ANN)
    configure(
        '[webhooks.copy]\nurl = "https://copy.example/assay"\nevents = ["records.changed"]\n[retention]\nhistory = 0'
    )
    erase(api, "user", "qwv")
    assert expire(location, actor="test")["history"] == 1
    deliveries = Delivery.objects.of(location)
    (change,) = data_of(deliveries.get())[0]["changes"]
    assert (change["key"], change["operation"], change["before"]) == ("qwv", "delete", None)
    deliveries.delete()
    assert expire(location, actor="test")["history"] == 1
