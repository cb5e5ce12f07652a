import pycountry

from hub.schema.fields import Field
from tests.hub.schema.values.helpers import check, cleaned, message, results


def test_a_country_is_found_by_code_or_name():
    check("country", dict.fromkeys(["BE", "be", "BEL", " belgium", "Belgique", "BELGIË"], "BE"))
    check("country", {"NA": "NA", "UK": "GB", "cote d’ivoire": "CI", "Congo": "CG", "XX": "!unknown_code", "": ""})


def test_every_country_is_found_by_each_of_its_names():
    for kind in ("alpha_2", "alpha_3", "name"):
        names = [getattr(country, kind).upper() for country in pycountry.countries]
        assert results("country", names) == [country.alpha_2 for country in pycountry.countries]


def test_a_time_zone_becomes_a_name_that_postgresql_reads_rightly():
    check("time_zone", {"europe/brussels": "Europe/Brussels", "Romance Standard Time": "Europe/Paris", "utc": "UTC"})
    check("time_zone", {"CET": "Europe/Brussels", "EST": "!unknown_code", "+01:00": "!unknown_code"})


def test_the_nearest_value_is_suggested():
    assert message("country", "Belgum") == "'Belgum' is not a country. Did you mean 'Belgium'?"
    assert "'Europe/Brussels'?" in message("time_zone", "Brussels")
    assert not any("Did you mean" in message("time_zone", zone) for zone in ("EST", "UTC+1", "GMT+1", "UTC-5"))
    assert "Choose from: gas, heat." in message(Field("kind", "code", codes={"gas": "Gas", "heat": "Heat"}), "oil")


def test_each_of_many_different_wrong_values_gets_its_message():
    faults = cleaned("country", [f"Country {number}" for number in range(2000)]).faults
    assert faults["row"].to_list() == list(range(2000))
    assert faults["message"][-1].startswith("'Country 1999' is not a country.")


def test_codes_that_differ_only_in_case_are_not_confused():
    unit = Field("unit", "code", codes={"mW": "Milliwatt", "MW": "Megawatt", "kW": "Kilowatt"})
    check(unit, {"mW": "mW", " MW": "MW", "mw": "!unknown_code", "KW": "kW", "megawatt": "MW"})


def test_booleans():
    check("boolean", dict.fromkeys(["yes", "Y", "TRUE", "1", "oui", "ja"], "true") | {"maybe": "!invalid_boolean"})
    check("boolean", dict.fromkeys(["no", "N", "FALSE", "0", "non", "nee", "nein"], "false"))


def test_countries_that_iso_3166_names_otherwise():
    check("country", {"XK": "XK", "Kosovo": "XK", "EL": "GR", "England": "GB", "Northern Ireland": "GB"})
    check("country", {"Polska": "PL", "日本": "JP", "St. Lucia": "LC", "Trinidad & Tobago": "TT"})
    assert not any("Did you mean" in message("country", name) for name in ("Queensland", "Maryland"))
