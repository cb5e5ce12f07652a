import csv
import io
from unittest import mock

import pytest

from tests.uploads.readers.helpers import read, workbook
from uploads.readers import text

HEADER = ["key", "name", "area"]
ROWS = [["S1", "Depot", "10"], ["S2", "Head office", "20.5"], ["S3", "Shop", "30"]]

FOOTERS = [
    [["Source: facilities team, March 2026"]],
    [[], ["Source:", "Land registry"]],
    [["Subtotal North", "", "60.5"], ["合計", "", "60.5"], [], ["Source: facilities team"]],
    [["Total", "", "60.5"]],
    [["Total", "3 sites", "99"]],
    [["Grand Total", "", "€ 60,50"]],
    [["", "Totaal", "60.5"]],
    [["", "", "60.5"]],
    [["Kokku", "", "60.5"]],
    [["Итого", "", "1"]],
    [["-----"]],
    [["-----", "-----", "====="], ["Total"]],
    [[], ["(20 rows affected)"], [], ["Completion time: 2027-01-04T06:00:00"]],
    [["3 rows selected."]],
    [["Afgedrukt op 4 januari 2027"]],
    [["Page 1 of 1"]],
    [["* Provisional"], ["© Crown copyright"]],
    [[], ["Confidential"]],
    [[], ["Notes"], ["Areas are gross, and exclude parking."]],
    [["資料來源：內政部"]],
    [["EOF"]],
    [["Confidential"]],
    [["Count", "3"]],
    [["Average", "", "20.2"], ["Min", "", "10"], ["Max.", "", "30"]],
    [["Page 1/1", "", "04/01/2027"]],
    [["*** End of report ***"]],
]


def as_csv(rows, pad=False):
    csv.writer(out := io.StringIO()).writerows(row + [""] * (3 - len(row)) * pad for row in rows)
    return out.getvalue()


@pytest.mark.parametrize("write", [as_csv, lambda rows: as_csv(rows, pad=True), workbook], ids=["csv", "pad", "xlsx"])
@pytest.mark.parametrize("footer", FOOTERS, ids=lambda rows: "".join(rows[-1]))
def test_a_footer_is_skipped_and_named(footer, write):
    table = read(write([HEADER, *ROWS, *footer]))
    assert (table.rows, table.faults) == (ROWS, {})
    assert next(cell for cell in footer[-1] if cell) in table.notes["footer"]


@pytest.mark.parametrize(
    "footer", ["Source: the team, March 2026", "Bron: Kadaster, CBS, RVO, 2026", '"Final" figures: no']
)
def test_a_sentence_without_quotes_is_one_text(footer):
    table = read(as_csv([HEADER, *ROWS]) + footer)
    assert (table.rows, table.faults) == (ROWS, {})


@pytest.mark.parametrize(
    ("keys", "last"),
    [
        ("S1 S2", "S3"),
        ("S1 S2", "HQ"),
        ("S1 S2", "BRU-03/a"),
        ("1 2", "30000"),
        ("Shell Esso", "Total"),
        ("Depot Shop", "Head office"),
        ("urn:site:1 urn:site:2", "urn:site:3"),
        ("東京 大阪", "名古屋"),
        ("ann@example.org bo@example.org", "jo.van.dam@mail.example.org"),
    ],
)
@pytest.mark.parametrize("gap", [[], [[]]], ids=["", "apart"])
def test_a_last_row_with_only_a_key_is_a_record(keys, last, gap):
    if gap and " " in last:
        keys = keys.replace("Shop", "Flower\xa0shop")
    rows = [[key, "x", "1"] for key in keys.split(" ")]
    table = read(as_csv([HEADER, *rows, *gap, [last, "", ""]]))
    assert (table.rows, table.notes) == ([*rows, [last, "", ""]], {})


@pytest.mark.parametrize("row", [["Total", "", "7"], ["Total Gent", "Station", "30"], ["Summit", "", "30"]])
def test_a_name_like_a_total_is_a_record(row):
    rows = [["Shell", "", "10"], ["Esso", "Station", "20"], row]
    assert read(as_csv([HEADER, *rows])).rows == rows


def test_a_record_with_an_empty_first_cell_is_no_total_though_its_digits_add_up():
    rows = [["crm", "S1", "Main 1", "2"], ["erp", "S2", "Main 1", "3"], ["", "S3", "Side 2", ""]]
    assert read(as_csv([["publisher", "key", "street", "floor"], *rows])).rows == rows


@pytest.mark.parametrize("end", ["BRU", "BRU-", "BRU-03,Sh"])
def test_a_row_that_is_cut_off_is_no_footer(end):
    assert read(f"key,name,area\nBRU-01,Depot,1\nBRU-02,Shop,2\n{end}").faults == {4: "short_row"}


def test_subtotals_and_rules_within_the_table():
    rows = [HEADER, ["---", "----", "----"], *ROWS[:2], ["North Total", "", "30.5"], ROWS[2], ["Total South", "", "30"]]
    assert read(as_csv(rows)).rows == ROWS


def test_a_sum_that_was_never_calculated():
    assert read(workbook([HEADER, *ROWS, ["Total", None, "=SUM(C2:C4)"]])).by_line == dict(enumerate(ROWS, 2))


def test_a_query_without_rows():
    assert read("key,name\n---,----\n\n(0 rows affected)\n").by_line == {}


@pytest.mark.parametrize("block_bytes", [*range(1000, 1100, 9), 40])
def test_a_footer_wherever_a_block_ends(block_bytes):
    rows = [[f"S{number}", "Depot", "1"] for number in range(153)]
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        table = read(as_csv([HEADER, *rows, ["Total", "", "153"], [], ["Source: the team"], ["Page 1 of 1"]]))
    assert (table.rows, table.faults) == (rows, {})


def test_a_record_named_like_a_total_stays_where_records_begin_with_an_empty_cell():
    table = read("group,key,area\nNorth,Shell Gent,10\n,Esso Aalst,25\n,Total Brugge,40\n,Q8 Ieper,7\n,Total,82\n")
    assert [row[1] for row in table.rows] == ["Shell Gent", "Esso Aalst", "Total Brugge", "Q8 Ieper"]
