from contextlib import closing

import pytest
from django.db import connection

from hub.golden.channels.outbox import parked
from hub.models import Batch
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.partners import SIGNING_SECRET
from tests.processes import eventually
from uploads.connections.secrets import set_secret
from uploads.push.calls import waiting
from uploads.push.endpoints import backlog, get_endpoint

NAME = "domains.customer.publishers.crm"


@pytest.fixture
def hub(location, configure, web):
    """erp has three customers, and crm, whose channel is pushed two at a time, has none."""
    configure(
        CUSTOMERS.replace("crm = { channel = true", f'crm = {{ push = "{web.url}", push_limit = 2, channel = true')
    )
    set_secret(location, NAME, SIGNING_SECRET)
    hub = Hub(location).open("crm")
    hub.send("erp", *({"key": key, "name": key, "email": f"{key}@x.example"} for key in "abc"))
    return hub


@pytest.fixture
def endpoint(hub):
    return get_endpoint(hub.location, NAME)


def requests_in(call):
    return call.verified()["data"]["requests"]


def test_requests_go_in_order_and_the_answer_gives_keys_and_errors(hub, endpoint, web, send):
    def answer(call, handler):
        acks = [
            {"id": each["id"], **({"error": "No."} if name == "b" else {"key": {"a": "C-a", "c": 7}[name]})}
            for each in requests_in(call)
            for name in [each["fields"]["name"]]
        ]
        handler.reply(200, {"requests": acks})

    web.answer, polled = answer, hub.read("crm")
    messages = send(endpoint)
    assert [(each["type"], each["data"]) for each in messages] == [
        ("channel.requests", {"requests": part}) for part in (polled[:2], polled[2:])
    ]
    assert hub.groups() == [["7", "c"], ["C-a", "a"], ["b"]]
    assert ([request.error for request in parked(hub.location)], hub.read("crm")) == (["No."], [])


@pytest.mark.parametrize("body", [b"", b"OK", b'{"requests": 2}', b'{"requests": []}', b'{"data": {"requests": [1]}}'])
def test_any_plain_2xx_acks_them_all(endpoint, web, send, body):
    web.answer = lambda call, handler: handler.reply(202, body)
    assert (len(send(endpoint)), backlog(endpoint)) == (2, 0)


@pytest.mark.parametrize(
    ("status", "body"), [(500, b""), (200, b'{"requests": [{"id": 1, "ke'), (200, b'{"requests": [{"key": "A"}]}')]
)
def test_a_failure_or_a_broken_ack_acks_nothing_and_the_same_call_is_made_again(hub, endpoint, web, send, status, body):
    web.answer = lambda call, handler: handler.reply(status, body)
    send(endpoint)
    assert (backlog(endpoint), endpoint.failures) == (3, 1)
    hub.put("erp", "a", name="Changed meanwhile")
    web.answer = lambda call, handler: handler.reply()
    send(endpoint)
    failed, again = web.calls[:2]
    assert (failed.headers["webhook-id"], failed.body) == (again.headers["webhook-id"], again.body)
    assert (backlog(endpoint), endpoint.failures) == (0, 0)


def test_an_answer_cannot_ack_a_request_of_another_call(hub, endpoint, web, send):
    last = hub.read("crm")[-1]["id"]
    web.answer = lambda call, handler: handler.reply(200, {"requests": [{"id": last}]})
    assert len(send(endpoint)) == 2


def test_what_was_acked_by_rest_meanwhile_is_not_sent_again(hub, endpoint, web, send):
    web.answer = lambda call, handler: handler.reply(500)
    send(endpoint)
    hub.ack("crm", *hub.read("crm"))
    assert (send(endpoint), endpoint.error, endpoint.deliveries.count()) == ([], "", 0)


def test_a_new_address_or_limit_certifies_nothing_again(hub, configure, web):
    batches = Batch.objects.of(hub.location).count()
    configure(CUSTOMERS.replace("crm = { channel = true", f'crm = {{ push = "{web.url}/new", channel = true'))
    assert Batch.objects.of(hub.location).count() == batches


@pytest.fixture
def long_backlog(hub):
    hub.send("erp", *({"key": key, "name": key} for key in "defghi"))


def names_in(calls):
    return ["".join(each["fields"]["name"] for each in requests_in(call)) for call in calls]


def test_a_page_that_was_read_ahead_waits_behind_a_call_that_fails(long_backlog, endpoint, web, send):
    web.answer = lambda call, handler: handler.reply(500 if len(web.calls) == 3 else 200)
    send(endpoint)
    assert (names_in(web.calls), backlog(endpoint)) == (["ab", "cd", "ef"], 5)
    send(endpoint)
    assert names_in(web.calls[3:]) == ["ef", "gh", "i"]
    assert web.calls[2].headers["webhook-id"] == web.calls[3].headers["webhook-id"]
    assert (backlog(endpoint), endpoint.deliveries.count(), waiting(endpoint).count()) == (0, 5, 0)


def test_after_a_slow_answer_the_next_page_is_read_again(long_backlog, hub, endpoint, web, send, monkeypatch):
    def answer(call, handler):
        if len(web.calls) == 2:
            with closing(connection):
                eventually(lambda: waiting(endpoint).count() == 2)
                hub.ack("crm", *(each for each in hub.read("crm") if each["fields"]["name"] == "e"))
        handler.reply()

    web.answer = answer
    monkeypatch.setattr("uploads.push.channels.FRESH_SECONDS", 0)
    send(endpoint)
    assert (names_in(web.calls), waiting(endpoint).count()) == (["ab", "cd", "fg", "hi"], 0)
