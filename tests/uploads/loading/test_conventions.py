"""The file settles its ambiguous cells, then the mapping or the location does."""

import pytest

from tests.uploads.helpers import codes, column, workbook

DECLARED = """
[entities.site.attributes]
area = { kind = "decimal" }
height = { kind = "decimal" }
opened = { kind = "date" }
closed = { kind = "date" }
"""


@pytest.fixture(autouse=True)
def declared(configure):
    configure(DECLARED)


def test_a_column_comes_before_the_file_and_the_file_before_the_location(upload, configure, records):
    configure('[location]\ndate_order = "mdy"\ndecimal_mark = "."')
    upload("sites.csv", "key;opened;closed;area;height\nA;03/04/26;03/04/26;1.234;1,234\nB;31/12/26;;2,5;\n")
    upload("sites.csv", "key;opened;closed;area\nC;03/04/26;03/04/26;1.234\nD;31/12/26;12/31/26;\n")
    sites = records("site")
    assert sites["A"]["attributes"] == {"opened": "2026-04-03", "closed": "2026-04-03", "area": 1234, "height": 1.234}
    assert sites["C"]["attributes"] == {"opened": "2026-04-03", "closed": "2026-03-04", "area": 1.234}


def test_evidence_both_ways_settles_nothing(upload):
    report = upload("sites.csv", "key,opened\nA,03/04/26\nB,31/12/26\nC,12/31/26\n")
    assert codes(report) == ["ambiguous_date"]


def test_a_column_with_decimal_commas_groups_by_dots_in_any_file(upload, records):
    rows = [["key", "area", "height"], ["A", "1.234", "1.234"], ["B", "12.500,5", None], ["C", 1.234, None]]
    upload("sites.xlsx", workbook(Sites=rows))
    assert column(records("site"), "area") == {"A": 1234, "B": 12500.5, "C": 1.234}
    assert records("site")["A"]["attributes"]["height"] == 1.234


def test_a_mapping_can_settle_what_the_file_does_not(upload, configure, records):
    configure('[location]\ndate_order = "dmy"\n[mappings.us.site]\ndate_order = "mdy"\ndecimal_mark = "."')
    upload("a.csv", 'key,opened,area\nA,03/04/26,"1,234"\n', mapping="us")
    assert records("site")["A"]["attributes"] == {"opened": "2026-03-04", "area": 1234}


def test_digits_that_a_program_protected_as_a_formula_are_read_bare(upload, records):
    upload("sites.csv", 'key,name,city\n="001","=""541448820000000123""",\'="x"\n')
    [site] = records("site").values()
    assert (site["key"], site["name"], site["city"]) == ("001", "541448820000000123", '="x"')
