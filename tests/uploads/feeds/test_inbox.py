import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest import mock
from unittest.mock import Mock

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError, connection
from django.utils import timezone
from moto.server import ThreadedMotoServer

from hub.batches.maintenance import set_maintenance
from hub.errors import Refused, Unavailable
from hub.queues.queue import work_until
from tests.processes import eventually
from tests.uploads.feeds.helpers import FEED, sites
from uploads.feeds import schedule
from uploads.feeds.inbox import Inbox
from uploads.feeds.runs import feed_log, run_feed
from uploads.feeds.schedule import feed_states, look, next_due
from uploads.models import FeedState

pytestmark = pytest.mark.usefixtures("feed")


def run(location, **options):
    return [work_until(batch) for batch in run_feed(location, "estate", actor="test", **options)]


def refusal(location):
    with pytest.raises(Refused) as raised:
        run(location)
    return raised.value.code


def test_the_command_runs_waiting_files_oldest_first(assay, location, drop, records):
    paths = [drop("estate/sites-b.csv", sites(2), came=1), drop("estate/sites-a.csv", sites(3), came=2)]
    others = [drop("estate/sites.csv.part", "x"), drop("estate/notes.csv", "x")]
    ended = assay("feed", "run", "estate", "--location", location, "--json")
    result = json.loads(ended.stdout)
    assert (ended.returncode, result["feed"]["added"], result["earlier"][0]["feed"]["added"]) == (0, 1, 2)
    assert [path.exists() for path in (*paths, *others)] == [False, False, True, True]
    assert refusal(location) == "no_file"
    assert run(location, full=True)[0].counts["site"]["unchanged"] == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_file_that_is_still_open_waits_and_so_do_those_after_it(location, drop):
    drop("estate/sites-2.csv", sites(3), came=2)
    with drop("estate/sites-1.csv", sites(2), came=1).open("a"):
        assert refusal(location) == "still_written"
    assert len(run(location)) == 2


def test_a_file_that_grows_while_it_is_watched_waits(location, drop):
    path = drop("estate/sites.csv", sites(2))
    with mock.patch("uploads.feeds.inbox.time.sleep", lambda _: path.write_text(sites(3))):
        assert refusal(location) == "still_written"


def test_a_link_does_not_lead_out_of_the_inbox(location, drop, tmp_path):
    (tmp_path / "sites.csv").write_text(sites(1))
    drop("estate/other", "").with_name("sites.csv").symlink_to(tmp_path / "sites.csv")
    assert refusal(location) == "no_file"


def test_in_maintenance_files_wait(location, drop):
    drop("estate/sites.csv", sites(2))
    set_maintenance(location, True)
    with pytest.raises(Unavailable):
        run(location)
    set_maintenance(location, False)
    assert run(location)[0].status == "done"


@pytest.mark.parametrize("step", ["uploads.feeds.runs.submit_load", "uploads.feeds.inbox.Inbox.remove"])
def test_a_crash_loses_no_file_and_takes_none_twice(location, drop, step):
    path = drop("estate/sites.csv", sites(2))
    with mock.patch(step, side_effect=SystemExit), pytest.raises(SystemExit):
        run(location)
    assert path.exists()
    assert [batch.status for batch in run(location)] == ["done"]
    assert (feed_log(location).count(), path.exists()) == (1, False)
    drop("estate/sites.csv", sites(2))
    run(location)
    assert [run.no_change for run in feed_log(location)] == [True, False]


def test_a_run_that_was_queued_before_a_crash_is_finished_by_the_next(location, drop):
    drop("estate/sites.csv", sites(2))
    queued = run_feed(location, "estate", actor="test")
    assert [(batch, batch.status) for batch in run(location)] == [(queued[0], "done")]


def test_the_inbox_may_be_in_an_s3_store(location, settings, records):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    options = {"endpoint_url": url, "access_key": "test", "secret_key": "test", "region_name": "us-east-1"}
    store = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": "feeds", **options}}
    settings.STORAGES = settings.STORAGES | {"default": store}
    try:
        default_storage.bucket.create()
        for count in (3, 2):
            default_storage.save(f"inbox/{location}/estate/sites.csv", ContentFile(sites(count).encode()))
            assert run(location)[0].status == "done"
        assert (list(records("site")), refusal(location)) == (["S1", "S2"], "no_file")
        assert b"S3,Site 3,BE,removed" in feed_log(location).first().delta.read()
    finally:
        server.stop()


def test_simultaneous_runs_take_each_file_once_and_in_order(location, drop):
    for number in range(1, 5):
        drop(f"estate/sites-{number}.csv", sites(number), came=number)

    def try_run(_):
        try:
            run(location)
        except Refused:
            pass
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(try_run, range(4)))
    assert [run.new for run in feed_log(location)] == [4, 3, 2, 1]
    assert Inbox(location).waiting("estate/*") == []


def test_due_times_follow_the_wall_clock():
    def due_after(*moment):
        return next_due("30 2 * * *", "Europe/Brussels", datetime(*moment, tzinfo=UTC)).strftime("%m-%d %H:%M")

    assert due_after(2026, 10, 24, 12) == "10-25 00:30"
    assert due_after(2026, 10, 25, 0, 30) == due_after(2026, 10, 25, 1, 10) == "10-26 01:30"
    assert due_after(2026, 3, 28, 12) == "03-29 01:30"


def test_a_feed_is_scheduled_at_the_next_tick_after_an_error(location, configure, monkeypatch):
    configure(FEED + 'schedule = "0 2 1 1 *"')
    with monkeypatch.context() as patch:
        patch.setattr(schedule, "feed_states", Mock(side_effect=OperationalError))
        schedule.tick()
    schedule.tick()
    assert FeedState.objects.of(location).get().due_at > timezone.now()


def make_due(location, configure):
    configure(FEED + 'schedule = "0 2 1 1 *"')
    due = timezone.now() - timedelta(seconds=1)
    feed_states(location).update(due_at=due, look_at=due)
    return feed_states(location).get()


def test_a_feed_is_late_until_its_file_comes(location, configure, drop):
    state = make_due(location, configure)
    look(state.pk)
    assert feed_states(location).get().late_since == state.due_at
    drop("estate/sites.csv", sites(2))
    look(state.pk)
    state.refresh_from_db()
    assert (state.late_since, state.due_at > timezone.now(), feed_log(location).count()) == (None, True, 1)


def test_a_file_that_was_sent_before_it_was_due_is_not_late(location, configure, feed):
    feed(sites(1))
    look(make_due(location, configure).pk)
    assert feed_states(location).get().late_since is None


def test_the_server_runs_a_feed_when_it_is_due(server, location, configure, drop, records):
    drop("estate/sites.csv", sites(2))
    make_due(location, configure)
    assert list(eventually(lambda: records("site"))) == ["S1", "S2"]
    assert feed_log(location).get().load.actor == "feed estate"
