"""The real `assay worker`, on the tests' database."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from django_q.tasks import async_task

from hub.batches.loads import run_again
from hub.batches.report import report
from hub.models import Batch
from hub.queues.continuous import continuous_load
from hub.queues.queue import get_queue, live_workers, pause_queue, resume_queue, work_until
from hub.upkeep.locations import create_location
from portal.runtime.program import ASSAY
from tests.hub.queues.faults import kill, needs_proc, workers_of
from tests.hub.queues.helpers import ACTOR, add, ended, names, set_up, stalling, status, submitted, wait_until_it_blocks
from tests.processes import eventually, running

pytestmark = needs_proc

WORKERS = 3


def kill_workers(process):
    for worker in eventually(lambda: len(found := workers_of(process)) >= WORKERS and found):
        kill(worker)


@pytest.fixture(scope="module")
def supervisor(database):
    with running([*ASSAY, "worker"], {"ASSAY_WORKERS": str(WORKERS)}) as (process, _):
        eventually(lambda: live_workers() == WORKERS)
        yield process


def test_a_small_batch_passes_another_tenants_long_batches_and_backlog(location, new_location, supervisor):
    others = [create_location(f"{location.tenant}/other-{number}") for number in range(WORKERS - 1)]
    with ExitStack() as stack:
        stalls = [stack.enter_context(stalling(busy, "slow")) for busy in (location, *others)]
        backlog = [submitted(busy, [{"key": "slow"}]) for _ in range(3) for busy in (location, *others)]
        for stall in stalls[:-1]:
            wait_until_it_blocks(stall)
        assert ended(submitted(new_location(), [{"key": "small"}])) == "done"
        assert list(map(status, backlog)).count("running") == WORKERS - 1
    assert set(map(ended, backlog)) == {"done"}


def test_continuous_loads_are_polled_and_gather_rows_while_their_batch_waits(location, supervisor):
    set_up(location, "[continuous_loads.stream]\nevery_seconds = 0.1")
    stream, queue, batches = (
        continuous_load(location, "stream"),
        get_queue(location, "default"),
        Batch.objects.of(location),
    )
    pause_queue(queue)
    add(stream, [{"key": "first"}])
    eventually(batches.exists)
    for number in range(20):
        add(stream, [{"key": f"S{number}"}])
    resume_queue(queue)
    eventually(lambda: len(names(location)) == 21)
    assert batches.count() == 2
    set_up(location, "", replace=True)


def test_the_tasks_of_django_q_are_run(supervisor, tmp_path):
    async_task("os.rmdir", "/no/such/folder")
    async_task("os.mkdir", str(tmp_path / "made"))
    assert eventually((tmp_path / "made").exists)


def test_killing_idle_workers_does_not_jam_the_rest(location, supervisor):
    kill_workers(supervisor)
    assert ended(submitted(location, [{"key": "A"}])) == "done"


def test_a_batch_whose_worker_dies_three_times_fails_and_the_queue_moves_on(location, supervisor):
    with stalling(location, "slow"):
        doomed, behind = submitted(location, [{"key": "slow"}]), submitted(location, [{"key": "B"}])
        for attempt in (1, 2, 3):
            eventually(lambda attempt=attempt: status(doomed) == "running" and doomed.attempts == attempt)
            kill_workers(supervisor)
        assert ended(behind) == "done"
    assert (status(doomed), report(doomed)["messages"][0]["code"]) == ("failed", "worker_died")
    assert ended(run_again(doomed, actor=ACTOR)) == "done"


def test_sigterm_rolls_a_long_batch_back_and_leaves_no_process(location, supervisor):
    """Last, since it stops the supervisor."""
    with stalling(location, "slow") as stall:
        batch = submitted(location, [{"key": "slow"}])
        wait_until_it_blocks(stall)
        workers = workers_of(supervisor)
        supervisor.terminate()
        assert supervisor.wait(30) == 0
    batch.refresh_from_db()
    assert (batch.status, batch.attempts, names(location), live_workers()) == ("queued", 0, {}, 0)
    assert not [worker for worker in workers if Path(f"/proc/{worker}").exists()]
    assert work_until(batch).status == "done"
