"""A stored version that today's rules would refuse."""

import tomllib
from decimal import Decimal

import pytest

from hub.config.document import configuration_class, get_configuration
from hub.config.problems import InvalidConfiguration
from hub.config.stored import UnusableConfiguration, _lenient_validator
from hub.landing.provision import provide, refresh_all
from hub.models import ConfigurationVersion
from tests.paths import ROOT

SOUND = '[entities.site.attributes]\nfloors = { kind = "integer", min = 1 }\n'
REFUSED_TODAY = [
    '[location]\ntime_zone = "CET"',
    "[location]\nretired_setting = 1",
    "[jobs.default]\nmax_cleared = 2",
    '[jobs."not a name"]',
    '[entities.source.attributes]\nload = { kind = "integer", min = 1000, max = 0 }\ntag = { min = 1 }',
    '[continuous_loads.12]\njob = "default"',
    '[feeds.sites]\nentity = "site"\nkey = "key"\nschedule = "never"',
    '[domains.firm]\nfields = { name = {} }\nsteps = [{ do = "validate", field = "name" }]',
]


def store(location, text):
    ConfigurationVersion.unscoped.create(location=location, version=1, text=text, actor="an earlier release")


@pytest.mark.parametrize("text", REFUSED_TODAY)
def test_it_loads_serves_and_can_be_replaced(location, new_location, configure, upload, records, text):
    with pytest.raises(InvalidConfiguration):
        configure(SOUND + text, location=new_location())
    store(location, SOUND + text)
    assert get_configuration(location).entity("site").field["floors"].min == Decimal(1)
    assert upload("sites.csv", "key,floors\nA,3\nB,0\n")["counts"]["site"]["rejected"] == 1
    assert configure(SOUND, replace=True).version == 2
    assert records("site")["A"]["attributes"] == {"floors": 3}


@pytest.mark.parametrize("text", ["not TOML", "jobs = 3", '[jobs.night]\nentities = ["no_such"]'])
def test_a_damaged_version_stops_no_upgrade_and_can_be_replaced(location, configure, upload, text):
    provide(location)
    store(location, text)
    with pytest.raises(UnusableConfiguration, match="configure --replace"):
        upload("sites.csv", "key\nA\n")
    refresh_all()
    assert configure(SOUND, replace=True).version == 2
    assert upload("sites.csv", "key\nA\n")["status"] == "done"


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/**/*.toml")), ids=lambda path: path.parent.name)
def test_without_the_checks_a_document_means_the_same(path):
    """Fails when an after-validator changes a value. Do that in a before-validator."""
    model, document = configuration_class(), tomllib.loads(path.read_text(encoding="utf-8"))
    checked = model.model_validate(document)
    assert _lenient_validator(model).validate_python(document).model_dump() == checked.model_dump()
