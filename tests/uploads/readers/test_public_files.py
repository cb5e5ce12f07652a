"""Files that other programs wrote: those of calamine, readxl and csv-spectrum."""

import json

import pytest

from tests.uploads.readers.helpers import read, read_all, refusal

DATES = {1: ["2021-01-01", "15"], 2: ["2021-01-02", "16"], 3: ["255:10:10", "17"]}
ERRORS = ["#DIV/0!", "#NAME?", "#VALUE!", "#NULL!", "#REF!", "#NUM!", "#N/A"]
BIG = ["2147483647", "2147483648", "2147483649", "-2147483648", "-2147483649"]

FIRST_CELLS = {
    "calamine/date.xlsx": DATES,
    "calamine/date_1904.xlsx": DATES,
    "calamine/date_1904.xls": DATES,
    "calamine/date_1904.xlsb": DATES,
    "calamine/date.ods": {2: ["2021-01-01T10:10:10", "16"], 3: ["10:10:10", "17"], 4: ["10:10:10.123456", "18"]},
    "calamine/date_iso.xlsx": {1: ["2021-01-01"], 2: ["2021-01-01T10:10:10"], 3: ["10:10:10"]},
    "calamine/errors.xlsx": {line: [error] for line, error in enumerate(ERRORS, 1)},
    "calamine/merge_cells.xlsx": {1: ["Row Merge", "", "Not Merged"], 2: ["Column Merge", "Chunk Merged", None]},
    "calamine/merged_range.xlsx": {1: ["A1", "B1", "C1", "", "E1"], 4: ["A4", "B4", "C4"]},
    "calamine/merged_cells.ods": {1: ["A", "B", "C"], 3: ["A", "", "C"]},
    "calamine/header-row.xlsx": {9: ["Columns", "Column A"], 10: ["put data here", "1", "2", "3"]},
    "calamine/has_x000D_.xlsx": {1: ["ABC\r\nDEF"]},
    "calamine/rph.xlsx": {1: ["課きく　毛こ"]},
    "readxl/inlineStr.xlsx": {1: ["NN", "Hierarchy", "", "Outline Number"], 2: ["1", "+", "", "1.", "RQ11610"]},
    "readxl/iris-google-doc.xlsx": {2: ["5.1", "3.5", "1.4", "0.2", "setosa"], 151: ["5.9"]},
    "readxl/nonstandard-xml-ns-prefix.xlsx": {1: ["a", "b"], 2: ["1", "3"], 3: ["2", "4"]},
    "readxl/richtext-coloured.xlsx": {1: ["abcd"] * 4, 2: ["tvalrval1rval2", *["rval1rval2"] * 3]},
    "readxl/geometry.xlsx": {3: ["var1", "var2", "var3"], 4: ["aa"], 6: ["gg"]},
    "readxl/deaths.xlsx": {5: ["Name"], 6: ["David Bowie", "musician", "69", "true", "1947-01-08", "2016-01-10"]},
    "readxl/big-texty-numbers-xlsx.xlsx": {line: [number, number] for line, number in enumerate(BIG, 3)},
    "readxl/unnamed-duplicated-columns.xlsx": {1: ["", "var2", "", "var2"], 2: ["1", "a", "1.1", "aa"]},
}


@pytest.mark.parametrize("name", FIRST_CELLS)
def test_workbooks(shared_data, name):
    table = read(shared_data / "spreadsheets" / name)
    rows = {table.header_line: table.headers, **table.by_line}
    assert {line: rows[line][: len(cells)] for line, cells in FIRST_CELLS[name].items()} == FIRST_CELLS[name]
    assert set(table.faults.values()) == ({"error_cell"} if "errors" in name else set())


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_sheet_names(shared_data, suffix):
    tables = read_all(shared_data / f"spreadsheets/readxl/utf8-sheet-names.{suffix}")
    assert [(table.sheet, table.rows) for table in tables] == [("µ", [["1"]]), ("∂", [["1"]])]


def test_a_protected_workbook_is_called_so(shared_data):
    assert refusal(shared_data / "spreadsheets/calamine/pass_protected.xlsx").code == "password_protected"


def test_csv_spectrum(shared_data):
    paths = sorted((shared_data / "csv/csvs").glob("*.csv"))
    assert len(paths) == 12
    for path in paths:
        expected = json.loads((shared_data / "csv/json" / f"{path.stem}.json").read_text())
        if path.stem == "location_coordinates":  # Its JSON is wrong at the source.
            expected = [expected | {"Contact Phone Number": "2095257564"}]
        table = read(path)
        assert [dict(zip(table.headers, row, strict=True)) for row in table.rows] == expected, path.name
