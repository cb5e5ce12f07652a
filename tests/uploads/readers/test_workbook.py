from datetime import date, datetime
from unittest import mock

import pytest

from tests.uploads.readers.helpers import ods, read, refusal, with_sheet_data, workbook
from uploads.readers import limits, xlsx_scan


def cell(value, number_format=None):
    def edit(sheet):
        sheet["B2"].number_format = number_format or sheet["B2"].number_format

    table = read(workbook([["key", "value"], ["A", value]], edit))
    return table.faults.get(2) or table.rows[0][1]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1001, "1001"),
        (0, "0"),
        (50.85, "50.85"),
        (24900.000000000004, "24900"),
        (57.699999999999996, "57.7"),
        (1e-12, "0.000000000001"),
        (999_999_999_999_999, "999999999999999"),
        (541448820000000123, "lost_digits"),
        ("541448820000000123", "541448820000000123"),
        (False, "false"),
        (" NA ", " NA "),
        (date(2026, 4, 3), "2026-04-03"),
        (datetime(2026, 4, 3, 8, 52), "2026-04-03T08:52:00"),
        ("#N/A", "error_cell"),
        ("=1+1", "formula_without_result"),
    ],
)
def test_values(value, expected):
    assert cell(value) == expected


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (1001, "000000", "001001"),
        (1234567, "00000", "1234567"),
        (12345678, "00000\\-0000", "01234-5678"),
        (7, '"S-"000', "S-007"),
        (123456789, '0#" "##" "##" "##" "##', "01 23 45 67 89"),
        (470123456, "0###\\ ##\\ ##\\ ##", "0470 12 34 56"),
        (612345678, '"0"#', "0612345678"),
        (612345678, '"0"#########', "0612345678"),
        (1234, "#\\ ##0", "1234"),
        (1001, "#,##0.00", "1001"),
        (12, '0" kWh"', "12"),
        (1.5, "000", "1.5"),
        ("x", "000", "x"),
    ],
)
def test_zero_padded_formats(value, number_format, expected):
    assert cell(value, number_format) == expected


def test_numbers_and_dates_are_marked_as_typed():
    assert read(workbook([["a", "b", "c"], ["1.234", 1.234, date(2026, 4, 3)]])).typed == {(2, 1), (2, 2)}


HEADER = '<row><c t="inlineStr"><is><t>key</t></is></c><c t="inlineStr"><is><t>value</t></is></c></row>'


@pytest.mark.parametrize("positions", [True, False], ids=["positions", "no positions"])
def test_formulas_need_a_stored_result(positions):
    formulas = ["><f>1+1</f><v>2</v>", ' t="str"><f>""</f><v></v>', "><f>1+1</f>", '><f t="shared" si="0"/><v/>']
    rows = "".join(
        f'<row r="{line}"><c r="A{line}"><v>1</v></c><c r="B{line}"{formula}</c></row>'
        if positions
        else f"<row><c><v>1</v></c><c{formula}</c></row>"
        for line, formula in enumerate(formulas, 2)
    )
    table = read(with_sheet_data(HEADER + rows))
    assert table.rows == [["1", "2"], ["1", ""]]
    assert table.faults == {4: "formula_without_result", 5: "formula_without_result"}


def test_the_results_of_a_workbook_that_was_never_calculated_are_not_trusted():
    rows = '<row r="2"><c r="A2"><v>1</v></c><c r="B2"><f>1+1</f><v>0</v></c></row>'
    assert read(with_sheet_data(HEADER + rows, calculated=False)).faults == {2: "formula_without_result"}


def test_a_merged_value_holds_for_each_row_and_clears_nothing():
    def merge(sheet):
        sheet.merge_cells("B2:B3")
        sheet.merge_cells("B4:C4")

    rows = [["key", "site", "name"], ["m1", "A", "x"], ["m2", None, "y"], ["m3", "B"], ["m4", None, "z"]]
    assert read(workbook(rows, merge)).rows == [["m1", "A", "x"], ["m2", "A", "y"], ["m3", "B", None], ["m4", "", "z"]]


def test_titles_and_blank_rows_and_columns():
    rows = [[], [None, "Our sites"], [], [None, "key", "name"], [None, "A", "x"], [None, " "], [None, "B", "y"]]
    table = read(workbook(rows))
    assert (table.header_line, table.headers, table.by_line) == (4, ["key", "name"], {5: ["A", "x"], 7: ["B", "y"]})


def test_cells_with_only_a_format_cost_nothing():
    styled = '<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    assert read(with_sheet_data(HEADER + '<row r="2"><c r="A2"><v>1</v></c></row>' + styled)).rows == [["1", ""]]


def test_the_scan_finds_its_cells_in_any_block_and_passes_empty_rows():
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}"><f>1</f></c></row>' for n in range(2, 100))
    empty = "".join(f'<row r="{n}" s="0"/>' for n in range(100, 3000))
    with mock.patch.object(xlsx_scan, "BLOCK_BYTES", 2000), mock.patch.object(limits, "MAX_ROW_BYTES", 10_000):
        assert list(read(with_sheet_data(HEADER + rows + empty)).faults) == list(range(2, 100))


@pytest.mark.parametrize("position", ["XFD1048576", "ZZ100000", "XFD2"])
def test_a_stray_value_far_away_is_named(position):
    refused = refusal(workbook([["key"], ["A"]], lambda sheet: sheet.__setitem__(position, "x")))
    assert refused.code == "sheet_too_large"
    assert position in refused.message


@pytest.mark.parametrize("position", ["XFD1500", "B99999999", "b99999999"])
def test_a_stray_value_amid_other_rows_is_named(position):
    rows = [f'<row r="{n}"><c r="A{n}"><v>{n}</v></c></row>' for n in range(2, 3000)]
    rows[1498] = f'<row r="1500"><c r="{position}"><v>1</v></c></row>'
    refused = refusal(with_sheet_data(HEADER + "".join(rows)))
    assert refused.code == "sheet_too_large"
    assert position.upper().rstrip("0123456789") in refused.message


def test_a_position_that_is_cut_in_two_is_not_taken_for_a_stray_value():
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>123456789{n}</v></c></row>' for n in range(2, 40))
    for length in range(200, 260):
        with mock.patch.object(xlsx_scan, "END_BYTES", length):
            assert len(read(with_sheet_data(HEADER + rows)).rows) == 38


def test_what_a_workbook_unpacks_to_is_bounded(settings):
    settings.ASSAY_MAX_WORKBOOK_BYTES = 1000
    assert refusal(workbook([["key"]])).code == "unpacks_too_large"


def ods_row(*cells):
    return f"<table:table-row>{''.join(cells)}</table:table-row>"


def ods_cell(text, attributes=""):
    return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'


def test_open_document_merges_and_errors():
    table = read(
        ods(
            ods_row(ods_cell("key"), ods_cell("site"))
            + ods_row(ods_cell("m1"), ods_cell("A", 'table:number-rows-spanned="2"'))
            + ods_row(ods_cell("m2"), "<table:covered-table-cell/>")
            + ods_row(ods_cell("m3"), ods_cell("#N/A", 'office:string-value="" calcext:value-type="error"'))
            + ods_row(ods_cell("m4"), '<table:table-cell table:formula="of:=1+1"/>')
            + ods_row(ods_cell("m5"), '<table:table-cell table:formula="of:=T(1)"><text:p/></table:table-cell>')
        )
    )
    assert table.rows == [["m1", "A"], ["m2", "A"], ["m5", ""]]
    assert table.faults == {4: "error_cell", 5: "formula_without_result"}


def test_an_open_document_value_that_repeats_over_the_whole_sheet_is_refused():
    everywhere = ods_cell("x", 'table:number-columns-repeated="900"')
    row = f'<table:table-row table:number-rows-repeated="100000">{everywhere}</table:table-row>'
    assert refusal(ods(row)).code == "sheet_too_large"
