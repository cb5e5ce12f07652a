"""Files as other systems write them, from the upload to the stored record."""

import io
import json

import openpyxl
import polars as pl
import pytest

from tests.uploads.helpers import codes, column, error_workbook, exported, outcome, said, saved, workbook
from tests.uploads.readers.helpers import parquet, zipped
from uploads.diff.files import Options, diff_files

RECORDS = [{"key": "A", "name": "Depot"}, {"key": "B", "name": "Shop"}]
CSV = "key,name\nA,Depot\nB,Shop\n"
FILES = {
    "sites.parquet": parquet(key=["A", "B"], name=["Depot", "Shop"]),
    "sites.zip": zipped({"export.csv": CSV, "readme.txt": "Hello"}),
    "sites.csv.zip": zipped({"export.csv": CSV}),
    "delivery.zip": zipped({"out/Sites 2027-01-04.csv": CSV}),
    "sites.xml": '<all><row key="A" name="Depot"/><row key="B" name="Shop"/></all>',
    "sites.xls": "<table><tr><th>key<th>name<tr><td>A<td>Depot<tr><td>B<td>Shop</table>",
    "sites.json": json.dumps({"result": {"fields": [{"type": "text"}], "records": RECORDS, "total": 2}}),
    "answer.json": json.dumps({"data": {"sites": RECORDS}}),
    "sites.geojson": json.dumps({"features": [{"type": "Feature", "properties": record} for record in RECORDS]}),
    "sites.txt": CSV + "\n(2 rows affected)\n",
}


@pytest.fixture
def diff(database, tmp_path):
    def run(old, new, **options):
        for name, content in (("old", old), ("new", new)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return diff_files(tmp_path / "old", tmp_path / "new", Options(**{"key": ["key"]} | options), io.BytesIO())

    return run


@pytest.mark.parametrize("name", FILES)
def test_each_format_loads_and_compares_as_csv_does(name, upload, records, diff):
    assert outcome(upload(name, FILES[name])) == {"site": {"created": 2}}
    assert column(records("site"), "name") == {"A": "Depot", "B": "Shop"}
    result = diff(CSV, FILES[name])
    assert (result.counts.new, result.counts.added, result.counts.updated, result.left_out) == (2, 0, 0, 0)


def test_a_zip_of_several_entities_is_one_batch(location, upload):
    files = {"sources.csv": "key,site\nm1,A\nm2,Z\n", "sites.csv": CSV, "plan.pdf": "%PDF-"}
    report = upload("delivery.zip", zipped(files))
    assert outcome(report) == {"site": {"created": 2}, "source": {"created": 1, "rejected": 1}}
    assert "'plan.pdf' was skipped" in said(report, "skipped_sheet")
    assert error_workbook(location, report).active["A2"].value == "m2"


def test_a_workbook_in_a_zip_goes_by_its_files_name(upload):
    files = {"sites.xlsx": workbook(Sheet1=[["key", "name"], ["A", "Depot"]]), "sources.csv": "key,site\nm1,A\n"}
    assert outcome(upload("delivery.zip", zipped(files))) == {"site": {"created": 1}, "source": {"created": 1}}


def with_hidden_sheet():
    sheets = {"Sites": [["key", "name"], ["A", "stale"]], "Current": [["key", "name"], ["A", "Depot"]]}
    book = openpyxl.load_workbook(io.BytesIO(workbook(**sheets)))
    book["Sites"].sheet_state, book.active = "hidden", 1
    return saved(book)


def test_a_hidden_sheet_is_read_only_if_it_is_named(upload, configure, records, diff):
    content = with_hidden_sheet()
    assert "the hidden sheet 'Sites'" in said(upload("a.xlsx", content), "nothing_recognised")
    assert "is hidden" in said(upload("sites.xlsx", content), "skipped_sheet")
    assert column(records("site"), "name") == {"A": "Depot"}
    configure('[mappings.old.site]\nsheet = "Sites"')
    upload("a.xlsx", content, mapping="old")
    assert column(records("site"), "name") == {"A": "stale"}
    assert [diff(content, "key,name\nA,Depot\n", sheet=sheet).counts.updated for sheet in (None, "Sites")] == [0, 1]


def test_a_far_cell_on_a_skipped_sheet_does_not_stop_the_others(upload):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Notes=[["x"]], Sites=[["key"], ["A"]])))
    book["Notes"]["XFD99999"] = "x"
    assert outcome(upload("a.xlsx", saved(book))) == {"site": {"created": 1}}
    book["Sites"]["XFD99999"] = "x"
    assert codes(upload("a.xlsx", saved(book))) == ["sheet_too_large"]


def test_columns_without_a_header_are_mapped_by_number(location, upload, configure, records, diff):
    configure('[mappings.m.site]\nheader_row = 0\nfields = { key = 1, name = "2", country = 3 }')
    content = "A;Depot;BE\nB;Shop;Belgum\n"
    book = error_workbook(location, upload("a.csv", content, mapping="m"))
    book.active["C2"] = "BE"
    upload("errors.xlsx", saved(book), mapping="m")
    assert column(records("site"), "name") == {"A": "Depot", "B": "Shop"}
    assert diff(content, content.replace("Depot", "x"), key=["1"], header_row=0).changed_columns == {"2": 1}


def test_equal_headers_can_be_told_apart(upload, configure, records, diff):
    configure('[mappings.m.site]\nignore = ["Notes (1 of 2)"]')
    content = "key,Notes,Notes\nA,p,q\n"
    upload("sites.csv", content, mapping="m")
    assert records("site")["A"]["attributes"] == {"Notes": "q"}
    result = diff(content, content.replace("q", "r"))
    assert (result.changed_columns, result.messages[0].code) == ({"Notes (2 of 2)": 1}, "duplicate_header")


def test_the_error_workbook_is_read_in_the_stated_encoding(location, upload):
    report = upload("sites.csv", "key,name,country\nA,Muğla,?\n".encode("cp1254"), encoding="cp1254")
    assert error_workbook(location, report).active["B2"].value == "Muğla"


def test_a_parquet_export_is_typed_and_loads_again(location, upload, configure):
    kinds = {"floors": "integer", "area": "decimal", "exact": "decimal", "opened": "date", "owned": "boolean"}
    configure(
        "[entities.site.attributes]\n" + "".join(f'{name} = {{ kind = "{kind}" }}\n' for name, kind in kinds.items())
    )
    assert pl.read_parquet(exported(location, "site", "parquet")).is_empty()
    site = {
        "key": "007",
        "floors": 3,
        "area": 1.234,
        "exact": "0.12345678901234567",
        "opened": "2026-04-03",
        "owned": True,
    }
    source = {"key": "m1", "site": "007", "tags": ["a;b", "c"]}
    event = {"key": "e1", "site": "007", "name": "x", "start": "2026-04-03T08:00:00Z"}
    upload("a.json", json.dumps({"sites": [site, {"key": "B"}], "sources": [source], "events": [event]}))
    schema = pl.read_parquet(exported(location, "site", "parquet")).schema
    assert [schema[name] for name in kinds] == [pl.Int64, pl.Float64, pl.String, pl.Date, pl.Boolean]
    for entity, count in (("site", 2), ("source", 1), ("event", 1)):
        report = upload(f"{entity}s.parquet", exported(location, entity, "parquet"))
        assert outcome(report) == {entity: {"unchanged": count}}
