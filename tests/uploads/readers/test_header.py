import pytest

from tests.uploads.readers.helpers import read, workbook

KNOWN = {"key", "name", "site", "city"}
HEADER = ["Gebouwcode", "Omschrijving", "Straat", "Postcode", "Plaats", "Opp"]
ROWS = [[f"G{number}", f"Gebouw {number}", "Markt", "9000", "Gent", "13"] for number in range(1, 4)]


def as_csv(rows):
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("write", [as_csv, workbook])
@pytest.mark.parametrize("width", [4, 6])
@pytest.mark.parametrize(
    "titles",
    [
        [["Overzicht gebouwen", "", "Datum:", "2027-01-01"], []],
        [["Overzicht gebouwen", "", "Datum:", "2027-01-01"]],
        [["Overzicht gebouwen", "Stad Gent", "Door:", "Ann"], []],
        [["Overzicht", "gebouwen", "2027-01-01", "08:00"], []],
        [["Site", "Gent Zuid"]],
        [["Site", "Gent Zuid", "City", "Gent"], []],
        [["Name", "Gebouwen"], ["Site", "Gent Zuid"], []],
    ],
    ids=range(7),
)
def test_titles_are_not_the_header(titles, width, write):
    header, *rows = [row[:width] for row in [HEADER, *ROWS]]
    table = read(write([*titles, header, *rows]), known_headers=KNOWN)
    assert (table.headers, table.rows) == (header, rows)


def test_a_title_above_a_table_of_words():
    assert read("Site,Gent Zuid,,\nCode,Naam,Straat,Plaats\nA,x,y,z\n", known_headers=KNOWN).header_line == 2


@pytest.mark.parametrize(
    "content",
    [
        "code,2025,2026\nA,n/a,n/a\nB,1,2\nC,3,4\n",
        "code,naam,plaats\n\nA,x,y\nB,x,y\n",
        "Code:,Naam:,Plaats:\n\nA,x,y\nB,x,y\n",
        "key,,\nA,x,y\nB,x,y\n",
        "key,name,,\nA,x,y,z\nB,x,y,1\n",
    ],
)
def test_an_unusual_header_is_no_title(content):
    assert read(content, known_headers=KNOWN).header_line == 1


@pytest.mark.parametrize("write", [as_csv, workbook, lambda rows: as_csv(rows).replace(",", ";")])
def test_without_a_header_the_columns_are_numbered(write):
    rows = [["A", "Depot", "10"], ["1", "2", "3"]]
    table = read(write(rows), header_rows={None: 0})
    assert (table.headers, table.by_line) == (["1", "2", "3"], {1: rows[0], 2: rows[1]})
