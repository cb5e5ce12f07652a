import csv
import io
from unittest import mock

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.uploads.readers.helpers import read, refusal
from uploads.readers import delimited, text

CLEAN = "key,name,city\nA,Head office,Liège\nB,Shop,Gent\n"
ROWS = [["A", "Head office", "Liège"], ["B", "Shop", "Gent"]]

TWINS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\nB", '\n  \n,,\n"","",""\n,\nB') + "\n\n\x1a",
    "titles": "Our sites; all of them\n\nExported,2026-01-01\n\n" + CLEAN,
    "titles as a spreadsheet saves them": "Our sites,,\n,,\n" + CLEAN,
    "all quoted": '"key","name","city"\n"A","Head office","Liège"\n"B","Shop","Gent"\n',
    "spaces round quotes": 'key,name,city\nA, "Head office" ,Liège\nB,Shop,Gent\n',
    "only the header ends in a separator": CLEAN.replace("city", "city,"),
    "two files joined": CLEAN.replace("\nB", "\nkey,name,city\nB"),
}


@pytest.mark.parametrize("content", TWINS.values(), ids=TWINS)
def test_a_file_reads_as_its_clean_twin(content):
    table = read(content)
    assert (table.headers, table.rows, table.faults) == (["key", "name", "city"], ROWS, {})


def test_rows_that_all_end_in_a_separator_have_an_empty_column():
    assert read("key,name\nA,x,\nB,y,\n").rows == [["A", "x", ""], ["B", "y", ""]]


def test_values_are_neither_trimmed_nor_interpreted():
    assert read('a,b,c,d,e\n NA ,007,5" pipe,e\u0301,x\0\n').rows == [[" NA ", "007", '5" pipe', "e\u0301", "x\0"]]


def test_decimal_commas_do_not_pass_for_the_separator():
    assert read("key;size\nA;1,5\nB;2,5\n").rows == [["A", "1,5"], ["B", "2,5"]]


def test_a_table_of_one_column():
    table = read('key\nA\n\n""\nB;C\nD,E\nkey\n', known_headers={"key"})
    assert (table.rows, table.faults) == ([["A"], ["B;C"], ["key"]], {6: "long_row"})


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("X,short", "short_row"),
        ("X,one,too,many", "long_row"),
        ("X,Head, office,", "long_row"),
        ('X,"never closed,Gent', "stray_quote"),
        ('X,"a" and "b",Gent', "stray_quote"),
    ],
)
def test_a_damaged_row_has_a_fault_and_leaves_the_others_alone(row, code):
    table = read(CLEAN.replace("\nB,Shop", f'\n{row}\nB,"Shop"'))
    assert (table.rows, table.faults) == (ROWS, {3: code})


def test_two_stray_quotes_do_not_swallow_the_rows_between_them():
    assert read('key,name,city\nA,"x,Gent\nB,y,Gent\nC,5",Gent\nD,z,Gent\n').faults == {2: "stray_quote"}


def test_a_quote_that_never_closes_does_not_gather_the_whole_file():
    with mock.patch.object(text, "BLOCK_BYTES", 40), mock.patch.object(delimited, "MAX_QUOTED_BYTES", 100):
        table = read('key,name\nA,"x\n' + "B,y\n" * 99 + 'C,5"\n')
    assert (table.faults, len(table.rows)) == ({2: "stray_quote"}, 100)


def test_an_address_of_several_lines_is_one_cell():
    assert read('key,address,city\nA,"1, Main St\nLeeds, UK",x\n').rows == [["A", "1, Main St\nLeeds, UK", "x"]]


@pytest.mark.parametrize(("end", "code"), [("C,Sh", "short_row"), ('C,Shop,"Ge', "stray_quote")])
def test_a_file_cut_off_within_a_row(end, code):
    assert read(CLEAN + end).faults == {4: code}


def test_lines_stay_true_after_quoted_line_breaks():
    assert list(read('key,"na\nme"\nA,"1\r\n2\n3"\n\nB,x\n').by_line) == [3, 7]


def test_known_names_find_the_header_below_a_row_of_other_names():
    table = read("Code,Naam,Stad\n_opSite.Key,,\nA,x,y\n", known_headers={"opsite.key"})
    assert (table.header_line, table.headers) == (2, ["_opSite.Key", "Naam", "Stad"])


def test_a_row_of_data_that_holds_field_names_is_no_header():
    assert (
        read("key,type,role\nA,x,y\nname,site,user\n", known_headers={"key", "type", "name", "site"}).header_line == 1
    )


def test_a_stated_header_row_is_taken_or_refused():
    assert read("a,b\nc,d\n1,2\n", header_rows={None: 2}).headers == ["c", "d"]
    assert refusal("a,b\n", header_rows={None: 5}).code == "no_header"


def test_too_many_columns_are_refused():
    assert len(read(",".join(f"c{n}" for n in range(1000)) + "\n" + "x," * 999 + "x").rows[0]) == 1000
    assert refusal(",".join(f"c{n}" for n in range(1001))).code == "too_many_columns"


CELL = st.text(st.sampled_from('ab é",;\t|\n\r\\'), max_size=5)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(CELL, min_size=1, max_size=3), max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\r\n", "\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([24, 41, 1 << 20]),
)
def test_what_the_csv_module_writes_is_read_back_wherever_a_block_ends(rows, separator, end, quoting, block_bytes):
    # A long row that is whole once a backslash escapes its separator is read that way.
    assume(not any(cell.endswith("\\") for cells in rows for cell in cells[:-1]))
    content, expected = f"sep={separator}{end}key{separator}name{end}a{separator}b{end}", {3: ["a", "b"]}
    for number, cells in enumerate(rows):
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow([f"k{number}", *cells])
        expected[len(content.encode().splitlines()) + 1] = [f"k{number}", *cells]
        content += line.getvalue().removesuffix("\r\n") + end
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        table = read(content, header_rows={None: 2})
    assert table.rows == [row for row in expected.values() if len(row) == 2]
    assert table.faults == {line: "long_row" for line, row in expected.items() if len(row) > 2}


AWKWARD = [["A", 'Ann\'s "big", shop', "C:\\data"], ["B", "two\nlines", ""], ["C", "x", "y"]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "style",
    [
        {"quotechar": "'"},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
        {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
        {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
    ],
    ids=["single", "all single", "single and backslash", "backslash", "no quotes"],
)
def test_single_quotes_and_backslash_escapes(style, separator):
    csv.writer(out := io.StringIO(), delimiter=separator, **style).writerows([["key", "name", "path"], *AWKWARD])
    table = read(out.getvalue())
    assert (table.headers, table.rows, table.faults) == (["key", "name", "path"], AWKWARD, {})


def test_a_database_dump():
    assert read("key\tname\tcity\nA\t\\N\ta\\tb\\\\n\n").rows == [["A", "", "a\tb\\n"]]


@pytest.mark.parametrize(
    "names",
    [["'s-Hertogenbosch", "'t Hof"], ["'Big' Ben", "the Smiths'"], ["'Big'", "x"], ["C:\\new\\", "\\\\host\\tmp"]],
)
def test_apostrophes_and_paths_are_plain_text(names):
    rows = [[f"S{number}", name, "x"] for number, name in enumerate(names)]
    assert read("key,name,city\n" + "".join(",".join(row) + "\n" for row in rows)).rows == rows


def test_a_quoted_path_that_ends_in_a_backslash():
    assert read('key,path,city\nA,"C:\\temp\\","x"\n').rows == [["A", "C:\\temp\\", "x"]]
