import gzip
from unittest import mock

import pytest

from tests.readers.helpers import read, refusal, workbook, zipped
from uploads.readers import limits, text

WESTERN = [
    *["Liège", "Dépôt", "Düsseldorf", "Saint-Étienne", "Málaga", "São Paulo", "Århus", "Tromsø", "Straße 5", "Peña"],
    *["m²", "€ 5", "£5", "L’Île", "Forlì", "Besançon", "Ærø", "Cœur", "20 °C", "a\xa0b", "A – B", "Crèche Noël"],
]


def sites(city):
    return f"key,name,city\r\nA,Head office,{city}\r\nB,Shop,Gent\r\n"


@pytest.mark.parametrize("city", WESTERN)
def test_a_short_western_file_from_windows(city):
    table = read(sites(city).encode("cp1252"))
    assert table.rows[0][2] == city
    assert "cp1252" in table.notes["encoding"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("city", ["Gent", "Łódź", "Tufo 👨\u200d🔬 ✅", "é\0", "北京"])
def test_unicode_in_any_form(encoding, city):
    table = read(sites(city).encode(encoding))
    assert (table.headers[0], table.rows[0][2]) == ("key", city)
    assert ("encoding" in table.notes) == ("16" in encoding)


def test_valid_utf8_is_utf8_however_odd():
    assert read("k\nÕì§±¶©®\n").rows == [["Õì§±¶©®"]]


def test_a_file_that_mixes_utf8_and_a_code_page_is_refused():
    assert refusal(sites("Liège").encode() + "C,Dépôt,Gent\r\n".encode("cp1252")).code == "wrong_encoding"


def test_cyrillic_from_windows():
    assert read(sites("Москва главный офис").encode("cp1251")).rows[0][2] == "Москва главный офис"


def test_a_stated_encoding_is_taken_or_refused():
    assert read(sites("Łódź").encode("cp1250"), encoding="cp1250").rows[0][2] == "Łódź"
    assert refusal(sites("Liège").encode("cp1252"), encoding="utf-8").code == "wrong_encoding"
    assert refusal(sites("Gent"), encoding="zip").code == "unknown_encoding"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("block_bytes", range(150, 158))
def test_the_first_accent_may_come_late_and_at_a_blocks_end(encoding, block_bytes):
    content = "key,name\n" + "A,office\n" * 15 + "B,Dépôt à Liège\n" * 20
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        assert read(content.encode(encoding)).rows[-20:] == [["B", "Dépôt à Liège"]] * 20


def test_a_file_cut_off_within_a_character_is_refused():
    assert refusal((sites("Liège") + "C,x,Li").encode() + "è".encode()[:1]).code == "damaged_file"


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
        ("<table><tr><td>key".encode("utf-16"), "HTML"),
        (b'<?xml version="1.0"?><Workbook>', "XML"),
        (b"```csv\nkey\nA\n```\n", "code fence"),
        (zipped({"sites.csv": "key\nA\n"}), "zip archive"),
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
