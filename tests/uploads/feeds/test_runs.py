import io
import json

import openpyxl
import pytest

from hub.batches.loads import get_batch
from hub.errors import NotFound, Refused
from tests.uploads.feeds.helpers import FEED, approve, changes, codes, sites
from uploads.feeds.delta import write_delta_workbook
from uploads.feeds.runs import feed_log, open_run_file
from uploads.writers.error_workbook import write_errors


def text_of(run, which):
    name, file = open_run_file(run, which)
    with file:
        return name, file.read().decode()


def test_only_the_differences_are_loaded(feed, records, location):
    assert feed(sites(5))["feed"] == {"old": 0, "new": 5, "added": 5, "updated": 0, "deleted": 0}
    result = feed(sites(6, S1=None, S2="=Renamed,FR"))
    assert result["feed"] == {"old": 5, "new": 5, "added": 1, "updated": 1, "deleted": 1}
    assert (result["status"], result["counts"]["site"]["rows"]) == ("done", 3)
    assert list(records("site")) == ["S2", "S3", "S4", "S5", "S6"]
    run = feed_log(location, "estate").first()
    assert run.counts == result["feed"]
    assert text_of(run, "stat") == ("source_stat.csv", "old,new,added,updated,deleted\n5,5,1,1,1\n")
    assert text_of(run, "delta")[1].splitlines() == [
        "id,name,country,il_modification_status",
        "S1,Site 1,BE,removed",
        "S2,=Renamed,FR,updated",
        "S6,Site 6,BE,new",
    ]
    assert text_of(run, "old") == ("sites.csv", sites(5))
    write_delta_workbook(run, out := io.BytesIO())
    cell = openpyxl.load_workbook(out).active["B3"]
    assert (cell.value, cell.data_type) == ("=Renamed", "s")


def test_the_files_are_kept_under_the_feeds_names(feed, configure, location):
    configure(FEED + 'files = { new = "today.csv", delta = "changes.csv" }')
    feed(sites(1))
    run = feed_log(location).get()
    assert [text_of(run, which)[0] for which in ("new", "delta")] == ["today.csv", "changes.csv"]
    with pytest.raises(NotFound):
        open_run_file(run, "old")


def test_the_same_rows_in_another_form_are_no_change(feed, location):
    feed("id,name,country\nA,Liège,BE\nB,x,FR\n")
    assert changes(feed('country;"name";id\r\nFR;x; B\r\nBE;Liège;A\r\nFR;x;B'.encode("utf-16"))) == (0, 0, 0)
    as_json = json.dumps([{"id": "A", "name": "Liège", "country": "BE"}, {"country": "FR", "id": "B", "name": "x"}])
    assert changes(feed(as_json, file_name="sites.json")) == (0, 0, 0)
    assert feed_log(location).first().no_change


def test_a_rejected_row_comes_back_until_it_is_accepted(feed, records):
    feed(sites(3))
    for _ in range(2):
        result = feed(sites(3, S1="x,Belgum", S9="y,Frnce"))
        assert (changes(result), result["counts"]["site"]["rejected"]) == ((1, 1, 0), 2)
        assert [message["line"] for message in result["messages"]] == [2, 5]
    assert changes(feed(sites(3, S9="y,FR"))) == (1, 0, 0)
    assert records("site")["S1"]["name"] == "Site 1"


def test_a_run_has_an_error_workbook(feed, location):
    result = feed(sites(3, S2="x,Belgum"))
    write_errors(get_batch(location, result["batch"]), out := io.BytesIO())
    assert [row[:3] for row in openpyxl.load_workbook(out).active.values][1:] == [("S2", "x", "Belgum")]


def test_a_repeat_that_contradicts_an_unchanged_row_is_rejected(feed):
    feed(sites(3))
    assert feed(sites(3) + "S1,Other,BE\n")["counts"]["site"]["rejected"] == 2
    assert feed("id,name,country\nS1,Other,BE\n" + sites(3).partition("\n")[2])["counts"]["site"]["rejected"] == 2


def test_a_new_mapping_or_column_loads_every_row_again(feed, configure, records):
    feed(sites(3))
    configure('[mappings.m.site]\nfields = { type = { value = "Office" } }\n' + FEED + 'mapping = "m"')
    assert changes(feed(sites(3))) == (0, 3, 0)
    assert records("site")["S1"]["type"] == "Office"
    assert changes(feed(sites(3).replace("name", "city"))) == (0, 3, 0)


def test_an_ignored_column_is_no_difference(feed, configure):
    configure('[mappings.m.site]\nignore = ["exported"]\n' + FEED + 'mapping = "m"')
    feed("id,exported\nA,Monday\n")
    assert changes(feed("id,exported\nA,Tuesday\n")) == (0, 0, 0)


def test_full_takes_back_what_others_changed(feed, upload, records):
    feed(sites(3))
    upload("sites.csv", "key,name\nS1,Edited\n")
    assert feed(sites(3))["counts"].get("site", {"rows": 0})["rows"] == 0
    assert feed(sites(3), full=True)["counts"]["site"]["updated"] == 1
    assert records("site")["S1"]["name"] == "Site 1"


def test_the_whole_file_settles_the_dates_of_the_rows_that_differ(feed, configure, records):
    configure('[entities.site.attributes]\nopened = { kind = "date" }')
    feed("id,opened\nA,31/12/2026\n")
    assert feed("id,opened\nA,31/12/2026\nB,03/04/2026\n")["status"] == "done"
    assert "2026-04-03" in json.dumps(records("site")["B"])
    feed("id,opened\nA,12/31/2026\nB,03/04/2026\n")
    assert "2026-03-04" in json.dumps(records("site")["B"])


def test_a_key_of_several_columns_and_two_entities_from_one_row(feed, configure, records):
    configure("""
        [mappings.flat.site]
        fields = { key = "building" }
        [mappings.flat.source]
        fields = { site = "building" }
        [feeds.meters]
        entity = "source"
        key = ["grid", "serial"]
        mapping = "flat"
    """)
    assert feed("grid,serial,building\nA,BC,X\nAB,C,Y\n", "meters")["status"] == "done"
    assert changes(feed("grid,serial,building\nA,BC,X\n", "meters")) == (0, 0, 1)
    assert (list(records("source")), list(records("site"))) == (["A|BC"], ["X"])


def test_users_are_found_by_their_address_in_any_case(feed, configure, records):
    configure('[feeds.people]\nentity = "user"\nkey = ["email"]')
    feed("email,first_name\nAn@example.org,An\n", "people")
    assert list(records("user")) == ["an@example.org"]


def test_a_feed_of_a_domain_deletes_only_its_publishers_contributions(feed, configure, upload):
    configure("""
        [domains.customer]
        match = "key"
        fields = { name = { kind = "text" } }
        publishers = { erp = {}, crm = {} }
        [feeds.customers]
        entity = "customer"
        key = ["id"]
        publisher = "erp"
    """)
    upload("customers.csv", "key,name\nB,Theirs\n", publisher="crm")
    feed("id,name\nA,One\nB,Two\n", "customers")
    assert feed("id,name\nA,One\n", "customers")["counts"]["customer"]["deleted"] == 1
    assert upload("customers.csv", "key,name\nB,Theirs\n", publisher="crm")["counts"]["customer"]["unchanged"] == 1


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "empty_file"),
        ("id,name,country\n", "empty_file"),
        ("[]", "empty_file"),
        ("name\nx\n", "missing_column"),
        ("id,operation\nX,delete\n", "control_column"),
        ('[{"id": "S1"}, {"id": "S', "damaged_file"),
    ],
)
def test_a_file_that_cannot_be_used_fails_and_moves_nothing(feed, content, code):
    feed(sites(2))
    result = feed(content, file_name="sites.json" if content.startswith("[") else "sites.csv")
    assert (result["status"], codes(result)) == ("failed", {code})
    assert changes(feed(sites(2))) == (0, 0, 0)


def test_a_later_run_supersedes_a_held_one(feed, location, records):
    feed(sites(20))
    held = feed(sites(5))
    assert changes(feed(sites(21))) == (1, 0, 0)
    with pytest.raises(Refused, match="A later file has taken this one's place"):
        approve(location, held)
    assert len(records("site")) == 21
    assert [bool(run.superseded_by) for run in feed_log(location)] == [False, True, False]


@pytest.mark.parametrize(
    "setting",
    [
        *(f"path = '{path}'" for path in ("../other/x.csv", "/etc/x.csv", "a/../../x", "..\\x", "C:x")),
        *('schedule = "nightly"', 'schedule = "0 0 31 2 *"', 'mapping = "none"', 'job = "none"'),
        'files = { delta = "../x" }',
    ],
)
def test_a_wrong_setting_is_refused(configure, setting):
    with pytest.raises(Refused):
        configure(f'[feeds.estate]\nentity = "site"\nkey = ["id"]\n{setting}')
