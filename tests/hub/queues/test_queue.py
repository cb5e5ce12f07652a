import json

import pytest

from hub.batches.loads import get_load, run_again
from hub.batches.report import report
from hub.db.statements import execute
from hub.errors import Refused, Unavailable, WrongState
from hub.models import Batch
from hub.queues.queue import cancel_batch, get_queue, pause_queue, resume_queue, work_until
from tests.hub.queues.helpers import (
    ACTOR,
    applied,
    failing_inserts,
    in_thread,
    names,
    set_up,
    stalling,
    status,
    submitted,
    wait_until_it_blocks,
    waiting_rows,
)
from tests.processes import eventually

DISK_FULL, DEADLOCK = "53100", "40P01"
BAD = [{"key": "A", "name": "first", "country": "nowhere"}]


def test_working_up_to_a_batch_runs_those_before_it_and_none_after(location):
    batches = [submitted(location, [{"key": "A", "name": name}]) for name in "abc"]
    heard = []
    work_until(batches[1], heard.append)
    assert (list(map(status, batches)), names(location)) == (["done", "done", "queued"], {"A": "b"})
    assert {progress["batch"] for progress in heard} == {batches[0].pk, batches[1].pk}


def test_a_paused_queue_takes_batches_and_runs_them_when_resumed(location):
    queue = get_queue(location, "default")
    pause_queue(queue)
    batch = submitted(location, [{"key": "A"}])
    with pytest.raises(WrongState, match="is paused"):
        work_until(batch)
    resume_queue(queue)
    assert work_until(batch).status == "done"


def test_a_cancelled_batch_takes_its_load_and_rows_along(location):
    batch = submitted(location, [{"key": "A"}])
    cancel_batch(batch)
    cancel_batch(batch)
    assert (batch.status, get_load(location, batch.load_id).status) == ("cancelled", "cancelled")
    assert waiting_rows(batch.load) == 0
    done = work_until(submitted(location, [{"key": "B"}]))
    with pytest.raises(WrongState, match="already ended"):
        cancel_batch(done)
    assert list(names(location)) == ["B"]


def test_a_running_batch_is_cancelled_inside_a_statement(location):
    batch = submitted(location, [{"key": "A"}, {"key": "slow"}])
    with stalling(location, "slow") as stall:
        working = in_thread(work_until, Batch.unscoped.get(pk=batch.pk))
        wait_until_it_blocks(stall)
        cancel_batch(batch)
        assert working.result(30).status == "cancelled"
    assert (names(location), waiting_rows(batch.load)) == ({}, 0)


def test_a_batch_that_is_stuck_in_a_statement_shows_its_phase(location):
    batch = submitted(location, [{"key": "slow"}])
    with stalling(location, "slow"):
        working = in_thread(work_until, Batch.unscoped.get(pk=batch.pk))
        eventually(Batch.unscoped.filter(pk=batch.pk, progress__phase="applying sites").exists)
    assert working.result(30).progress == {}


def test_the_tables_that_a_session_keeps_carry_nothing_into_the_next_batch(location, new_location, monkeypatch):
    monkeypatch.setattr("hub.db.statements.MAX_PREPARED", 3)
    other = new_location()
    for options in ({}, {"preview": True}, {"strict": True}):
        applied(location, [*BAD, {"key": "B", "name": str(options)}], **options)
        result = applied(other, [{"key": "C", "name": str(options)}])
        assert (result["status"], result["messages"], names(other)) == ("done", [], {"C": str(options)})
    assert names(location) == {"B": "{}"}


@pytest.mark.parametrize("phase", ["reading", "reporting"])
def test_a_running_batch_is_cancelled_between_statements(location, phase):
    batch = submitted(location, [{"key": "A"}])

    def flag(progress):
        if progress["phase"] == phase:
            in_thread(lambda: Batch.unscoped.filter(pk=batch.pk).update(cancel_requested=True)).result()

    assert (work_until(batch, flag).status, names(location)) == ("cancelled", {})


def test_a_failed_batch_does_not_block_its_queue(location):
    failing = submitted(location, BAD, strict=True)
    assert (applied(location, [{"key": "B"}])["status"], status(failing)) == ("done", "failed")


def test_stop_on_failure_pauses_the_queue_and_the_retry_keeps_its_place(location):
    set_up(location, "[jobs.default]\nstop_on_failure = true\nstrict = true")
    assert applied(location, BAD, preview=True)["status"] != "done"
    failing = submitted(location, [*BAD, {"key": "B", "name": "first"}])
    behind = submitted(location, [{"key": "B", "name": "second"}])
    with pytest.raises(WrongState, match="is paused"):
        work_until(behind)
    assert get_queue(location, "default").gate.stopped_by == failing
    set_up(location, "[jobs.default]\nstop_on_failure = true\nstrict = false")
    assert run_again(failing, actor=ACTOR) == failing
    assert (work_until(behind).status, status(failing), names(location)) == ("done", "warning", {"B": "second"})
    assert [message["code"] for message in report(failing)["messages"]] == ["unknown_code"]


def test_an_entity_changes_queue_only_when_no_batch_waits(location):
    moved = '[jobs.estate]\nqueue = "estate"\nentities = ["site", "source", "event", "user"]'
    batch = submitted(location, [{"key": "A"}])
    with pytest.raises(Refused, match=f"Batch {batch.pk} is waiting"):
        set_up(location, moved)
    work_until(batch)
    set_up(location, moved)
    assert work_until(submitted(location, [{"key": "B"}], job="estate")).queue.name == "estate"


def test_a_batch_that_breaks_off_three_times_fails_and_the_queue_moves_on(location):
    doomed = submitted(location, [{"key": "A"}])
    with failing_inserts(location, "hub_site", DEADLOCK):
        result = report(work_until(doomed))
    assert (result["status"], doomed.attempts) == ("failed", 3)
    assert [message["code"] for message in result["messages"]] == ["worker_died"]
    assert work_until(run_again(doomed, actor=ACTOR)).status == "done"


def test_a_restart_of_the_database_is_not_counted_against_a_batch(location):
    batch = submitted(location, [{"key": "A"}])
    execute(
        "UPDATE hub_batch SET status = 'running', attempts = 3, started_at = '2000-01-01' WHERE id = %(batch)s",
        {"batch": batch.pk},
    )
    assert work_until(batch).status == "done"


def test_the_servers_time_limits_do_not_apply_to_a_batch(location):
    batch, limits = submitted(location, [{"key": "A"}]), set()

    def work():
        execute("SET statement_timeout = '1h'; SET idle_in_transaction_session_timeout = '1h'")
        show = "SELECT current_setting('statement_timeout'), current_setting('idle_in_transaction_session_timeout')"
        work_until(batch, lambda _: limits.update(execute(show).fetchone()))

    in_thread(work).result()
    assert limits == {"0"}


def test_a_clean_stop_is_no_attempt(location):
    batch = submitted(location, [{"key": "A"}])

    def stop(progress):
        raise SystemExit

    for _ in range(4):
        with pytest.raises(SystemExit):
            work_until(batch, stop)
    assert (work_until(batch).status, batch.attempts) == ("done", 1)


def test_a_full_disk_refuses_new_loads_and_keeps_accepted_ones_in_their_place(location):
    accepted = submitted(location, [{"key": "A"}])
    with failing_inserts(location, "hub_batch", DISK_FULL), pytest.raises(Unavailable, match="disk is full"):
        submitted(location, [{"key": "B"}])
    with failing_inserts(location, "hub_site", DISK_FULL):
        for _ in range(4):
            with pytest.raises(Unavailable, match="disk is full"):
                work_until(accepted)
    assert (work_until(accepted).status, list(names(location))) == ("done", ["A"])


def test_the_commands_pause_cancel_and_retry(location, assay):
    def call(*arguments):
        ended = assay(*arguments, "--location", location, "--json")
        return ended.returncode, json.loads(ended.stdout)

    failed = work_until(submitted(location, [{"key": "M", "site": "A"}], "source", strict=True))
    applied(location, [{"key": "A"}])
    assert call("retry", failed.pk)[1]["status"] == "done"
    waiting = submitted(location, [{"key": "B"}])
    assert call("queue", "pause") == (0, [{"name": "default", "paused": True, "stopped_by": None, "unfinished": 1}])
    assert call("cancel", waiting.pk) == (0, {"batch": waiting.pk, "status": "cancelled"})
    assert call("maintenance", "on") == (0, {"location": str(location), "maintenance": True})
