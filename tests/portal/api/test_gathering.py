"""Small calls that arrive together share a transaction, and each gets the answer that it would have got alone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hub.db.side_connection import connect
from hub.db.statements import execute
from hub.landing.provision import provide
from hub.models import Stream
from hub.queues.continuous import poll
from hub.queues.queue import work_until
from portal.api.calls import loads
from portal.models import Limit
from tests.portal.api.helpers import Api, counts, in_thread, refusal
from tests.processes import eventually


@pytest.fixture
def api(location):
    """Without the check against the schema, which is not made for several threads."""
    return Api(location)


@pytest.fixture
def stream(location, configure):
    configure("[continuous_loads.stream]\nevery_seconds = 3600")
    provide(location)
    return Stream.objects.of(location).get()


@contextmanager
def held_up(load_id):
    with connect() as other, other.transaction():
        other.execute("SELECT FROM hub_load WHERE id = %s FOR UPDATE", [load_id])
        yield


def blocked():
    return execute("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'").fetchone()[0]


def under_way():
    return blocked() + sum(len(group.items) for group in list(loads._small_calls._next.values()))


def together(stream, calls, load="stream"):
    """The answers to calls that all arrive while the first one waits. Each is a client, its records and options."""

    def send(api, records, body=None, headers=None):
        return api.post(
            f"loads/{load}/records", json={"entity": "site", "records": records, **(body or {})}, headers=headers
        )

    with ThreadPoolExecutor(len(calls)) as pool, held_up(stream.load_id):
        sent = []
        for call in calls:
            sent.append(in_thread(pool, send, *call))
            eventually(lambda: under_way() + sum(each.done() for each in sent) >= len(sent))
    return [each.result() for each in sent]


def transactions(location):
    return execute(f"SELECT count(DISTINCT xmin::text) FROM loc_{location.pk}.landing_site").fetchone()[0]


def applied(api, stream):
    return api.read(f"batches/{work_until(poll(stream.pk)).pk}")


def test_calls_share_a_transaction_and_count_their_own_records(api, location, stream):
    other = Api(location, "publisher")
    calls = [(api, [{"key": "A"}]), (api, [{"key": "B"}, {"key": "C", "country": "Atlantis"}]), (other, [{"key": "D"}])]
    answers = together(stream, calls)
    assert [answer.json() for answer in answers] == [{"load": stream.load_id, "added": count} for count in (1, 2, 1)]
    assert transactions(location) == 2
    assert counts(applied(api, stream)) == {"created": 3, "rejected": 1}


def test_a_refused_call_takes_no_other_with_it(api, stream):
    answers = together(stream, [(api, [{"key": "A"}]), (api, [{"key": "B", "": "x"}]), (api, [{"key": "C"}])])
    assert refusal(answers[1]) == (400, "empty_name")
    assert counts(applied(api, stream)) == {"created": 2}
    assert api.keys("site") == ["A", "C"]


def test_each_call_keeps_its_own_publisher_and_limit(api, location, stream):
    erp, limited = Api(location, "publisher", publisher="erp"), Api(location, "publisher", limit=Limit(("source",)))
    calls = [
        (api, [{"key": "A"}]),
        (api, [{"key": "B"}], {"publisher": "crm"}),
        (erp, [{"key": "C"}]),
        (api, [{"key": "D"}]),
    ]
    *_, denied = together(stream, [*calls, (limited, [{"key": "E"}])])
    assert refusal(denied) == (403, "wrong_entity")
    landed = execute(f"SELECT key, publisher FROM loc_{location.pk}.landing_site")
    assert dict(landed.fetchall()) == {"A": None, "B": "crm", "C": "erp", "D": None}


def test_an_approval_learns_of_each_sender(api, location, stream, configure):
    configure("[jobs.checked]\nentities = ['site']\napproval = true\n[continuous_loads.stream]\nevery_seconds = 3600")
    senders = [Api(location, "publisher", name=name) for name in ("a", "b", "c")]
    together(stream, [(sender, [{"key": "A"}]) for sender in senders])
    assert transactions(location) == 2
    assert set(stream.load.senders.values_list("actor", flat=True)) == {"token a", "token b", "token c"}


def test_a_load_that_a_token_cannot_see_stays_closed_to_it(api, location, stream):
    erp, body = Api(location, "publisher", publisher="erp"), {"publisher": "erp"}
    calls = [(api, [{"key": "A"}], body), (api, [{"key": "B"}], body), (erp, [{"key": "C"}])]
    assert refusal(together(stream, calls, stream.load_id)[2]) == (404, "unknown_load")


def test_nested_records_and_calls_with_a_key_go_alone(api, location, stream):
    once = (api, [{"key": "D"}], None, {"Idempotency-Key": "once"})
    nested = (api, [{"key": "C", "sources": [{"key": "M"}]}])
    answers = together(stream, [(api, [{"key": "A"}]), (api, [{"key": "B"}]), nested, once])
    assert [answer.json()["added"] for answer in answers] == [1, 1, 2, 1]
    assert transactions(location) == 4
