from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from django.db import transaction
from django.db.models import F

from hub.batches.loads import get_batch
from hub.edits import submit_edit
from hub.errors import NotFound, Refused, Unavailable, WrongState
from hub.golden.channels import outbox
from hub.golden.channels.initial_load import finish_initial_load, start_initial_load
from hub.golden.reading.history import links_of
from hub.golden.scope import Scope
from hub.golden.stewardship.explain import golden_history
from hub.models import Link, Request
from tests.hub.golden.hub import CUSTOMERS, Hub, codes, ended
from tests.portal.api.helpers import in_thread


def test_reading_removes_nothing_and_an_ack_does(pair):
    pair.put("crm", "C1", city="Bruges")
    (request,) = pair.read("erp")
    assert request == {
        "id": request["id"],
        "operation": "update",
        "golden_id": pair.id("E1"),
        "key": "E1",
        "fields": {"name": "Acme", "email": "info@acme.example", "phone": None, "city": "Bruges", "founded": None},
        "changed": ["city"],
    }
    assert pair.read("erp") == [request]
    assert pair.read("crm") == []
    assert [pair.ack("erp", request).acked for _ in range(2)] == [1, 0]
    assert pair.read("erp") == []


def test_an_ack_on_another_channel_removes_nothing(pair):
    pair.put("crm", "C1", city="Bruges")
    (request,) = pair.read("erp")
    assert pair.ack("crm", request).acked == pair.ack("crm", request, error="no").parked == 0
    assert pair.read("erp") == [request]


def test_unread_changes_coalesce_and_cancel_out(pair):
    pair.put("crm", "C1", city="Bruges")
    pair.put("crm", "C1", name="Acme NV")
    pair.put("crm", "C1", city="Ghent")
    assert pair.news("erp") == [("update", "E1", {"name": "Acme NV"})]


def test_a_change_after_the_read_is_not_lost_by_the_ack(pair):
    pair.put("crm", "C1", city="Bruges")
    (request,) = pair.read("erp")
    pair.put("crm", "C1", city="Ghent")
    pair.ack("erp", request)
    assert pair.news("erp") == [("update", "E1", {"city": "Ghent"})]


def test_the_ack_of_a_later_update_takes_the_earlier_one_along(pair):
    for city in ("Bruges", "Ypres"):
        pair.put("crm", "C1", city=city)
        requests = pair.read("erp")
    pair.ack("erp", requests[-1])
    assert pair.read("erp") == []


def test_a_channel_can_select_operations_and_changed_fields(configure, location):
    configure(
        CUSTOMERS.replace("erp = { channel = true", 'erp = { channel = true, fields = "changed", requests = ["update"]')
    )
    hub = Hub(location).open("erp")
    hub.put("erp", "E1", name="Acme", email="a@acme.example", city="Ghent")
    hub.send("crm", {"key": "C1", "name": "Acme NV", "email": "a@acme.example"}, {"key": "C2", "name": "Other"})
    assert [request["fields"] for request in hub.read("erp")] == [{"name": "Acme NV"}]


@pytest.mark.parametrize("acks_first", [True, False])
def test_a_late_echo_does_not_set_the_golden_record_back(pair, acks_first):
    pair.put("crm", "C1", city="Bruges")
    (request,) = pair.read("erp")
    if acks_first:
        pair.ack("erp", request)
    pair.put("crm", "C1", city="Ypres")
    pair.put("erp", "E1", **request["fields"])
    pair.ack("erp", request)
    assert pair.golden("E1")["city"] == "Ypres"
    assert (pair.news("erp"), pair.news("crm")) == ([("update", "E1", {"city": "Ypres"})], [])


@pytest.mark.parametrize(
    ("days", "sent", "golden", "asked"),
    [
        (1, "Bruges", "Ypres", []),
        (1, "Ghent", "Ypres", []),
        (8, "Ypres", "Ypres", []),
        (8, "Bruges", "Bruges", []),
        (8, "Ghent", "Ypres", [("update", "E1", {"city": "Ypres"})]),
    ],
)
def test_an_echo_takes_at_most_a_week(pair, days, sent, golden, asked):
    for city in ("Bruges", "Ypres"):
        pair.put("crm", "C1", city=city)
        pair.ack("erp", *pair.read("erp"))
    Request.objects.of(pair.location).update(acked_at=F("acked_at") - timedelta(days))
    pair.put("erp", "E1", city=sent)
    assert (pair.golden("E1")["city"], pair.news("erp")) == (golden, asked)


def test_an_ack_forgets_the_old_told_values_that_it_replaces(pair):
    for city in ("Bruges", "Ypres"):
        Request.objects.of(pair.location).update(acked_at=F("acked_at") - timedelta(8))
        pair.put("crm", "C1", city=city)
        pair.ack("erp", *pair.read("erp"))
    assert [request.told["city"] for request in Request.objects.of(pair.location)] == ["Ypres"]


def test_an_echo_in_the_publishers_own_format_changes_nothing(pair):
    pair.put("crm", "C1", name="Acme N.V.", phone="+32 2 555 01 00", email="Sales@acme.example")
    before = pair.golden("C1")
    pair.ack("erp", *pair.read("erp"))
    pair.put("erp", "E1", name="ACME NV", phone="02/555.01.00", email="SALES@ACME.EXAMPLE")
    assert (pair.golden("C1"), pair.read("erp"), pair.read("crm")) == (before, [], [])
    pair.put("erp", "E1", city="Bruges")
    assert (pair.news("erp"), pair.news("crm")) == ([], [("update", "C1", {"city": "Bruges"})])


def test_after_its_echo_an_old_value_is_a_change_again(pair):
    for city in ("Bruges", "Ghent"):
        pair.put("crm", "C1", city=city)
        pair.ack("erp", *pair.read("erp"))
    pair.put("erp", "E1", city="Ghent")
    pair.put("erp", "E1", city="Bruges")
    assert pair.news("crm") == [("update", "C1", {"city": "Bruges"})]


def test_a_change_that_crosses_a_request_is_told_back(pair):
    pair.put("crm", "C1", city="Bruges")
    (request,) = pair.read("erp")
    pair.put("erp", "E1", city="Ypres")
    pair.ack("erp", request)
    assert pair.news("erp") == [("update", "E1", {"city": "Ypres"})]


def test_the_ack_of_a_create_links_its_key(pair):
    pair.put("crm", "C2", name="Birch")
    (request,) = pair.read("erp")
    pair.put("crm", "C2", city="Namur")
    assert pair.read("erp") == [request]
    assert pair.ack("erp", request, key=" E2 ").batch is None
    assert pair.groups() == [["C1", "E1"], ["C2", "E2"]]
    assert pair.news("erp") == [("update", "E2", {"city": "Namur"})]


@pytest.mark.parametrize("ack", ["before", "after", "never", "without key"])
@pytest.mark.parametrize("email", [None, "info@birch.example"])
def test_a_created_record_has_one_golden_record_whenever_it_is_acked(pair, ack, email):
    pair.put("crm", "C2", name="Birch", city="Namur", email=email)
    (request,) = pair.read("erp")
    pair.put("crm", "C2", city="Dinant")
    if ack in ("before", "without key"):
        pair.ack("erp", request, key="E2" if ack == "before" else None)
    pair.put("erp", "E2", **request["fields"] | {"name": "BIRCH", "founded": "1999-01-01"})
    if ack == "after":
        pair.ack("erp", request, key="E2")
    assert pair.groups() == [["C1", "E1"], ["C2", "E2"]]
    assert pair.news("erp") == [("update", "E2", {"city": "Dinant"})]
    assert pair.news("crm") == [("update", "C2", {"founded": "1999-01-01"})]


@pytest.mark.parametrize("email", [None, "info@birch.example"])
def test_a_created_record_that_was_changed_before_its_ack_is_still_one(pair, email):
    pair.put("crm", "C2", name="Birch", city="Namur", email=email)
    golden_id = pair.id("C2")
    (request,) = pair.read("erp")
    pair.put("crm", "C2", city="Dinant")
    pair.put("erp", "E2", **request["fields"] | {"name": "Birch and Sons"})
    pair.ack("erp", request, key="E2")
    assert (pair.groups(), pair.id("E2")) == ([["C1", "E1"], ["C2", "E2"]], golden_id)
    assert pair.news("erp") == [("update", "E2", {"city": "Dinant"})]
    assert pair.news("crm") == [("update", "C2", {"name": "Birch and Sons"})]


def test_acks_correct_the_pairing_of_identical_creates(pair):
    pair.send("crm", {"key": "C2", "name": "Twin"}, {"key": "C3", "name": "Twin"})
    first, second = pair.read("erp")
    pair.send("erp", {"key": "E2", "name": "Twin"}, {"key": "E3", "name": "Twin"})
    pair.ack("erp", first, key="E3")
    pair.ack("erp", second, key="E2")
    assert (pair.groups(), pair.read("erp")) == ([["C1", "E1"], ["C2", "E3"], ["C3", "E2"]], [])


def test_an_ack_with_the_key_of_another_record_goes_to_a_steward(pair):
    pair.put("crm", "C2", name="Birch")
    pair.ack("erp", *pair.read("erp"), key="E1")
    assert pair.groups() == [["C1", "E1"], ["C2"]]
    assert "'E1'" in outbox.parked(pair.location).get().error


def test_a_bad_key_refuses_the_whole_ack(pair):
    pair.put("crm", "C2", name="Birch")
    with pytest.raises(Refused, match="control character"):
        pair.ack("erp", *pair.read("erp"), key="E\n2")
    assert len(pair.read("erp")) == 1


def test_an_error_parks_the_request_until_a_steward_retries_or_drops_it(pair):
    pair.put("crm", "C2", name="Birch")
    pair.ack("erp", *pair.read("erp"), error="No such city")
    pair.put("crm", "C2", city="Namur")
    (parked,) = outbox.requests_json(*pair.at, outbox.parked(*pair.at))
    assert (parked["error"], parked["fields"]["name"], pair.read("erp")) == ("No such city", "Birch", [])
    outbox.retry_request(*pair.at, parked["id"])
    assert pair.news("erp") == [("create", None, {"name": "Birch", "city": "Namur"})]
    pair.ack("erp", *pair.read("erp"), error="Still no")
    outbox.drop_request(*pair.at, outbox.parked(*pair.at).get().pk)
    pair.put("crm", "C2", city="Dinant")
    assert (pair.read("erp"), list(outbox.parked(*pair.at))) == ([], [])


def test_a_publisher_gets_no_create_for_what_it_deleted(pair):
    pair.put("crm", "C1", city="Bruges")
    pair.delete("crm", "C1")
    assert pair.golden("E1")["city"] == "Ghent"
    pair.put("erp", "E1", city="Ypres")
    assert (pair.groups(), pair.read("crm"), pair.read("erp")) == ([["E1"]], [], [])
    pair.delete("erp", "E1")
    assert pair.goldens() == []


@pytest.mark.parametrize("step", ["read", "acked", "echoed"])
def test_a_copy_keeps_its_values_when_the_original_is_deleted(pair, step):
    pair.put("crm", "C2", name="Birch", city="Namur")
    (request,) = pair.read("erp")
    if step != "read":
        pair.ack("erp", request, key="E2")
    if step == "echoed":
        pair.put("erp", "E2", **request["fields"])
    pair.delete("crm", "C2")
    pair.ack("erp", request, key="E2")
    assert pair.golden("E2").items() >= {"name": "Birch", "city": "Namur"}.items()
    assert pair.read("erp") == pair.read("crm") == []


def test_a_publisher_that_deletes_for_all_sends_deletes(pair):
    pair.open("shop").take("shop", "S1")
    pair.delete("shop", "S1")
    assert pair.goldens() == []
    assert (pair.news("erp"), pair.news("crm")) == ([("delete", "E1", {})], [("delete", "C1", {})])
    pair.ack("erp", *pair.read("erp"))
    pair.delete("erp", "E1")
    assert codes(pair.put("crm", "C1", city="Ypres")) == ["golden_ended"]
    assert pair.read("erp") == pair.read("shop") == pair.goldens() == []


def test_a_channel_opens_with_the_end_of_its_initial_load(hub):
    hub.put("crm", "C1", name="Acme")
    with pytest.raises(WrongState, match="opens when"):
        hub.read("erp")
    with pytest.raises(WrongState, match="under way"):
        finish_initial_load(*hub.at, "erp", "test")
    with pytest.raises(NotFound, match="crm, erp, shop"):
        hub.read("sap")
    assert hub.open("erp").news("erp") == [("create", None, {"name": "Acme"})]
    start_initial_load(*hub.at, "crm")
    for publisher in ("crm", "shop"):
        with pytest.raises(WrongState, match="initial load of crm"):
            start_initial_load(*hub.at, publisher)


def test_a_record_that_only_an_ack_named_can_be_changed_in_part_and_deleted(pair):
    pair.put("crm", "C2", name="Birch")
    pair.ack("erp", *pair.read("erp"), key="E2")
    deleted = pair.delete("erp", "E2")
    assert (deleted["counts"]["customer"]["deleted"], codes(deleted)) == (1, [])
    assert (pair.groups(), pair.read("erp")) == ([["C1", "E1"], ["C2"]], [])
    pair.undo(deleted)
    assert pair.put("erp", "E2", city="Namur")["status"] == "done"
    assert (pair.news("crm"), pair.read("erp")) == ([("update", "C2", {"city": "Namur"})], [])


@pytest.mark.parametrize("name", ["Birch", "Not recognised"])
def test_a_late_ack_does_not_bring_a_deleted_record_back(pair, name):
    pair.put("crm", "C2", name="Birch")
    (request,) = pair.read("erp")
    pair.put("erp", "E2", name=name)
    pair.delete("erp", "E2")
    pair.ack("erp", request, key="E2")
    assert (pair.groups(), pair.read("erp")) == ([["C1", "E1"], ["C2"]], [])


def test_a_first_read_waits_for_the_batch_that_may_withdraw_the_request(pair, monkeypatch):
    wrong = pair.put("crm", "C1", city="Wrong")
    monkeypatch.setattr("hub.db.refusals.PATIENCE", "50ms")
    with ThreadPoolExecutor(1) as thread, transaction.atomic(), Scope.of(*pair.at).locked():
        refusal = in_thread(thread, pair.read, "erp").exception()
    assert isinstance(refusal, Unavailable)
    assert pair.undo(wrong)["requests"]["customer"]["erp"]["withdrawn"] == 1


def test_an_exact_echo_ends_its_request_and_claims_nothing(pair):
    pair.put("crm", "C2", name="Birch", city="Namur")
    echo = pair.take("erp", key="E2")
    assert echo["counts"]["customer"]["created"] == 1
    assert not Request.objects.of(pair.location).filter(link__key="E2").exists()
    assert (pair.news("erp"), pair.news("crm")) == ([], [])
    assert Link.objects.of(pair.location).filter(key="E2").values_list("values", "claims").get() == (
        {"name": "Birch", "city": "Namur"},
        {},
    )
    pair.put("erp", "E2", city="Liège")
    assert pair.news("crm") == [("update", "C2", {"city": "Liège"})]


def test_the_echo_of_a_create_shows_in_its_batch_and_in_the_history(pair, new_location):
    pair.put("crm", "C2", name="Birch")
    pair.ack("erp", *pair.read("erp"), key="E2")
    # The next batch id goes to another queue, so the link's first batch is none of this domain's.
    ended(submit_edit(new_location(), "site", [{"key": "A"}], "test"))
    echo = pair.put("erp", "E2", name="Birch")
    assert [link.key for link in links_of(get_batch(pair.location, echo["batch"]))] == ["E2"]
    linked = golden_history(*pair.at, pair.id("C2"))[-1]
    assert (linked["batch"], linked["after"]) == (echo["batch"], {"links": ["crm C2", "erp E2"]})
    pair.undo(echo)
    assert Link.objects.of(pair.location).filter(key="E2").values_list("state", "values").get() == ("live", {})


def test_of_two_creates_that_are_acked_with_one_key_the_first_gets_it(pair):
    pair.send("crm", {"key": "C2", "name": "Birch"}, {"key": "C3", "name": "Cedar"})
    first, second = pair.read("erp")
    pair.ack("erp", second, first, key="E2")
    assert pair.groups() == [["C1", "E1"], ["C2", "E2"], ["C3"]]
    assert outbox.parked(pair.location).get().pk == second["id"]


def test_a_page_is_read_while_another_is_acked(pair, monkeypatch):
    pair.send("crm", {"key": "C2", "name": "Birch"}, {"key": "C3", "name": "Cedar"})
    (first,) = outbox.read_channel(*pair.at, "erp", limit=1)
    monkeypatch.setattr("hub.db.refusals.PATIENCE", "50ms")
    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        pair.ack("erp", first, key="E2")
        (second,) = in_thread(thread, outbox.read_channel, *pair.at, "erp", first["id"]).result()
    assert second["fields"]["name"] == "Cedar"


def test_an_ack_that_derives_requests_waits_for_a_read(pair, monkeypatch):
    pair.put("crm", "C2", name="Birch")
    (request,) = pair.read("erp")
    pair.put("crm", "C2", city="Namur")
    monkeypatch.setattr("hub.db.refusals.PATIENCE", "50ms")
    with ThreadPoolExecutor(1) as thread, transaction.atomic(), Scope.of(*pair.at).locked("reads"):
        assert isinstance(in_thread(thread, partial(pair.ack, "erp", request, key="E2")).exception(), Unavailable)
