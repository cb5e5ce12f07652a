"""?wait: woken at once, and cheap for the server."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hub.batches.loads import get_batch
from hub.db.statements import execute
from hub.queues.queue import work_until
from portal.api import waiting
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.portal.api.helpers import in_thread
from tests.processes import eventually

BODY = {"records": [{"key": "A"}]}


def test_a_waiter_is_woken_by_the_batch_and_not_by_looking_again(api, location, monkeypatch):
    monkeypatch.setattr(waiting, "LOOK_AGAIN_SECONDS", 60)
    batch = api.post("records/site", json=BODY).json()["batch"]
    api.get(f"batches/{batch}?wait=0.01")
    eventually(lambda: execute("SELECT FROM pg_stat_activity WHERE query = 'LISTEN assay_batch_ended'").rowcount)
    with ThreadPoolExecutor() as pool:
        answer = in_thread(pool, api.read, f"batches/{batch}?wait=60")
        eventually(lambda: waiting._listener._waiters)
        work_until(get_batch(location, batch))
        assert answer.result(timeout=20)["status"] == "done"


def test_a_batch_that_ended_just_before_the_wait_is_not_waited_for(api, location, monkeypatch):
    monkeypatch.setattr(waiting, "LOOK_AGAIN_SECONDS", 600)
    id = api.post("records/site?wait=0.01", json=BODY).json()["batch"]
    eventually(lambda: execute("SELECT FROM pg_stat_activity WHERE query = 'LISTEN assay_batch_ended'").rowcount)
    queued = get_batch(location, id)
    work_until(get_batch(location, id))
    eventually(lambda: id in waiting._listener.lately_ended)
    assert waiting.wait_for(queued, 600).status == "done"


def test_a_wait_that_runs_out_gives_the_report_so_far(api):
    posted = api.post("records/site?wait=0.05", json=BODY)
    assert (posted.status_code, posted.json()["status"]) == (202, "queued")
    assert api.read(f"batches/{posted.json()['batch']}", wait=0.05)["status"] == "queued"


def test_one_waiter_too_many_is_answered_at_once(api, settings):
    settings.ASSAY_MAX_WAITING = 0
    response = api.post("records/site?wait=60", json=BODY)
    assert (response.status_code, response.elapsed.seconds < 30) == (202, True)


def test_a_record_is_applied_by_the_time_it_is_answered(live):
    response = live.post("records/site?wait=60", json=BODY)
    assert (response.status_code, response.json()["status"], live.keys("site")) == (200, "done", ["A"])


def test_pages_answer_while_fifty_clients_wait(live, server):
    live.post("queues/default/pause")
    with ThreadPoolExecutor(50) as pool:
        waiters = [pool.submit(live.post, "records/site?wait=60", json=BODY) for _ in range(50)]
        eventually(lambda: live.results("queues")[0]["unfinished"] == 50)
        assert httpx.get(f"{server.url}/health").is_success
        assert execute("SELECT FROM pg_stat_activity WHERE datname = current_database()").rowcount < 50
        assert not any(waiter.done() for waiter in waiters)
        live.post("queues/default/resume")
        assert {waiter.result().status_code for waiter in waiters} == {200}


@pytest.mark.parametrize("path", ["records/customer?changed_since=0&wait=", "channels/customer/crm?wait="])
def test_a_client_that_polls_hears_at_once(api, location, configure, monkeypatch, path):
    configure(CUSTOMERS)
    hub = Hub(location).open("crm")
    assert api.read(f"{path}0.05")["results"] == []
    monkeypatch.setattr(waiting, "LOOK_AGAIN_SECONDS", 60)
    asleep, release = threading.Event(), waiting.release_connection
    monkeypatch.setattr(waiting, "release_connection", lambda: (release(), asleep.set()))
    with ThreadPoolExecutor() as pool:
        answer = in_thread(pool, api.read, f"{path}60")
        assert asleep.wait(20)
        hub.put("erp", "E1", name="Acme")
        assert [each["golden_id"] for each in answer.result(timeout=20)["results"]] == [hub.id("E1")]


def test_a_call_does_not_notice_that_the_pools_sessions_were_ended(live):
    assert live.keys("site") == []
    idle = "datname = current_database() AND usename = user AND state = 'idle' AND query ~ '^(EXECUTE|SELECT|COMMIT|$)'"
    execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {idle}")
    assert live.keys("site") == []
