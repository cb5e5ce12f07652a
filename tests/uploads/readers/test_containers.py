import gzip
from unittest import mock

import pytest

from tests.uploads.readers.helpers import read, refusal, workbook, zipped
from uploads.readers import limits, text


def sites(city):
    return f"key,name,city\r\nA,Head office,{city}\r\nB,Shop,Gent\r\n"


def test_gzip(settings):
    packed = gzip.compress(sites("Liège").encode())
    assert read(packed, "sites.csv.gz").rows[0][2] == "Liège"
    assert read(gzip.compress(b'{"key": "A"}\n'), "sites.jsonl.gz").rows == [["A"]]
    assert refusal(packed[:-9]).code == "damaged_file"
    settings.ASSAY_MAX_GZIP_BYTES = 20
    assert refusal(packed).code == "unpacks_too_large"


def test_content_decides_and_not_the_name():
    assert read(workbook([["key"], ["A"]]), "sites.csv").rows == [["A"]]
    assert read("key\tname\nA\tx\n", "sites.xls").rows == [["A", "x"]]
    assert read('[{"key": "A"}]', "sites.txt").rows == [["A"]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"%PDF-1.7\n", "PDF"),
        (b"<!DOCTYPE html>\n<html><body>Sign in", "HTML"),
        ("<table><tr><td>key".encode("utf-16"), "cut off"),
        (b'<?xml version="1.0"?><Workbook>', "XML"),
        (b"```csv\nkey\nA\n```\n", "code fence"),
        (zipped({"plan.pdf": "%PDF-"}), "zip archive"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        (gzip.compress(workbook([["key"]])), "gzipped workbook"),
        (workbook([["key"]])[:-100], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_named(content, words):
    assert words in refusal(content, "sites.xlsx").message


@pytest.mark.parametrize("content", ["key\n" + "x" * 900, '[{"key": "' + "x" * 900], ids=["csv", "json"])
def test_an_endless_row_is_refused(content):
    with mock.patch.object(text, "BLOCK_BYTES", 100), mock.patch.object(limits, "MAX_ROW_BYTES", 300):
        assert refusal(content).code == "row_too_large"
