"""Which table is which entity."""

import json

import pytest

from tests.uploads.helpers import codes, outcome, said, workbook

SITES = [["key", "name"], ["S", "Depot"]]
SOURCES = [["key", "site"], ["M", "S"]]
NOTES = [["Exported by the supplier"]]
ONE_SITE = {"site": {"created": 1}}


@pytest.mark.parametrize(
    "name", ["sites.csv", "Site.TXT", "sites (2).csv", "2026-12-31_sites.csv", "C:\\in\\sites.csv"]
)
def test_a_single_table_takes_its_entity_from_the_files_name(upload, name):
    assert outcome(upload(name, "key\nS\n")) == ONE_SITE


def test_a_name_with_other_words_is_not_guessed_at(upload):
    message = said(upload("site meters.csv", "key,name\nS,x\n"), "nothing_recognised")
    assert all(part in message for part in ("'key', 'name'", "'Sites'", "--entity"))


def test_sheets_that_are_no_entity_are_skipped_and_named(upload):
    report = upload("estate.xlsx", workbook(Notes=NOTES, Sites=SITES, Soruces=SOURCES, Empty=[], _=NOTES))
    assert outcome(report) == ONE_SITE
    assert {message["sheet"]: message["level"] for message in report["messages"]} == {
        "Notes": "info",
        "_": "info",
        "Soruces": "warning",
    }


def test_a_workbook_with_nothing_to_load_fails_and_lists_its_sheets(upload):
    report = upload("estate.xlsx", workbook(Notes=NOTES, Buildings=SITES))
    assert report["status"] == "failed"
    assert "'Buildings' with 'key', 'name'" in said(report, "nothing_recognised")


@pytest.mark.parametrize(
    ("name", "sheets", "entity"),
    [
        ("a.xlsx", {"Blad1": SITES, "Blad2": []}, "site"),
        ("a.xlsx", {"Events": SITES}, "site"),
        ("a.xlsx", {"Notes": NOTES, "Data": SITES}, "site"),
        ("a.xlsx", {"Sources": SOURCES, "Sites": SITES, "Old": SITES}, "sites"),
        ("sites.xlsx", {"Sheet1": SITES}, None),
    ],
)
def test_the_one_sheet_that_can_be_meant_is_loaded_whatever_its_name(upload, name, sheets, entity):
    assert outcome(upload(name, workbook(**sheets), entity=entity)) == ONE_SITE


def test_two_sheets_that_could_be_meant_fail_the_batch(upload, records):
    assert codes(upload("a.xlsx", workbook(North=SITES, South=SITES), entity="site")) == ["several_sheets"]
    assert records("site") == {}


@pytest.mark.parametrize("wrap", [lambda sites: sites, lambda sites: {"sites": sites, "users": []}])
def test_sources_may_stand_in_their_site(upload, wrap):
    report = upload("a.json", json.dumps(wrap([{"key": "S", "sources": [{"key": "M"}]}])), entity="site")
    assert outcome(report) == ONE_SITE | {"source": {"created": 1}}


@pytest.mark.parametrize(
    ("name", "content"), [("sites.json", "[]"), ("a.json", '{"sites": []}'), ("sites.csv", "key\n")]
)
def test_a_table_without_rows_changes_nothing(upload, name, content):
    assert upload(name, content)["status"] == "done"


def test_the_job_is_the_one_that_takes_the_files_entities(upload, configure):
    configure('[jobs.estate]\nqueue = "estate"\nentities = ["site", "source", "event", "user"]')
    assert outcome(upload("a.xlsx", workbook(Sites=SITES))) == ONE_SITE


def test_a_table_without_rows_is_counted(upload):
    assert upload("sites.csv", "key,name\n")["counts"]["site"]["rows"] == 0
