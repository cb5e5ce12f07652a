"""A delivery that looks cut off waits for a steward."""

import json

import pytest

from tests.uploads.feeds.helpers import FEED, approve, changes, codes
from uploads.erase import delete_files
from uploads.models import FeedRun, StoredFile

ROWS = [f"S{number},Shop {number}" for number in range(100, 200)]


def csv(rows=ROWS, end="\n"):
    return "\n".join(["id,name", *rows]) + end


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (csv(), csv(ROWS[:90])[:-3]),
        (csv(), csv(ROWS[:90])),
        (csv(), csv(ROWS[:97])),
        (csv(), csv()[:-3]),
        (csv(), csv([*ROWS, "S200,Sh"], end="")),
        (csv(), csv([*ROWS[:90], "S189a,New"])),
        (csv(end=""), csv(ROWS[:99], end="")[:-2]),
        (csv([*ROWS, "Bad,x,y"]), csv(ROWS[:95])),
        (csv().replace("\n", "\r\n"), csv().replace("\n", "\r\n")[:-4]),
        (csv().encode("utf-16"), csv()[:-3].encode("utf-16")),
    ],
    ids=["cell", "rows", "three", "last cell", "new row", "after new", "no line ends", "rejected", "CRLF", "UTF-16"],
)
def test_a_cut_file_is_held_and_the_whole_one_then_passes(feed, records, first, second):
    feed(first)
    before = records("site")
    result = feed(second)
    assert (result["status"], codes(result), records("site")) == ("held", {"file_looks_cut"}, before)
    assert changes(feed(csv())) == (0, 0, 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (csv(), csv(ROWS[:99])),
        (csv(), csv(ROWS[:98])),
        (csv(), csv(ROWS[:90] + ROWS[99:])),
        (csv(), csv([*ROWS[:96], "N1,a", "N2,b", "N3,c"])),
        (csv(), csv([*ROWS[:99], "S199,Shop 1"])),
        (csv(), csv(["S100,Renamed", *ROWS[1:98]], end="")),
        (csv(end=""), csv([*ROWS[:99], "S199,Renamed"], end="")),
    ],
    ids=["last", "last two", "middle", "replaced", "shortened", "line end lost", "no line ends"],
)
def test_a_whole_file_passes(feed, first, second):
    feed(first)
    assert feed(second)["status"] == "done"


def test_json_lines_can_be_cut_but_a_json_list_cannot(feed):
    records = [{"id": f"S{number}"} for number in range(100)]
    feed(json.dumps(records), file_name="sites.json")
    assert feed("".join(f"{json.dumps(row)}\n" for row in records[:95]), file_name="sites.jsonl")["status"] == "held"
    assert feed(json.dumps(records[:95]), file_name="sites.json")["status"] == "done"


def test_a_steward_can_say_that_the_file_is_whole(feed, location, records):
    feed(csv())
    assert (approve(location, feed(csv(ROWS[:95])))["status"], len(records("site"))) == ("done", 95)


def test_the_cut_shows_without_the_previous_file(feed, location):
    feed(csv())
    delete_files(StoredFile.objects.of(location))
    assert feed(csv(ROWS[:95]))["status"] == "held"


def test_the_cut_shows_after_a_run_of_the_first_release(feed, location):
    feed(csv())
    FeedRun.objects.of(location).update(ending=None)
    assert feed(csv(ROWS[:95]))["status"] == "held"


def test_a_cut_among_the_meters_of_the_last_site(feed, configure):
    mapping = '[mappings.m.site]\n[mappings.m.source.fields]\nkey = "meter"\nsite = "id"\n'
    configure(f'{mapping}{FEED}mapping = "m"')
    meters = "id,meter\n" + "".join(f"B,M{number}\n" for number in range(100, 200))
    feed(meters)
    assert codes(feed(meters.partition("B,M195")[0])) == {"file_looks_cut"}
