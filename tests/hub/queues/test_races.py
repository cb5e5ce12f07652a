"""Two real connections at a time, ordered by their locks."""

import random
import threading

import psycopg
import pytest
from django.core.files.base import ContentFile

from hub.batches.loads import cancel_load, get_batch, open_load, submit_load
from hub.batches.maintenance import set_maintenance
from hub.db import refusals
from hub.errors import Unavailable
from hub.models import Site
from hub.queues.continuous import poll
from hub.queues.queue import work_until
from hub.queues.turns import take_turn
from tests.hub.queues.helpers import (
    ACTOR,
    filled,
    in_thread,
    land,
    names,
    one,
    set_up,
    stalling,
    stream_of,
    submitted,
    wait_until_it_blocks,
    waiting_rows,
)
from uploads.loading.upload import submit_upload


def test_submitting_waits_for_an_uncommitted_row(location, client):
    load = open_load(location, actor=ACTOR)
    with client.transaction():
        land(client, load.pk, "late")
        submitting = in_thread(submit_load, load, actor=ACTOR)
        wait_until_it_blocks(client)
    work_until(submitting.result())
    assert list(names(location)) == ["late"]


def test_cancelling_waits_for_an_uncommitted_row_and_removes_it(location, client):
    load = open_load(location, actor=ACTOR)
    with client.transaction():
        land(client, load.pk, "late")
        cancelling = in_thread(cancel_load, load)
        wait_until_it_blocks(client)
    cancelling.result()
    assert waiting_rows(load) == 0


def test_a_row_that_meets_an_uncommitted_submit_fails(location, login):
    submitter, inserter = login(), login()
    load = one(submitter, "SELECT new_load()")
    with submitter.transaction():
        submitter.execute("SELECT submit_load(%s)", [load])
        inserting = in_thread(land, inserter, load, "late")
        wait_until_it_blocks(submitter)
    with pytest.raises(psycopg.Error, match="has been submitted"):
        inserting.result()


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_an_old_snapshot_gets_no_row_into_a_closed_load(location, client, level):
    load = open_load(location, actor=ACTOR)
    client.execute(f"BEGIN ISOLATION LEVEL {level}; TABLE loads")
    work_until(submit_load(load, actor=ACTOR))
    with pytest.raises(psycopg.errors.SerializationFailure):
        land(client, load.pk, "late")


def test_a_row_that_is_uncommitted_at_a_poll_is_in_the_next_batch(location, login):
    set_up(location, "[continuous_loads.stream]")
    slow, quick, stream = login(), login(), stream_of(location)
    with slow.transaction():
        land(slow, stream.load_id, "slow")
        land(quick, stream.load_id, "quick")
        work_until(poll(stream.pk))
        assert list(names(location)) == ["quick"]
    work_until(poll(stream.pk))
    assert sorted(names(location)) == ["quick", "slow"]


def test_a_later_submission_cannot_commit_before_an_earlier_one(location, client):
    first, second = (filled(location, [{"key": "A", "name": name}]) for name in ("first", "second"))
    with client.transaction():
        earlier = one(client, "SELECT submit_load(%s)", first.pk)
        overtaking = in_thread(lambda: work_until(submit_load(second, actor=ACTOR)))
        wait_until_it_blocks(client)
    assert overtaking.result().pk > earlier
    assert (get_batch(location, earlier).status, names(location)) == ("done", {"A": "second"})


def test_a_client_that_sits_on_its_submission_makes_others_busy_not_stuck(location, client, monkeypatch):
    monkeypatch.setattr(refusals, "PATIENCE", "50ms")
    with client.transaction():
        client.execute("SELECT submit_load(new_load())")
        assert one(client, "SHOW idle_in_transaction_session_timeout") == "1min"
        with pytest.raises(Unavailable) as refusal:
            submitted(location, [{"key": "A"}])
    assert refusal.value.code == "busy"


def test_maintenance_begins_only_after_a_submission_under_way(location, client):
    with client.transaction():
        client.execute("SELECT submit_load(new_load())")
        switching = in_thread(set_maintenance, location, True)
        wait_until_it_blocks(client)
    switching.result()
    assert location.maintenance


def test_a_queue_has_one_turn_at_a_time_and_takes_submissions_meanwhile(location):
    slow = submitted(location, [{"key": "slow"}])
    with stalling(location, "slow") as stall:
        working = in_thread(work_until, slow)
        wait_until_it_blocks(stall)
        after = submitted(location, [{"key": "after"}])
        assert not take_turn(slow.queue_id)
    assert (working.result().status, slow.attempts, work_until(after).status) == ("done", 1, "done")


def test_first_loads_at_once_share_one_schema(location):
    loads = [in_thread(filled, location, [{"key": "A"}]) for _ in range(4)]
    assert [waiting_rows(load.result()) for load in loads] == [1] * 4


def test_twenty_simultaneous_uploads_give_the_result_of_their_order(location):
    chance, start = random.Random(1), threading.Barrier(20)
    files = [chance.sample(range(60), 30) for _ in range(20)]

    def upload(number):
        text = "key,name\n" + "".join(f"S{key},file {number}\n" for key in files[number])
        start.wait()
        return work_until(submit_upload(location, ContentFile(text.encode(), "sites.csv"), actor=ACTOR))

    batches = [upload.result() for upload in [in_thread(upload, number) for number in range(20)]]
    expected = {}
    for number, batch in sorted(enumerate(batches), key=lambda pair: pair[1].pk):
        created = sum(f"S{key}" not in expected for key in files[number])
        assert (batch.counts["site"]["created"], batch.counts["site"]["updated"]) == (created, 30 - created)
        expected |= {f"S{key}": f"file {number}" for key in files[number]}
    assert (names(location), Site.objects.of(location).count()) == (expected, len(expected))
