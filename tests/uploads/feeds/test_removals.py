import pytest

from tests.uploads.feeds.helpers import FEED, approve, changes, codes, sites, undo


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [(10, 7, "done"), (10, 6, "held"), (50, 45, "done"), (50, 44, "held"), (2, 1, "done")],
)
def test_too_many_removals_are_held(feed, records, old, new, status):
    feed(sites(old))
    assert feed(sites(old, **{f"S{number + 1}": None for number in range(old - new)}))["status"] == status
    assert len(records("site")) == (old if status == "held" else new)


def test_removing_all_of_a_few_rows_is_held(feed):
    feed(sites(2))
    assert codes(feed("id,name,country\nOther,x,BE\n")) == {"too_many_removed"}


def test_an_approval_applies_the_held_run_and_moves_the_baseline(feed, location, records):
    feed(sites(20))
    approved = approve(location, feed(sites(5)))
    assert (approved["status"], changes(approved), len(records("site"))) == ("done", (0, 0, 15), 5)
    assert changes(feed(sites(5))) == (0, 0, 0)


@pytest.mark.parametrize(("cleared", "status"), [(12, "done"), (21, "held")])
def test_cleared_values_are_a_share_of_the_whole_file(feed, cleared, status):
    feed(sites(200))
    assert feed(sites(200, **{f"S{number + 1}": ",BE" for number in range(cleared)}))["status"] == status


@pytest.mark.parametrize(
    "row",
    ["B,2,Belgum", "B,2", ",B,2,BE", "B,,BE", '"B,2,BE', "B,2\0,BE"],
    ids=["bad value", "short", "key shifted", "key lost", "stray quote", "bad key"],
)
def test_an_invalid_row_is_not_taken_for_removed(feed, records, row):
    feed("name,id,country\nA,1,BE\nB,2,BE\nC,3,BE\n")
    result = feed(f"name,id,country\nA,1,BE\n{row}\nC,3,BE\n")
    assert (result["counts"]["site"]["rejected"], result["feed"]["deleted"]) == (1, 0)
    assert list(records("site")) == ["1", "2", "3"]


def test_invalid_rows_that_are_known_do_not_stop_removals(feed):
    feed(sites(5))
    assert changes(feed(sites(4, S1="short") + ",No key,BE\n")) == (0, 1, 1)


def test_a_file_cut_off_within_a_row_deletes_nothing_even_if_approved(feed, location, records):
    feed(sites(9))
    held = feed(sites(7)[:-6])
    assert codes(held) == {"short_row", "file_looks_cut", "removals_withheld"}
    assert codes(approve(location, held)) == {"short_row", "removals_withheld"}
    assert len(records("site")) == 9


def test_only_what_the_feed_delivered_is_deleted(feed, upload, records):
    upload("sites.csv", "key\nOwn\n")
    feed(sites(3))
    upload("sites.csv", "key,new_key\nS3,Renamed\n")
    upload("sites.csv", "key\nS3\n")
    feed(sites(1))
    assert list(records("site")) == ["Own", "Renamed", "S1", "S3"]
    assert changes(feed(sites(1))) == (0, 0, 0)


@pytest.mark.parametrize("comes_by", ["rename", "undo"])
def test_another_record_that_takes_a_delivered_key_stays(feed, upload, location, records, comes_by):
    upload("sites.csv", f"key,name\n{'MINE' if comes_by == 'rename' else 'S3'},By hand\n")
    deleted = upload("sites.csv", "key,operation\nS3,delete\n")
    feed(sites(3))
    upload("sites.csv", "key,operation\nS3,delete\n")
    upload("sites.csv", "key,new_key\nMINE,S3\n") if comes_by == "rename" else undo(location, deleted)
    feed(sites(2))
    assert records("site")["S3"]["name"] == "By hand"


def test_a_delivered_record_that_was_renamed_and_renamed_back_is_still_the_feeds(feed, upload, records):
    feed(sites(3))
    upload("sites.csv", "key,new_key\nS3,Other\n")
    upload("sites.csv", "key,new_key\nOther,S3\n")
    feed(sites(2))
    assert list(records("site")) == ["S1", "S2"]


def test_a_record_that_moves_to_another_feed_stays(feed, configure, records):
    configure(FEED + '[feeds.other]\nentity = "site"\nkey = ["id"]')
    feed(sites(2))
    feed(sites(3, S1=None), "other")
    feed(sites(1))
    assert list(records("site")) == ["S1", "S2", "S3"]
    feed(sites(3, S1=None, S2=None), "other")
    assert list(records("site")) == ["S1", "S3"]


def test_a_refused_delete_is_tried_again(feed, upload, records):
    feed(sites(3))
    upload("sources.csv", "key,site\nm1,S3\n")
    assert codes(feed(sites(2))) == {"still_referred_to"}
    upload("sources.csv", "key,operation\nm1,delete\n")
    assert changes(feed(sites(2))) == (0, 0, 1)
    assert list(records("site")) == ["S1", "S2"]
