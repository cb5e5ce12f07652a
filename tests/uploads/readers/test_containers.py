import gzip
from unittest import mock

import pytest

from tests.uploads.readers.helpers import read, refusal, workbook, zipped
from uploads.readers import limits, text

WESTERN = [
    *["Liège", "Dépôt", "Düsseldorf", "Saint-Étienne", "Málaga", "São Paulo", "Århus", "Tromsø", "Straße 5", "Peña"],
    *["m²", "€ 5", "£5", "L’Île", "Forlì", "Besançon", "Ærø", "Cœur", "20 °C", "a\xa0b", "A – B", "Crèche Noël"],
    *["Køge", "Müller", "Västerås", "Noël", "Café", "Pompe à chaleur", "Ufficio è chiuso"],
]


def sites(city):
    return f"key,name,city\r\nA,Head office,{city}\r\nB,Shop,Gent\r\n"


@pytest.mark.parametrize("city", WESTERN)
def test_a_short_western_file_from_windows(city):
    table = read(sites(city).encode("cp1252"))
    assert table.rows[0][2] == city
    assert "cp1252" in table.notes["encoding"]
    assert read(f"key,name\nA,{city}".encode("cp1252")).rows == [["A", city]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("city", ["Gent", "Łódź", "Tufo 👨\u200d🔬 ✅", "é\0", "北京"])
def test_unicode_in_any_form(encoding, city):
    table = read(sites(city).encode(encoding))
    assert (table.headers[0], table.rows[0][2]) == ("key", city)
    assert ("encoding" in table.notes) == ("16" in encoding)


def test_valid_utf8_is_utf8_however_odd():
    assert read("k\nÕì§±¶©®\n").rows == [["Õì§±¶©®"]]


@pytest.mark.parametrize("city", ["Liège", "Wrocław"])
@pytest.mark.parametrize("times", [1, 500])
def test_a_file_that_mixes_utf8_and_a_code_page_is_refused(city, times):
    assert refusal(sites(city).encode() * times + "C,Dépôt,Gent\r\n".encode("cp1252")).code == "wrong_encoding"


@pytest.mark.parametrize("plain_rows", [0, 5000])
@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1250", "Łódź,Wrocław,Świętokrzyskie"),
        ("cp1250", "Plzeň,České Budějovice,Přerov"),
        ("cp1250", "Győr,Hódmezővásárhely,Gödöllő"),
        ("cp1254", "İstanbul,Şanlıurfa,Muğla"),
        ("cp1257", "Šiauliai,Panevėžys,Klaipėda"),
        ("cp1257", "Rīga,Liepāja,Jēkabpils"),
        ("cp1251", "Москва главный офис"),
        ("cp1253", "Αθήνα,Θεσσαλονίκη,Πάτρα"),
        ("cp1255", "ירושלים,תל אביב,חיפה"),
        ("cp932", "東京都千代田区,大阪市の支店,さいたま市"),
        ("cp1252", "Liège,Køge,São Paulo,Müller"),
    ],
)
def test_a_few_names_in_any_windows_code_page(encoding, cities, plain_rows):
    rows = [row for city in cities.split(",") for row in [["A", "Shop", "Leeds"]] * plain_rows + [["B", "Shop", city]]]
    content = "key,name,city\r\n" + "".join(",".join(row) + "\r\n" for row in rows)
    assert read(content.encode(encoding)).rows == rows


def test_a_close_call_is_a_warning_that_shows_both_readings(upload):
    (message,) = upload("sites.csv", "key,name\nA,Noël\n".encode("cp1252"))["messages"]
    assert (message["level"], "If 'Noël' should be" in message["message"]) == ("warning", True)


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
