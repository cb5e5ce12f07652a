import gettext
import random
from collections import Counter
from unittest import mock

import pycountry
import pytest

from hub.errors import Refused
from tests.uploads.helpers import codes, column, said
from tests.uploads.readers.helpers import read, refusal
from uploads.readers import AmbiguousEncoding, text


def table_of(*names):
    return "key,name\r\n" + "".join(f"S{number},{name}\r\n" for number, name in enumerate(names))


def names_in(content, **options):
    return [name for _, name in read(content, **options).rows]


def regions(*countries):
    return sorted(region.name for code in countries for region in pycountry.subdivisions.get(country_code=code))


def countries(language):
    translation = gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language])
    return [translation.gettext(country.name) for country in pycountry.countries]


ORDINARY = {
    "French": ("cp1252", "École,Hôtel de ville,Dépôt,Crèche,Bibliothèque,Musée,Siège,Théâtre,Liège,Orléans,Besançon"),
    "German": ("cp1252", "Büro,Bürgerhaus,Gebäude,Außenstelle,Bücherei,München,Köln,Düsseldorf,Nürnberg,Zürich,Gießen"),
    "Spanish": ("cp1252", "Almacén,Fábrica,Estación,Clínica,Depósito,Málaga,Córdoba,León,Logroño,Cádiz,Coruña,Gijón"),
    "Taiwanese": ("big5", "臺北市立圖書館總館,永康區公所,高雄市政府警察局"),
    "Chinese": ("gbk", "北京市朝阳区人民政府,上海浦东国际机场,广州市第一人民医院"),
    "Japanese": ("cp932", "東京都千代田区,大阪市の支店,さいたま市,横浜営業所"),
    "Korean": ("cp949", "서울특별시 강남구,부산광역시 해운대구,대전 본사,인천 물류센터"),
    "Russian": ("cp1251", "Москва главный офис,Склад на Невском,Новосибирский филиал"),
    "Russian, Unix": ("koi8-r", "Москва главный офис,Склад на Невском,Новосибирский филиал"),
}


@pytest.mark.parametrize(("encoding", "names"), ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_file_loads_unasked(encoding, names):
    table = read(table_of(*names.split(",")).encode(encoding))
    assert [name for _, name in table.rows] == names.split(",")
    assert "was read as" in table.notes["encoding"]


@pytest.mark.parametrize("language", [name for name in ORDINARY if name != "Spanish"])
def test_columns_of_numbers_do_not_sway_the_choice(language):
    encoding, names = ORDINARY[language][0], ORDINARY[language][1].split(",") * 5
    chance = random.Random(1)
    rows = "".join(f"S-{chance.randrange(9999)},{name},{chance.random() * 999:.2f},2026-03-17\n" for name in names)
    assert [row[1] for row in read(f"key,name,area,opened\n{rows}".encode(encoding)).rows] == names


def test_no_generated_file_is_read_wrongly():
    vocabularies = [
        *[("cp1252", regions(*codes.split())) for codes in ("FR", "DE AT CH", "ES MX", "PT BR", "SE NO DK FI")],
        *[(encoding, regions("PL", "CZ", "SK")) for encoding in ("cp1250", "iso8859-2")],
        *[("cp1250", regions("HU", "HR")), ("cp1254", regions("TR")), ("cp1257", regions("LT", "LV"))],
        *[("cp850", countries("de")), ("mac-roman", countries("fr")), ("cp1251", countries("ru"))],
        *[("cp1253", countries("el")), ("cp1255", countries("he")), ("cp1256", countries("ar"))],
        *[("cp932", countries("ja")), ("cp949", countries("ko")), ("gbk", countries("zh_CN"))],
        *[("big5", countries("zh_TW")), ("euc-jp", countries("ja")), ("cp852", regions("PL", "CZ"))],
        *[(encoding, countries("uk")) for encoding in ("koi8-u", "iso8859-5", "mac-cyrillic")],
        *[("iso8859-7", countries("el")), ("iso8859-6", countries("ar")), ("iso8859-15", ["Cœur", "Dépôt", "5 €"])],
    ]
    chance, outcomes = random.Random(2027), Counter()
    for encoding, vocabulary in vocabularies:
        usable = [name for name in vocabulary if name.encode(encoding, "replace").decode(encoding) == name]
        usable = [name for name in usable if not name.isascii() and "," not in name]
        for count, plain in [(1, 0), (3, 0), (6, 0), (12, 0), (40, 0), (3, 30), (12, 30), (40, 200)]:
            names = chance.choices(usable, k=count) + chance.choices(["Leeds", "North office", "Gent"], k=plain)
            chance.shuffle(names)
            try:
                assert names_in(table_of(*names).encode(encoding)) == names, encoding
                outcomes["loaded"] += 1
            except AmbiguousEncoding:
                outcomes["asked"] += 1
    # Half of these files have six words or fewer.
    assert outcomes["loaded"] > 0.4 * outcomes.total()


@pytest.mark.parametrize(("encoding", "name"), [("iso8859-2", "Wąsosz"), ("cp1254", "Muğla"), ("cp1252", "Liège")])
def test_a_close_call_offers_the_readings(encoding, name):
    content = table_of(name, "Gent").encode(encoding)
    refused = refusal(content)
    assert (refused.code, name in refused.readings.values()) == ("ambiguous_encoding", True)
    assert len(set(refused.readings.values())) == len(refused.readings)
    for offered, words in refused.readings.items():
        assert words in names_in(content, encoding=offered)[0]


def test_western_text_that_chardet_takes_for_central_european_is_asked_about():
    names = "Liège,Dépôt,Düsseldorf,Málaga,São Paulo,Müller,Café,Besançon,Zürich,Genève,Köln,Société"
    assert refusal(table_of(*names.split(",")).encode("cp1252")).readings["cp1252"] == "Liège, Dépôt, São, Genève"


def test_the_sender_or_the_location_settles_a_close_call(upload, configure, records):
    content = table_of("Muğla").encode("cp1254")
    report = upload("sites.csv", content)
    assert (report["status"], codes(report), records("site")) == ("failed", ["ambiguous_encoding"], {})
    assert "'Muğla' (cp1254)" in said(report, "ambiguous_encoding")
    upload("sites.csv", content, encoding="windows-1254")
    assert column(records("site"), "name") == {"S0": "Muğla"}
    configure('[location]\nencoding = "iso-8859-2"')
    upload("sites.csv", table_of("Wąsosz").encode("iso8859-2"))
    assert column(records("site"), "name") == {"S0": "Wąsosz"}
    with pytest.raises(Refused, match="no known encoding"):
        upload("sites.csv", content, encoding="zip")


def test_a_file_that_is_clearly_not_in_the_locations_encoding_is_asked_about():
    content = table_of(*ORDINARY["Russian"][1].split(",")).encode("cp1251")
    assert list(refusal(content, usual_encoding="cp1252").readings) == ["cp1251", "cp1252"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["Gent", "Łódź", "Tufo 👨\u200d🔬 ✅", "é\0", "北京", "Õì§±¶©®"])
def test_unicode_in_any_form(encoding, name):
    table = read(table_of(name).encode(encoding), usual_encoding="cp1252")
    assert (table.headers[0], table.rows[0][1]) == ("key", name)
    assert ("encoding" in table.notes) == ("8" not in encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_supplier_who_moves_to_unicode_needs_no_new_mapping(encoding):
    assert names_in(table_of("Łódź").encode(encoding), encoding="cp1250") == ["Łódź"]


@pytest.mark.parametrize(("encoding", "name"), [("cp852", "Łódź"), ("iso2022_jp", "東京"), ("cp037", "Liège")])
def test_any_encoding_can_be_stated(encoding, name):
    assert names_in(table_of(name).encode(encoding), encoding=encoding) == [name]


def test_a_file_that_is_not_in_the_stated_encoding_is_refused():
    assert refusal(table_of("Liège").encode("cp1252"), encoding="utf-8").code == "wrong_encoding"


@pytest.mark.parametrize("times", [1, 500])
def test_utf8_that_goes_on_in_a_code_page_is_refused(times):
    assert refusal(table_of("Liège").encode() * times + "C,Dépôt\r\n".encode("cp1252")).code == "wrong_encoding"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("block_bytes", range(150, 158))
def test_the_first_accent_may_come_late_and_at_a_blocks_end(encoding, block_bytes):
    names = ["office"] * 15 + ["Dépôt à Liège"] * 20
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        assert names_in(table_of(*names).encode(encoding), usual_encoding="cp1252") == names


def test_readings_that_first_differ_in_a_later_block_are_asked_about():
    content = table_of("Café", *["office"] * 30, "Muğla").encode("cp1254")
    with mock.patch.object(text, "BLOCK_BYTES", 100):
        assert refusal(content).code == "ambiguous_encoding"


def test_a_file_cut_off_within_a_character_is_refused():
    assert refusal((table_of("Liège") + "C,Li").encode() + "è".encode()[:1]).code == "damaged_file"
