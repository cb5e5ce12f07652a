"""Which column is which field."""

import json

import pytest

from hub.errors import Refused
from tests.uploads.helpers import codes, column, outcome, said, workbook


def test_headers_match_without_regard_to_case_spaces_and_prefixes(upload, records):
    sites = [["_opSite.Key", "Site name", "POSTAL-CODE", " Time Zone "], ["S", "Depot", "0123", "utc"]]
    sources = [["_opSource.Key", "_opSite.Key", "_opSource.Name", "Site name"], ["M", "S", "Main", "Depot"]]
    report = upload("estate.xlsx", workbook(SOURCES=sources, site=sites))
    assert report["status"] == "done"
    site, source = records("site")["S"], records("source")["M"]
    assert (site["name"], site["postal_code"], site["time_zone"]) == ("Depot", "0123", "UTC")
    assert (source["site"], source["name"], source["attributes"]) == ("S", "Main", {"Site name": "Depot"})


def test_the_senders_own_headers_may_stand_above_the_field_names(upload, records):
    upload("estate.xlsx", workbook(Sites=[["Code", "Gebouw"], ["_opSite.Key", "_opSite.Name"], ["S", "Depot"]]))
    assert column(records("site"), "name") == {"S": "Depot"}


def test_other_columns_become_attributes_and_the_report_says_so_once(upload, records):
    report = upload("sites.csv", "key,Load %,publisher,^a.*$,attributes.name\nA,1,erp,x,y\nB,2,erp,x,y\n")
    assert records("site")["A"]["attributes"] == {"Load %": "1", "publisher": "erp", "^a.*$": "x", "name": "y"}
    assert (report["status"], codes(report, "info")) == ("done", ["attributes"])


def test_another_spelling_of_a_stored_attribute_makes_no_second_one(upload, records):
    upload("sites.csv", "key,Floor area\n" + "".join(f"S{number},\n" for number in range(300)) + "Z,10\n")
    report = upload("sites.csv", "key,FLOOR_AREA\nZ,12\n")
    assert records("site")["Z"]["attributes"] == {"Floor area": "12"}
    assert "'Floor area'" in said(report, "attributes")


@pytest.mark.parametrize(
    ("header", "option"),
    [
        ("Contry", "country=Contry"),
        ("Zip code", "'postal_code=Zip code'"),
        ("Lat", "latitude=Lat"),
        ("_opSite.ZipCode", "postal_code=_opSite.ZipCode"),
        ("Nmae", "name=Nmae"),
    ],
)
def test_a_header_that_is_nearly_a_field_is_not_guessed(upload, records, header, option):
    report = upload("sites.csv", f"key,{header}\nA,1\n")
    assert f"--map {option}" in said(report, "similar_header")
    assert records("site")["A"]["attributes"] == {header: "1"}


def test_no_field_is_suggested_that_the_file_already_has(upload):
    assert upload("sites.csv", "key,id,country,County\nA,1,BE,Kent\n")["status"] == "done"


@pytest.mark.parametrize("headers", ["name,Name", "name,Site name", "Notes,Notes"])
def test_two_columns_for_one_field_fail_the_batch(upload, headers):
    report = upload("sites.csv", f"key,{headers}\nA,x,y\n")
    assert (report["status"], codes(report)) == ("failed", ["duplicate_header"])


def test_values_without_a_header_are_pointed_out(upload):
    report = upload("sites.csv", "key,,name,\nA,,x,\nB,lost,y,\n")
    assert [(message["code"], message["line"]) for message in report["messages"]] == [("unnamed_column", 3)]


def test_a_file_without_a_key_column_fails_with_the_option_to_type(upload):
    assert "--map key=uid" in said(upload("sites.csv", "name,uid\nDepot,1\n"), "missing_key_column")


def test_map_reads_a_column_as_a_field(upload, records):
    upload("sites.csv", "Name,type,city\nDepot,Ghent,9000\n", map={"key": "name", "city": "type"})
    site = records("site")["Depot"]
    assert (site["name"], site["type"], site["city"], site["attributes"]) == ("Depot", None, "Ghent", {"city": "9000"})


def test_a_wrong_map_is_never_ignored(upload):
    with pytest.raises(Refused, match="Did you mean 'country'"):
        upload("a.csv", "key,x\nA,1\n", entity="site", map={"contry": "x"})
    assert codes(upload("sites.csv", "key,x\nA,1\n", map={"contry": "x"})) == ["unknown_field"]
    assert codes(upload("sites.csv", "key,x\nA,1\n", map={"name": "y"})) == ["missing_column"]
    assert codes(upload("a.xlsx", workbook(Sites=[["key"], ["A"]]), map={"name": "y"})) == ["missing_column"]


def test_a_name_that_json_brings_late_is_read(upload, records):
    rows = [{"key": f"S{number}"} for number in range(60_000)] + [{"key": "Z", "country": "Belgum"}]
    report = upload("sites.jsonl", "\n".join(map(json.dumps, rows)), preview=True, strict=True)
    assert (report["messages"][0]["column"], report["messages"][0]["line"]) == ("country", 60_001)


def test_a_row_of_totals_is_no_record(upload):
    report = upload("sites.csv", "key,name,area\nA,Depot,10\nTotal,Fuel station,5\nTOTAL,,15\n")
    assert (outcome(report), codes(report)) == ({"site": {"created": 2}}, [])
    assert "line 4, 'TOTAL'" in said(report, "footer")


def test_a_record_called_total_is_no_row_of_totals(upload):
    report = upload("sites.csv", "key,name,latitude\nShell,,4\nTotal,,5\nSum,,9\n")
    assert outcome(report) == {"site": {"created": 2}}


def test_a_fault_of_a_users_computed_key_names_the_column_it_came_from(upload):
    report = upload("users.csv", "E-mail,role\nann@example.org,user\nann@example.org,manager\n")
    assert [message["column"] for message in report["messages"]] == ["E-mail", "E-mail"]
