import zipfile
from io import BytesIO

import pytest
import xlwt

from tests.uploads.readers.helpers import binary_workbook, ods, old_workbook, read, refusal, workbook
from tests.uploads.readers.test_workbook import ods_cell, ods_row
from uploads.readers import read_tables


def test_an_xls_keeps_leading_zeros_and_drops_noise():
    row = [(42, "00000"), (1067, "00000"), (123456789, '0#" "##" "##" "##" "##'), (7, "0.00"), 57.699999999999996]
    table = read(old_workbook(Sites=[list("abcde"), row]))
    assert table.rows == [["00042", "01067", "01 23 45 67 89", "7", "57.7"]]


def test_an_xls_formula_without_a_result_clears_nothing():
    assert read(old_workbook(Sites=[["key", "area"], ["A", xlwt.Formula("1+1")]])).faults == {
        2: "formula_without_result"
    }


def test_an_xlsb_keeps_leading_zeros_and_counts_hidden_rows():
    table = read(binary_workbook([(0, 0, 42.0, 1), (1, 0, 42.0, 0)], hidden_rows=[1]), header_rows={None: 0})
    assert (table.rows, table.notes["hidden_rows"][:15]) == ([["0042"], ["42"]], "1 row is hidden")


def test_an_ods_keeps_leading_zeros_and_counts_hidden_rows():
    number = '<table:table-cell office:value-type="float" office:value="42"><text:p>0042</text:p></table:table-cell>'
    table = read(
        ods(ods_row(ods_cell("key")) + f'<table:table-row table:visibility="filter">{number}</table:table-row>')
    )
    assert (table.rows, list(table.notes)) == ([["0042"]], ["hidden_rows"])


def test_hidden_rows_are_read_and_counted():
    def hide_old(book):
        book.get_sheet(0).row(2).hidden = book.get_sheet(0).row(3).hidden = True

    def hide_new(sheet):
        for line in (3, 4, 9):
            sheet.row_dimensions[line].hidden = True

    rows = [["key"], ["A"], ["B"], ["C"]]
    for content in (old_workbook(hide_old, Sites=rows), workbook(rows, hide_new)):
        table = read(content)
        assert (table.rows, table.notes["hidden_rows"][:17]) == (rows[1:], "2 rows are hidden")


def test_a_far_cell_in_an_xls_costs_only_its_own_sheet(tmp_path):
    def stray(book):
        for number in range(1, 4):
            book.get_sheet(number).write(65535, 255, "x")

    (path := tmp_path / "a.xls").write_bytes(old_workbook(stray, Sites=[["key"], ["A"]], A=[[1]], B=[[1]], C=[[1]]))
    sites, *others = read_tables(path, path.name)
    assert (sites.headers, sites.refusal) == (["key"], None)
    assert ["IV65536" in table.refusal.message for table in others] == [True] * 3


def test_the_sheets_of_an_xls_share_the_limit(tmp_path, settings):
    def stray(book):
        for number in range(3):
            book.get_sheet(number).write(99, 9, "x")

    settings.ASSAY_MAX_SHEET_CELLS = 1500
    (path := tmp_path / "a.xls").write_bytes(old_workbook(stray, A=[[1]], B=[[1]], C=[[1]]))
    assert [bool(table.refusal) for table in read_tables(path, path.name)] == [False, True, True]


def test_a_far_cell_in_an_xlsb_is_named_before_it_is_loaded():
    assert "ALL90001" in refusal(binary_workbook([(0, 0, 1.0, 0), (90_000, 999, 1.0, 0)])).message


@pytest.mark.parametrize(
    "content", [workbook([["key"], ["A"]]), ods(ods_row(ods_cell("key")) + ods_row(ods_cell("A")))], ids=["xlsx", "ods"]
)
def test_a_zip_whose_headers_disagree_on_the_time(content):
    changed = bytearray(content)
    for part in zipfile.ZipFile(BytesIO(content)).infolist():
        changed[part.header_offset + 10] ^= 1
    assert read(bytes(changed)).rows == [["A"]]
