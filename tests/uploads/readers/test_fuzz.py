"""Damaged files give a message or some rows, and never a traceback."""

import gzip
import os
import random
from contextlib import suppress
from datetime import date

import pytest
import xlwt

from hub.errors import Refused
from tests.uploads.readers.helpers import (
    binary_workbook,
    ods,
    old_workbook,
    parquet,
    parts_of,
    read_all,
    workbook,
    xml_spreadsheet,
    zipped,
)
from tests.uploads.readers.test_workbook import ods_cell, ods_row

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
PIECES = [
    *(bytes([byte]) for byte in b'",;\t|\r\n\0 {}[]:\\<>/=-e09AZ\xff\xc3\xe9\x1a'),
    *[b"\xef\xbb\xbf", b"\xff\xfe", b"sep=", b"\\ud800", b"\\u0000", b"null", b"99999999999", b'"sources":', b"<c>"],
]


def styled(sheet):
    sheet["B2"].number_format = "0000"
    sheet.merge_cells("C2:C3")


CSV = 'Title\n\nkey,name,size\r\nA,"Dépôt, ""1""\nx",1.5\nB,5" pipe,\n'.encode()
SAMPLES = {
    "a.csv": CSV,
    "b.csv": CSV.decode().encode("utf-16"),
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.json": b'{"v": 1, "sites": [{"key": 1.5e3, "attributes": {"a": null}, "sources": [{"tags": ["x", 1]}]}, {}]}',
    "a.jsonl": b'{"key": "A", "n": 1}\n{"key": "B", "n": 2}\n{"key": "\\u00e9", "sources": [{"key": true}]}\n',
    "a.xlsx": workbook([["key", "code", "when"], ["A", 7, date(2026, 1, 1)], ["#N/A", "=1+1"]], styled),
    "a.xls": old_workbook(Sites=[["key", "code"], ["A", (7, "000")], ["B", xlwt.Formula("1+1")]]),
    "a.xlsb": binary_workbook([(0, 0, 1.0, 0), (1, 0, 7.0, 1)]),
    "a.zip": zipped({"sites.csv": CSV, "b.json": b'[{"key": 1}]'}),
    "a.parquet": parquet(key=["A", "B"], size=[1.5, None], tags=[["x"], []]),
    "a.xml": b'<sites><site id="1"><n u="m">x</n><t>1</t><t>2</t></site><site><field name="k">1</field></site></sites>',
    "b.xls": b'<table><tr><th colspan="2">key<th>b</tr><tr><td rowspan=2>A<td>1<td>2<tr><td>3<td>4</table>',
    "c.xls": xml_spreadsheet('<Row><Cell ss:Index="2" ss:MergeDown="1"><Data ss:Type="Number">1</Data></Cell></Row>'),
    "a.geojson": b'{"features": [{"type": "Feature", "geometry": {"coordinates": [[1, 2], [3, 4]]}}]}',
    "c.csv": b"'key','name'\n'A','it\\'s'\n'B',\\N\nTotal,3\n\nSource: x\n",
    "a.ods": ods(ods_row(ods_cell("key", 'table:number-rows-spanned="2"')) + ods_row(ods_cell("A"), ods_cell("B"))),
}


def damaged(content, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(content))
        rest = b"" if chance.random() < 0.05 else content[at + chance.choice([0, 0, 1, 1, 5]) :]
        content = content[:at] + chance.choice([b"", *PIECES]) + rest
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_a_message_or_whole_rows(name):
    for seed in range(ROUNDS):
        chance, content = random.Random(seed), SAMPLES[name]
        if content.startswith(b"PK") and seed % 5:
            parts = parts_of(content)
            part = chance.choice([part for part in parts if "theme" not in part and "docProps" not in part])
            content = zipped(parts | {part: damaged(parts[part], chance)})
        else:
            content = damaged(content, chance)
        try:
            with suppress(Refused):
                for table in read_all(content, name, known_headers={"key"}):
                    assert all(len(row) == len(table.headers) for row in table.rows)
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
