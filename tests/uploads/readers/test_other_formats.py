"""Parquet, zip archives, XML, HTML, and the JSON of other systems."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from unittest import mock

import polars as pl
import pytest

from tests.uploads.readers.helpers import parquet, read, read_all, refusal, workbook, xml_spreadsheet, zipped
from uploads.readers import text


def records(table):
    return [
        {name: cell for name, cell in zip(table.headers, row, strict=True) if cell is not None} for row in table.rows
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([541448820000000123], "541448820000000123"),
        ([1001.0], "1001"),
        ([1e-7], "0.0000001"),
        ([5.41449e17], "lost_digits"),
        ([float("nan")], ""),
        ([float("inf")], "not_a_number"),
        (pl.Series([50.85], dtype=pl.Float32), "50.85"),
        ([Decimal("1.250")], "1.250"),
        ([True], "true"),
        ([None], ""),
        ([date(2026, 4, 3)], "2026-04-03"),
        ([datetime(2026, 4, 3, 8, 52)], "2026-04-03T08:52:00"),
        ([datetime(2026, 4, 3, 8, 52, tzinfo=UTC)], "2026-04-03T08:52:00+00:00"),
        (pl.Series(["x"], dtype=pl.Categorical), "x"),
        ([["a;b", None, "c"]], '"a;b";c'),
        ([{"street": "Markt"}], "Markt"),
        ([[{"a": 1}]], "nested_value"),
        ([b"text"], "text"),
        ([b"\xff"], "nested_value"),
    ],
)
def test_parquet_values(values, expected):
    table = read(parquet(value=values))
    assert (table.faults.get(1) or table.rows[0][0]) == expected


def test_parquet_has_the_limits_of_other_files(settings):
    content = parquet(key=["x" * 100] * 1000)
    assert refusal(content[:-9]).code == "damaged_file"
    settings.ASSAY_MAX_GZIP_BYTES = 50_000
    assert refusal(content).code == "unpacks_too_large"


def test_the_files_of_a_zip_are_its_sheets(settings):
    parts = {
        "out/a.csv": "key\nA\n",
        "b.xlsx": workbook([["key"], ["B"]]),
        "README.txt": b"\xe9",
        "__MACOSX/._a.csv": "\0",
    }
    assert [(table.sheet, table.rows) for table in read_all(zipped(parts))] == [
        ("out/a.csv", [["A"]]),
        ("Sheet", [["B"]]),
        ("README.txt", []),
    ]
    assert refusal(zipped({"a.json": "[{"})).message.startswith("In 'a.json': ")
    assert refusal(zipped({"a.csv": zipped(parts)})).code == "damaged_file"
    settings.ASSAY_MAX_UPLOAD_BYTES = 100
    assert refusal(zipped(parts)).code == "unpacks_too_large"


TWO = [{"key": "A", "name": "R&D"}, {"key": "B", "name": ""}]
ATOM = 'xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata" xmlns:d="urn:d"'
XML = {
    "elements": "<sites><site><key>A</key><name>R&amp;D</name></site><site><key>B</key><name/></site></sites>",
    "attributes": '<data><row key="A" name="R&amp;D"/><row key="B" name=""/></data>',
    "an envelope": '<?xml version="1.0"?><e:all xmlns:e="urn:e"><e:head><e:by>x</e:by></e:head><e:body>'
    '<e:r key="A"><e:name><![CDATA[R&D]]></e:name></e:r><!-- x --><e:r key="B"><e:name/></e:r></e:body></e:all>',
    "named fields": '<dump><row><field name="key">A</field><field name="name">R&amp;D</field></row>'
    '<row><field name="key">B</field><field name="name"/></row></dump>',
    "a schema first": '<set><xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="a"/>'
    '<xs:element name="b"/></xs:schema><t key="A" name="R&amp;D"/><t key="B" name=""/></set>',
    "pages": '<all><page><r key="A" name="R&amp;D"/></page><page><r key="B" name=""/><r key="B" name=""/></page></all>',
    "OData": f"<feed {ATOM}><entry><id>1</id><content><m:properties><d:key>A</d:key><d:name>R&amp;D</d:name>"
    '</m:properties></content></entry><entry><content><m:properties><d:key>B</d:key><d:name m:null="true"/>'
    "</m:properties></content></entry></feed>",
}


@pytest.mark.parametrize("block_bytes", [120, 1 << 20])
@pytest.mark.parametrize("content", XML.values(), ids=XML)
def test_xml_with_a_repeating_element(content, block_bytes):
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        [table] = read_all(content, "a.xml")
    assert records(table)[:2] == TWO


def test_xml_nests_as_json_does():
    site = (
        '<key>A</key><address><city>Gent</city></address><area unit="m2">5</area><tags><tag>x</tag><tag>y</tag></tags>'
    )
    sites, sources = read_all(
        f"<sites><site>{site}<sources><source key='m1'/><source key='m2'/></sources></site></sites>"
    )
    assert records(sites) == [{"key": "A", "address.city": "Gent", "area": "5", "area.unit": "m2", "tags": "x;y"}]
    assert sources.rows == [["m1", "A"], ["m2", "A"]]


@pytest.mark.parametrize("content", ["<data><row><key>A</key></row></data>", "<a><b><row key='A'/></b></a>"])
def test_xml_with_one_record(content):
    assert records(read(content)) == [{"key": "A"}]


def test_markup_names_its_own_encoding():
    xml = '<?xml version="1.0" encoding="ISO-8859-2"?><a><r key="Wąsosz"/></a>'
    html = '<html><meta charset="iso-8859-2"><table><tr><td>key<tr><td>Wąsosz</table>'
    assert [read(content.encode("iso8859-2")).rows for content in (xml, html)] == [[["Wąsosz"]]] * 2


def test_bad_xml_is_refused(tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for content in (
        XML["elements"][:-8],
        f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a><r><k>&e;</k></r></a>',
        f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]><a><r><k>&e9;</k></r></a>',
    ):
        assert refusal(content).code == "invalid_xml"
    assert refusal("<a>" * 99).code == "too_deep"


def test_a_header_in_angle_brackets_is_no_markup():
    assert read("<TICKER>,<DATE>\nA,1\n").rows == [["A", "1"]]


def test_html_saved_as_xls():
    page = """<html xmlns:x="urn:schemas-microsoft-com:office:excel"><style>td {}</style><table><tr><td>
        <table><tr><td colspan=3>Our sites</table>
        <table><thead><tr><th>key<th>site<th>name</thead>
        <tr><td>007<td rowspan=2>A<td><b>R&amp;D</b>
            lab<br>east<tr><td>m2<td>&nbsp;</table>
        <table><tr><th>key<th>site<th>name<tr><td>m3<td>B<td>x<tr><td colspan=3>Source: the team</table>
        <table><tr><th>a<th>b<tr><td>1<td>2</table></table>"""
    first, second = read_all(page, "a.xls")
    assert (first.rows, second.rows) == (
        [["007", "A", "R&D lab\neast"], ["m2", "A", ""], ["m3", "B", "x"]],
        [["1", "2"]],
    )


def test_an_xml_spreadsheet():
    def cell(value, kind="String", more=""):
        return f'<Cell {more}><Data ss:Type="{kind}">{value}</Data><Comment><Data>no</Data></Comment></Cell>'

    header = "".join(map(cell, "abcd"))
    values = cell(1067, "Number", 'ss:StyleID="zip"') + cell("2026-04-03T00:00:00.000", "DateTime", 'ss:Index="3"')
    rows = f'<Row>{header}</Row><Row ss:Index="4" ss:Hidden="1">{values}{cell(57.699999999999996, "Number")}</Row>'
    table = read(xml_spreadsheet(rows + f'<Row>{cell("x")}<Cell ss:Formula="=1+1"/></Row>'), "a.xls")
    assert (table.sheet, table.by_line[4]) == ("Sites", ["01067", "", "2026-04-03", "57.7"])
    assert (table.faults, list(table.notes)) == ({5: "formula_without_result"}, ["hidden_rows"])


def test_odata():
    record = {"__metadata": {"uri": "x"}, "key": "A", "from": "/Date(1767225600000)/", "owner": {"__deferred": {}}}
    assert records(read(json.dumps({"d": {"__count": "1", "results": [record]}}))) == [
        {"key": "A", "from": "2026-01-01"}
    ]
    assert records(read(json.dumps({"@odata.context": "x", "value": [{"@odata.etag": "1", "key": "A"}]}))) == [
        {"key": "A"}
    ]


def feature(geometry, **properties):
    return {"type": "Feature", "id": 7, "geometry": geometry, "properties": properties}


def test_geojson():
    features = [
        feature({"type": "Point", "coordinates": [4.35, 50.85, 12]}, type="shop"),
        feature({"type": "Polygon", "coordinates": [[[4, 50], [5, 50], [5, 52], [4, 52], [4, 50]]]}),
        feature(None),
    ]
    expected = [
        {"id": "7", "type": "shop", "latitude": "50.85", "longitude": "4.35"},
        {"id": "7", "latitude": "51", "longitude": "4.5"},
        {"id": "7", "latitude": "", "longitude": ""},
    ]
    assert records(read(json.dumps({"type": "FeatureCollection", "features": features}))) == expected
    assert records(read("\n".join(map(json.dumps, features)))) == expected
    assert records(read(json.dumps(features[0], indent=1))) == expected[:1]
