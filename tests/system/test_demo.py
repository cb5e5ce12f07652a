import re

import pytest

from hub.errors import Refused
from hub.models import Batch
from hub.upkeep.locations import get_location
from portal.access import accounts
from portal.management.demo import prepare_demo
from tests.hub.mastering.estate import Estate
from tests.processes import serving


@pytest.fixture(scope="module")
def demo(database):
    prepare_demo()
    return get_location("demo/main")


def test_it_shows_each_kind_of_ending(demo):
    batches = Batch.objects.of(demo).exclude(status="done").order_by("pk")
    assert [(batch.load.description, batch.status) for batch in batches] == [
        ("chargers-wednesday.csv", "held"),
        ("customers-salesforce.csv", "warning"),
        ("site-survey.csv", "warning"),
        ("sites-survey.csv", "warning"),
        ("sources-survey.csv", "warning"),
        ("site-names.csv", "previewed"),
    ]
    assert (batches[1].counts["customer"]["quarantined"], batches[2].counts["site"]["rejected"]) == (2, 3)


def test_three_publishers_describe_one_estate_with_one_doubtful_pair(demo):
    estate = Estate(demo)
    assert estate.links(under="CAPITAL") == {
        "BRU-01": ["crm:C-101", "hub:BRU-01", "utility:700141"],
        "BRU-02": ["crm:C-102", "hub:BRU-02", "survey:S1"],
    }
    assert estate.links("source")["BRU-01-E1"] == ["hub:BRU-01-E1", "utility:M-5501"]
    assert (estate.sites.causes(), estate.meters.causes()) == ({"S4": "uncertain_match"}, {"S4-1": "unknown_reference"})


def test_the_waiting_meter_follows_the_stewards_decision(demo):
    estate = Estate(demo)
    estate.sites.decide("link", estate.sites.cases()["S4"]["id"], "GNT-02")
    assert estate.site_of()["S4-1"] == "GNT-02"


def test_a_second_start_loads_nothing_and_prints_a_password_that_works(demo):
    batches = Batch.objects.of(demo).count()
    with serving("demo") as server:
        password = re.search(r"Password: (\S+)", server.log.read_text())[1]
        assert server.url in server.log.read_text()
    assert accounts.get_account("demo").check_password(password)
    assert Batch.objects.of(demo).count() == batches


def test_it_takes_over_no_account_that_another_tenant_uses(demo, location):
    account = accounts.get_account("demo")
    accounts.set_role(location.tenant, account, "admin", actor="test")
    with pytest.raises(Refused, match="password stays"):
        prepare_demo()
    accounts.remove_role(location.tenant, account, actor="test")
