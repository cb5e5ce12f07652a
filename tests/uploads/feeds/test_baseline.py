"""The baseline is what the hub really took, whatever became of the runs."""

import os

from django.core.files.base import ContentFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hub.batches.report import report
from hub.queues.queue import work_until
from hub.upkeep.erase import erase_record
from tests.uploads.feeds.helpers import FEED, approve, changes, sites, undo
from uploads.feeds.runs import deliver, feed_log, open_run_file
from uploads.models import DeliveredRow

SECOND = sites(6, S1=None, S2="Renamed,FR")


def test_after_an_undo_the_next_run_compares_with_the_file_before(feed, location):
    feed(sites(5))
    undo(location, feed(SECOND))
    assert changes(feed(sites(5))) == (0, 0, 0)
    undo(location, feed(SECOND))
    assert changes(feed(SECOND)) == (1, 1, 1)
    with open_run_file(feed_log(location).first(), "delta")[1] as delta:
        assert b"S1,Site 1,BE,removed" in delta.read()


def test_an_undo_that_is_undone(feed, location):
    feed(sites(5))
    undo(location, undo(location, feed(SECOND)))
    assert changes(feed(SECOND)) == (0, 0, 0)


def test_an_undone_delivery_gives_no_right_to_delete(feed, upload, location, records):
    upload("sites.csv", "key,name\nS3,Ours\n")
    feed(sites(2))
    undo(location, feed(sites(3)))
    feed(sites(2))
    assert records("site")["S3"]["name"] == "Ours"


def test_a_failed_strict_run_moves_nothing(feed, configure):
    configure("[jobs.default]\nstrict = true")
    feed(sites(3))
    assert feed(sites(4, S1="x,Belgum"))["status"] == "failed"
    assert changes(feed(sites(4))) == (1, 0, 0)


def test_erasing_a_record_leaves_it_in_no_baseline_or_delta(feed, location):
    feed(sites(2))
    feed(sites(2, S2="Renamed,BE"))
    erase_record(location, "site", "S1", "admin")
    assert list(DeliveredRow.objects.of(location).values_list("key", flat=True)) == ["S2"]
    assert [bool(run.delta) for run in feed_log(location)] == [True, False]
    assert changes(feed(sites(2, S2="Renamed,BE"))) == (1, 0, 0)


KEY = st.sampled_from("ABCDEF")
GOOD_ROW = st.tuples(st.sampled_from(["x", "y", ""]), st.sampled_from(["BE", "FR"])).map(",".join)
ANY_ROW = GOOD_ROW | st.sampled_from(["x,Belgum", "short", "x,BE,long", '"x,BE'])


def as_file(rows, header="id,name,country"):
    return "".join(f"{line}\n" for line in (header, *map(",".join, rows)))


ANY_FILE = (
    st.lists(st.tuples(KEY | st.just(""), ANY_ROW), max_size=8).map(as_file)
    | st.lists(st.tuples(KEY, st.just("z")), max_size=4).map(lambda rows: as_file(rows, "id,name"))
    | st.just("%PDF-")
)
STEP = st.tuples(ANY_FILE, st.sampled_from(["", "", "approve", "undo", "undo an earlier one"]))


@settings(
    max_examples=int(os.environ.get("SERIES", "12")),
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(STEP, min_size=2, max_size=5), st.dictionaries(KEY, GOOD_ROW, min_size=1))
def test_any_series_ends_as_its_last_file_alone_would(new_location, configure, upload, records, steps, last):
    fed, plain, standing = new_location(), new_location(), []
    configure(FEED, fed)
    for content, then in [*steps, (as_file(last.items()), "approve")]:
        result = report(work_until(deliver(fed, "estate", ContentFile(content.encode(), "sites.csv"), actor="test")))
        if result["status"] == "held" and then == "approve":
            result = approve(fed, result)
        if result["status"] in ("done", "warning"):
            standing.append(result)
        if standing and then.startswith("undo"):
            standing.append(undo(fed, standing.pop(-1 if then == "undo" else 0)))
    upload("sites.csv", as_file(last.items(), "key,name,country"), plain)
    assert records("site", fed) == records("site", plain)
