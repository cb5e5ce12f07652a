import pytest

from hub.config.document import get_configuration
from hub.config.problems import InvalidConfiguration
from hub.upkeep.configure import show
from tests.hub.engine.helpers import batch_of, faults


def test_a_table_that_is_not_named_is_left_alone(configure, location):
    configure('# Ours\n[location]\ntime_zone = "Europe/Brussels"\n[jobs.a]\nstrict = true\n[jobs.b]\nstrict = true')
    configure("[entities.site.attributes]\nfloor = {}")
    assert show(location).startswith("# Ours")
    configure('[location]\ncountry = "BE"\n[jobs.b]\napproval = true')
    configuration = get_configuration(location)
    assert (configuration.location.time_zone, configuration.location.country) == ("Europe/Brussels", "BE")
    assert [(job.strict, job.approval) for job in configuration.jobs.values()] == [(True, False), (False, True)]
    assert "floor" in configuration.entity("site").field
    configure("[jobs.a]", replace=True)
    assert (list(get_configuration(location).jobs), get_configuration(location).version) == (["a"], 4)


def test_the_same_configuration_again_is_no_new_version(configure, upload):
    assert [configure("[jobs.a]").changed for _ in range(2)] == [True, False]
    assert batch_of(upload("sites.csv", "key\nA\n")).configuration_version == 1


def test_a_location_has_lists_of_its_own(configure, upload, records):
    configure(
        """lists = { energy_type = ["steam"], grade = { A = "Good", B = "Poor" } }
        entities.source.attributes.grade = { kind = "code", list = "grade" }"""
    )
    upload("sites.csv", "key\nS\n")
    report = upload("sources.csv", "key,site,energy_type,grade\nM,S,Steam,good\nN,S,gas,Goood\n")
    assert (faults(report), "Good" in report["messages"][0]["message"]) == ([(3, "grade", "unknown_code")], True)
    assert (records("source")["M"]["energy_type"], records("source")["M"]["attributes"]) == ("steam", {"grade": "A"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[location", "not valid TOML"),
        ("[location]\ntimezone = 'UTC'", "location.timezone: There is no such setting"),
        ("[location]\ntime_zone = 'CET'", "region and city"),
        ("[location]\ntime_zone = 'Europe/Brusels'", "no IANA time zone"),
        ("[jobs.a]\nentities = ['meter']", "no entity 'meter'"),
        ("[jobs.a]\nentities = ['source']\nqueue = 'q'", "must be in one queue"),
        ("[continuous_loads.s]\njob = 'x'", "no job 'x'"),
        ("[entities.site.attributes]\nPostalCode = {}", "already has a column"),
        ("[entities.site.attributes]\nx = { pattern = '(?=a)' }", "no valid pattern"),
        ("[entities.site.attributes]\nx = { kind = 'text', min = 1 }", "cannot bound"),
        ('[entities.site.attributes]\nx = { help = "\\u0000" }', "NUL"),
    ],
)
def test_a_faulty_configuration_is_refused_with_its_cause(configure, location, text, cause):
    with pytest.raises(InvalidConfiguration, match=cause):
        configure(text)
    assert show(location) == ""
