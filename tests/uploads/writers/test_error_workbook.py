import csv
import io
import json

import pytest
from django.core.files.base import ContentFile

from hub.queues.queue import work_until
from tests.uploads.helpers import codes, column, error_workbook, outcome, saved, workbook
from uploads.feeds.runs import deliver

RED = "FFFFC7CE"


def test_it_holds_the_rejected_rows_with_their_faults_coloured(location, upload):
    report = upload("sites.csv", "key,Country,latitude,Note\nA,BE,1,x\n007,Belgum,99,=1+1\n")
    [sheet] = error_workbook(location, report)
    headers, row = sheet.rows
    assert [cell.value for cell in headers][:4] == ["key", "Country", "latitude", "Note"]
    assert [(cell.value, cell.data_type) for cell in row][:4] == [(v, "s") for v in ("007", "Belgum", "99", "=1+1")]
    assert [cell.fill.fgColor.rgb == RED for cell in row] == [False, True, True, False, False]
    assert "Did you mean 'Belgium'?" in row[4].value
    assert "out of range" in row[4].value


def test_rows_that_were_rejected_because_of_another_come_along(location, upload, records):
    sites, sources = [["key", "country"], ["S", "Belgum"], ["T", "BE"]], [["key", "site"], ["M", "S"], ["N", "T"]]
    book = error_workbook(location, upload("estate.xlsx", workbook(Sources=sources, Sites=sites)))
    book["Sites"]["B2"] = "Belgium"
    report = upload("errors.xlsx", saved(book))
    assert (report["status"], outcome(report)) == ("done", {"site": {"created": 1}, "source": {"created": 1}})
    assert records("site")["S"]["attributes"] == {}


@pytest.mark.parametrize("again", [False, True], ids=["alone", "with the same options"])
@pytest.mark.parametrize("options", [{"mapping": "m"}, {"entity": "site", "map": {"key": "No", "country": "Land"}}])
def test_it_is_read_as_its_original_was(location, upload, configure, records, options, again):
    configure('[mappings.m.site]\nsheet = "Data"\nheader_row = 3\nfields = { key = "No", country = "Land" }')
    rows = [["Title"], [], ["No", "Land"], ["A", "Belgum"], ["B", "Frnace"]]
    report = upload("a.xlsx", workbook(Data=rows), **options)
    for fix in ("BE", "FR"):
        book = error_workbook(location, report)
        book.active["B2"] = fix
        report = upload("errors.xlsx", saved(book), **(options if again else {}))
    assert (report["status"], column(records("site"), "country")) == ("done", {"A": "BE", "B": "FR"})
    assert records("site")["B"]["attributes"] == {}


def test_it_may_be_saved_as_csv(location, upload, records):
    book = error_workbook(location, upload("a.csv", "uid,country\nA,Belgum\n", entity="site", map={"key": "uid"}))
    book.active["B2"] = "BE"
    text = io.StringIO()
    csv.writer(text).writerows(book.active.values)
    upload("fixed.csv", text.getvalue())
    assert column(records("site"), "country") == {"A": "BE"}


def test_it_keeps_what_the_whole_file_decided(location, upload, configure, records):
    configure("""
        location = { date_order = "mdy", decimal_mark = "." }
        entities.site.attributes = { opened = { kind = "date" }, area = { kind = "decimal" } }
    """)
    text = "key;country;opened;area\nA;BE;31/12/26;2,5\nB;Belgum;03/04/26;1.234\n"
    cells = [["key", "country", "area"], ["C", "BE", "2,5"], ["D", "Belgum", 1.234]]
    for report in (upload("sites.csv", text), upload("sites.xlsx", workbook(Sites=cells))):
        book = error_workbook(location, report)
        book.active["B2"] = "BE"
        upload("errors.xlsx", saved(book))
    assert records("site")["B"]["attributes"] == {"opened": "2026-04-03", "area": 1234}
    assert records("site")["D"]["attributes"] == {"area": 1.234}


def test_a_field_that_a_json_record_left_out_is_not_cleared(location, upload, records):
    upload("sites.csv", "key,name\nA,Depot\n")
    sites = [
        {"key": "A", "country": "Belgum", "sources": [{"key": "M", "energy_type": "steam"}]},
        {"key": "B", "name": "x"},
    ]
    book = error_workbook(location, upload("a.json", json.dumps({"sites": sites})))
    for sheet in book:
        next(cell for cell in sheet[2] if cell.value in ("Belgum", "steam")).value = None
    assert upload("errors.xlsx", saved(book))["status"] == "done"
    assert records("site")["A"]["name"] == "Depot"
    assert column(records("source"), "site") == {"M": "A"}


def test_no_row_passes_by_being_written_again(location, upload, records):
    text = f"key,name,city\nA,x\nB,x,y,z\nC,a\0b,y\nD,{'x' * 40_000},y\nE,5.41449E+17,y\nF,x,y\nF,z,y\n"
    cells = [["key", "name"], ["G", 541448820000000123], ["H", "=1+1"], ["I", "#REF!"]]
    for name, content, rejected in (("sites.csv", text, 7), ("sites.xlsx", workbook(Sites=cells), 3)):
        report = upload("errors.xlsx", saved(error_workbook(location, upload(name, content))))
        assert outcome(report) == {"site": {"rejected": rejected}}
    assert records("site") == {}


def test_another_locations_batch_is_not_consulted(location, new_location, upload):
    report = upload("a.csv", "uid,country\nA,Belgum\n", entity="site", map={"key": "uid"})
    elsewhere = upload("errors.xlsx", saved(error_workbook(location, report)), location=new_location())
    assert codes(elsewhere) == ["missing_key_column"]


def test_a_batch_without_rejected_rows_lists_its_errors(location, upload):
    [sheet] = error_workbook(location, upload("sites.csv", ""))
    assert "empty" in list(sheet.values)[1][-1]


def test_one_sheet_saved_as_csv_is_only_its_own_entity(location, upload):
    sheets = {"Sites": [["key"], ["S"]], "Sources": [["key", "site"], ["M", "T"]]}
    headers, _ = error_workbook(location, upload("a.xlsx", workbook(**sheets)))["Sources"].values
    assert outcome(upload("fixed.csv", ",".join(headers) + "\nM,S,\n")) == {"source": {"created": 1}}


def test_a_feeds_rejected_rows_can_be_fixed_too(location, upload, configure, records):
    configure('[feeds.estate]\npath = "estate.csv"\nentity = "site"\nkey = ["uid"]')
    file = ContentFile(b"uid,country\nA,BE\nB,Belgum\n", "estate.csv")
    batch = work_until(deliver(location, "estate", file, actor="test"))
    book = error_workbook(location, {"batch": batch.pk})
    book.active["B2"] = "BE"
    refused = work_until(deliver(location, "estate", ContentFile(saved(book), "errors.xlsx"), actor="test"))
    assert (refused.status, refused.messages.get().code) == ("failed", "not_a_full_file")
    upload("errors.xlsx", saved(book))
    assert column(records("site"), "country") == {"A": "BE", "B": "BE"}


def test_its_column_of_messages_may_be_deleted(location, upload, configure, records):
    configure('[mappings.m.site]\nheader_row = 2\nfields = { key = "No", type = { value = "shop" } }')
    book = error_workbook(location, upload("a.csv", "Title\nNo,country\nA,Belgum\n", mapping="m"))
    book.active["B2"] = "BE"
    book.active.delete_cols(3)
    for options in ({}, {"mapping": "m"}):
        assert codes(upload("errors.xlsx", saved(book), **options), "info") == ["error_workbook"]
    assert column(records("site"), "type") == {"A": "shop"}


def test_nested_and_listed_sources_keep_their_own_rows(location, upload):
    nested = [{"key": "S", "sources": [{"key": "N1", "energy_type": "coal"}, {"key": "N2"}]}]
    listed = [{"key": "L1", "site": "S"}, {"key": "L2", "site": "T"}]
    report = upload("estate.json", json.dumps({"sites": nested, "sources": listed}))
    assert [(m["sheet"], m["line"]) for m in report["messages"]] == [("sites.sources", 1), ("sources", 2)]
    assert [[cell.value for cell in sheet["A"][1:]] for sheet in error_workbook(location, report)] == [["N1"], ["L2"]]


def test_in_json_its_mark_for_a_left_out_field_is_plain_text(upload, records):
    upload("sites.json", '[{"key": "A", "name": "(leave as it is)"}]')
    assert column(records("site"), "name") == {"A": "(leave as it is)"}


@pytest.mark.parametrize("option", ["strict", "preview"])
def test_where_nothing_was_applied_it_holds_the_good_rows_too(location, upload, records, option):
    sites = [["key", "country", "latitude"], ["A", "BE", 1.234], ["B", "Belgum", None], ["C", "FR", 2]]
    report = upload("estate.xlsx", workbook(Sites=sites, Sources=[["key", "site"], ["M", "A"]]), **{option: True})
    book = error_workbook(location, report)
    assert [cell.fill.fgColor.rgb == RED for cell in book["Sites"]["B"][1:]] == [False, True, False]
    book["Sites"]["B3"] = "Belgium"
    report = upload("errors.xlsx", saved(book))
    assert (report["status"], outcome(report)) == ("done", {"site": {"created": 3}, "source": {"created": 1}})
    assert column(records("site"), "latitude") == {"A": 1.234, "B": None, "C": 2}


def test_a_file_that_was_not_read_to_its_end_only_has_its_errors_listed(location, upload):
    file = workbook(Sites=[["key", "country"], ["A", "Belgum"], ["B", "BE"]], Sources=[["name", "site"], ["M", "B"]])
    assert error_workbook(location, upload("estate.xlsx", file)).sheetnames == ["Errors"]
