from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from standardwebhooks import WebhookVerificationError

from hub.upkeep.erase import erase_record
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.uploads.feeds.helpers import FEED
from uploads.connections.secrets import new_signing_secret, set_secret
from uploads.feeds.schedule import feed_states, look
from uploads.models import Delivery, Secret
from uploads.push import events
from uploads.push.endpoints import backlog
from uploads.push.sender import send_test


def types(messages):
    return [message["type"] for message in messages]


def keys(messages):
    return [change["key"] for message in messages for change in message["data"].get("changes", [])]


def test_a_batch_is_told_with_its_changes(webhook, send, upload, new_location):
    endpoint = webhook()
    upload("sites.csv", "key\nelsewhere\n", location=new_location())
    result = upload("sites.csv", "key,name\nA,Café\n")
    applied, changed = send(endpoint)
    assert (applied["type"], applied["data"]) == ("batch.applied", result)
    assert (changed["type"], changed["data"]["entity"], changed["data"]["batch"]) == (
        "records.changed",
        "site",
        result["batch"],
    )
    assert [(each["key"], each["operation"], each["after"]["name"]) for each in changed["data"]["changes"]] == [
        ("A", "create", "Café")
    ]
    upload("sites.csv", "key,name\nA,Café\n")
    assert types(send(endpoint)) == ["batch.applied"]


def test_held_and_failed_batches_are_told_and_previews_never(webhook, send, upload, configure):
    configure("[jobs.careful]\nentities = ['site']\napproval = true")
    endpoint = webhook()
    for preview in (True, False):
        upload("sites.csv", "key\nA\n", job="careful", preview=preview)
        upload("sites.csv", "key,country\nA,Atlantis\n", strict=True, preview=preview)
    assert types(send(endpoint)) == ["batch.held", "batch.failed"]


def test_only_the_chosen_events_and_entities_are_told(webhook, send, upload, configure, location):
    configure(CUSTOMERS)
    endpoint = webhook('events = ["records.changed"]\nentities = ["customers"]')
    upload("sites.csv", "key\nA\n")
    hub = Hub(location)
    hub.put("erp", "E1", name="Acme")
    hub.put("erp", "E1", name="Acme NV")
    hub.put("crm", "C1", name="Other")
    ids = hub.id("E1"), hub.id("C1")
    hub.decide("merge", list(ids))
    changes = [change for message in send(endpoint) for change in message["data"]["changes"]]
    assert [(each["key"], each["operation"], each["after"]) for each in changes[:3]] == [
        (ids[0], "create", {"name": "Acme"}),
        (ids[0], "update", {"name": "Acme NV"}),
        (ids[1], "create", {"name": "Other"}),
    ]
    assert (changes[-1]["key"], changes[-1]["operation"], changes[-1]["merged_into"]) == (ids[1], "delete", ids[0])


def test_a_mastered_entity_is_told_by_its_own_keys(webhook, send, upload, configure):
    configure("[domains.site.publishers]\ncrm = {}")
    endpoint = webhook('events = ["records.changed"]')
    upload("sites.csv", "key,name\nA,Annex\n", publisher="crm")
    upload("sites.csv", "key,name\nA,Attic\n", publisher="crm")
    assert [
        (each["key"], each["after"]["name"]) for message in send(endpoint) for each in message["data"]["changes"]
    ] == [("A", "Annex"), ("A", "Attic")]


def test_a_late_feed_is_told_once(webhook, send, configure, location):
    configure(FEED + 'schedule = "0 2 1 1 *"')
    endpoint = webhook()
    feed_states(location).update(due_at=timezone.now())
    for _ in range(2):
        look(feed_states(location).get().pk)
    assert [(each["type"], each["data"]["feed"]) for each in send(endpoint)] == [("feed.late", "estate")]


@settings(max_examples=5, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(statuses=st.lists(st.sampled_from([200, 204, 302, 400, 500]), max_size=8))
def test_whatever_fails_each_change_comes_in_order_and_a_repeat_has_its_id(
    webhook, send, upload, web, monkeypatch, statuses
):
    monkeypatch.setattr(events, "CHANGES_IN_A_CALL", 2)
    endpoint, answers, accepted = webhook('events = ["records.changed"]'), iter(statuses), []
    web.calls.clear()

    def answer(call, handler):
        status = next(answers, 200)
        if status < 300:
            accepted.append(call)
        handler.reply(status)

    web.answer, sent = answer, [f"{Delivery.unscoped.count()}-{number}" for number in range(8)]
    for part in (sent[:5], sent[5:]):
        upload("sites.csv", "\n".join(["key", *part]))
    while backlog(endpoint):
        send(endpoint)
    assert keys(call.verified() for call in accepted) == sent
    by_id = {call.headers["webhook-id"]: call.body for call in accepted}
    assert len(by_id) == 5 and all(by_id[call.headers["webhook-id"]] == call.body for call in web.calls)


def test_pauses_grow_and_the_receiver_can_ask_for_a_longer_one_or_none(webhook, send, upload, web, location):
    endpoint, pauses = webhook(), []
    upload("sites.csv", "key\nA\n")
    for headers in ({}, {}, {}, {"Retry_After": 900}):
        web.answer = lambda call, handler, headers=headers: handler.reply(503, **headers)
        before = timezone.now()
        send(endpoint)
        pauses.append((endpoint.due_at - before).total_seconds())
    assert all(pause >= least for pause, least in zip(pauses, (1, 2, 4, 900), strict=True))
    web.answer = lambda call, handler: handler.reply(410)
    assert (len(send(endpoint)), endpoint.due_at, send(endpoint), backlog(endpoint)) == (1, None, [], 2)


def test_an_erased_record_is_in_no_message_that_still_waits(webhook, send, upload, location):
    endpoint = webhook()
    upload("sites.csv", "key,name\nGONE,Private\nKEPT,Public\n")
    erase_record(location, "site", "GONE")
    assert "Private" not in str(list(Delivery.objects.of(location).values()))
    messages = send(endpoint)
    assert "KEPT" in keys(messages) and "Private" not in str(messages)


def test_a_replaced_secret_signs_for_one_more_day(webhook, web, location):
    endpoint, new = webhook(), new_signing_secret()
    set_secret(location, endpoint.name, new)
    assert send_test(endpoint).error == ""
    assert web.calls[0].verified() == web.calls[0].verified(new)
    Secret.objects.of(location).update(set_at=timezone.now() - timedelta(hours=25))
    send_test(endpoint)
    assert web.calls[1].verified(new)["type"] == "test"
    with pytest.raises(WebhookVerificationError):
        web.calls[1].verified()


def test_a_webhook_cannot_reach_loopback_by_default(webhook, send, upload, settings):
    settings.ASSAY_OUTBOUND_ALLOW = ()
    endpoint = webhook()
    upload("sites.csv", "key\nA\n")
    assert (send(endpoint), backlog(endpoint)) == ([], 2)
    assert "ASSAY_OUTBOUND_ALLOW" in endpoint.error


def test_old_deliveries_are_forgotten_unless_they_wait(webhook, send, upload, web, configure, location):
    endpoint = webhook('events = ["batch.applied"]')
    send_test(endpoint)
    upload("sites.csv", "key\nA\n")
    endpoint.deliveries.update(created_at=(old := timezone.now() - timedelta(days=31)))
    endpoint.deliveries.filter(type="test").update(ended_at=old)
    assert types(send(endpoint)) == [each.type for each in endpoint.deliveries.all()] == ["batch.applied"]
    configure("", replace=True)
    assert not Delivery.objects.of(location).exists()
