"""Approval by a second person, declining, and who did what."""

import json

import pytest
from django.core import mail

from hub.batches.loads import get_batch
from hub.golden.reading.find import find_golden
from hub.models import Stream
from hub.queues.continuous import poll
from hub.queues.queue import work_until
from portal import erasing
from portal.access.accounts import create_token, revoke_token
from portal.admin.notices import send_notices
from tests.portal.admin.conftest import pages_of  # noqa: F401
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api, refusal

APPROVAL = "[jobs.default]\napproval = true\n"
OWN = (403, "own_batch")


@pytest.fixture
def ann(pages_of, location):  # noqa: F811
    pages = pages_of("admin")
    pages.account.email = f"ann@{location.tenant}.example"
    pages.account.save()
    return pages


@pytest.fixture
def bob(pages_of):  # noqa: F811
    return pages_of("steward")


@pytest.fixture
def token_by(location):
    def make(maker, name=""):
        api = Api(location, hooks=[check_answer])
        api.headers["Authorization"] = f"Bearer {create_token(location, 'steward', actor=str(maker), name=name)[1]}"
        return api

    return make


def batch_of(response):
    return int(response.address.split("/")[-2])


def approve(api, batch):
    return api.post(f"batches/{batch}/approve", json={})


def test_neither_the_submitter_nor_their_token_approves_an_edit(ann, bob, token_by, configure, records):
    configure(APPROVAL)
    held = ann.open("records/site/add/", {"key": "A"})
    batch = batch_of(held)
    assert "another steward must approve" in held.words and "/approve/" not in held.text
    assert ann.open(f"batches/{batch}/approve/", {}).status_code == 403
    assert refusal(approve(token_by(ann.account), batch)) == OWN
    assert not records("site")
    applied = bob.open(f"batches/{batch}/approve/", {})
    assert f"submitted by {ann.account}" in applied.words and f"approved by {bob.account}" in applied.words
    assert f"{ann.account}, approved by {bob.account}" in bob.open("records/site/record/?key=A").words
    api = token_by("command line")
    for name in (ann.account, bob.account):
        assert f"Batch {batch_of(applied)}<" in bob.open(f"batches/?q={name}").text
        found = api.results("batches", actor=name, status="done")
        assert [(each["submitted_by"], each["approved_by"]) for each in found] == [(str(ann.account), str(bob.account))]


def test_a_token_stands_for_its_maker_even_when_its_name_is_given_again(ann, bob, token_by, configure, location):
    configure(APPROVAL)
    batch = token_by(ann.account, "etl").publish("site", {"key": "A"})["batch"]
    revoke_token(location, "etl", actor="test")
    bobs = token_by(bob.account, "etl")
    assert ann.open(f"batches/{batch}/approve/", {}).status_code == 403
    assert refusal(approve(token_by(ann.account), batch)) == OWN
    assert bobs.finish(approve(bobs, batch))["status"] == "done"


def test_a_token_of_the_command_is_someone_of_its_own(token_by, configure, location):
    configure("[domains.customer.fields]\nname = {}\n[domains.customer.publishers]\ncrm = {}\n" + APPROVAL)
    one, other = token_by("command line"), token_by("command line")

    def passes_only_by_the_other(report):
        assert refusal(approve(one, report["batch"])) == OWN
        applied = other.finish(approve(other, report["batch"]))
        assert applied["status"] == "done"
        return applied["batch"]

    passes_only_by_the_other(one.publish("customer", {"key": "1", "name": "Ann"}, publisher="crm", preview=True))
    golden = find_golden(location, "customer").get().pk
    override = one.finish(one.post(f"golden/customer/{golden}/override", json={"values": {"name": "Anne"}}))
    applied = passes_only_by_the_other(override)
    passes_only_by_the_other(one.finish(one.post(f"batches/{applied}/undo", json={})))
    assert find_golden(location, "customer").get().values == {"name": "Ann"}


def add_sites(api, load, *keys):
    rows = [{"key": key} for key in keys]
    assert api.post(f"loads/{load}/records", json={"entity": "site", "records": rows}).status_code == 200


def test_whoever_added_rows_to_a_load_cannot_approve_them(token_by, configure, location):
    opener, adder, other = (token_by("command line") for _ in range(3))
    opener.publish("site", {"key": "erased"})
    erasing.erase(location, "site", "erased", None, actor="dpo")
    configure(APPROVAL)
    load = opener.post("loads", json={}).json()["id"]
    add_sites(adder, load, "A", "erased")
    batch = opener.finish(opener.post(f"loads/{load}/submit", json={}))["batch"]
    assert refusal(approve(adder, batch)) == OWN
    (waiting,) = other.finish(approve(other, batch))["waiting_batches"]
    work_until(get_batch(location, waiting))
    assert refusal(approve(adder, waiting)) == OWN


def test_a_batch_of_a_continuous_load_is_approved_by_someone_who_sent_none_of_it(token_by, configure, location):
    configure(APPROVAL + '[continuous_loads.stream]\njob = "default"')
    one, other = token_by("command line"), token_by("command line")
    for sender, approver, key in ((one, other, "A"), (other, one, "B")):
        add_sites(sender, "stream", key)
        batch = work_until(poll(Stream.objects.of(location).get().pk)).pk
        assert refusal(approve(sender, batch)) == OWN
        assert approver.finish(approve(approver, batch))["status"] == "done"


def test_a_stale_approval_keeps_its_submitter(token_by, configure):
    configure(APPROVAL)
    one, other = token_by("command line"), token_by("command line")
    first, second = (one.publish("site", {"key": "A", "name": name})["batch"] for name in "XY")
    other.finish(approve(other, first))
    fresh = other.finish(approve(other, second))
    assert fresh["status"] == "previewed"
    assert refusal(approve(one, fresh["batch"])) == OWN
    assert other.finish(approve(other, fresh["batch"]))["status"] == "done"


def test_approval_that_is_asked_for_later_is_not_skipped(token_by, configure):
    api, keys = token_by("command line"), [{"key": str(number)} for number in range(12)]
    api.publish("site", *keys)
    held = api.publish("site", *(key | {"operation": "delete"} for key in keys))
    configure(APPROVAL)
    again = api.finish(approve(api, held["batch"]))
    assert (held["status"], again["status"]) == ("held", "held")
    assert refusal(approve(api, again["batch"])) == OWN


def test_the_submitter_sees_the_reason_and_is_mailed_once(ann, bob, token_by, configure, settings):
    settings.ASSAY_SENDS_MAIL = True
    configure(APPROVAL)
    batch, api = batch_of(ann.open("records/site/add/", {"key": "A"})), token_by(bob.account, "checker")
    assert api.post(f"batches/{batch}/decline", json={"reason": " "}).status_code == 400
    declined = api.post(f"batches/{batch}/decline", json={"reason": "No <b>such</b> site"}).json()
    assert (declined["status"], declined["declined_by"]) == ("declined", "token checker")
    for page in ("", f"batches/{batch}/"):
        assert "No &lt;b&gt;such" in ann.open(page).text
    assert api.results(f"batches/{batch}/changes")[0]["key"] == "A"
    assert approve(api, batch).status_code == 409
    send_notices()
    assert ["No <b>such</b> site" in sent.body for sent in mail.outbox if sent.to == [ann.account.email]] == [True]


def test_an_approved_batch_cannot_be_declined(token_by, configure):
    configure(APPROVAL)
    one, other = token_by("command line"), token_by("command line")
    batch = one.publish("site", {"key": "A"})["batch"]
    other.finish(approve(other, batch))
    assert refusal(other.post(f"batches/{batch}/decline", json={"reason": "Late"})) == (409, "already_applied")


def test_the_commands_check_no_name(assay, upload, configure, location):
    configure(APPROVAL)
    batch = upload("sites.csv", "key\nA\n")["batch"]
    declined = json.loads(assay("decline", batch, "--reason", "No", "--json", "--location", location).stdout)
    assert (declined["submitted_by"], declined["declined_by"], declined["reason"]) == ("test", "command line", "No")


def test_a_batch_shows_who_cancelled_it(token_by, location):
    with Api(location, name="boss") as boss:
        api = token_by("command line")
        queued = api.post("records/site", json={"records": [{"key": "A"}]}).json()["batch"]
        assert boss.post(f"batches/{queued}/cancel", json={}).json()["cancelled_by"] == "token boss"
        previewed = api.publish("site", {"key": "B"}, preview=True)["batch"]
        assert boss.post(f"batches/{previewed}/cancel", json={}).json()["cancelled_at"]
        assert [each["batch"] for each in api.results("batches", actor="token boss")] == [previewed, queued]
