"""Each publisher's own codes, on the way in and on its channel."""

import pytest

from hub.config.problems import InvalidConfiguration
from tests.hub.golden.hub import Hub, codes

FIELDS = """
[domains.vendor]
rules = [{ exact = ["name"] }]

[domains.vendor.fields]
name = {}
status = { kind = "code", values = ["ACTIVE", "BLOCKED", "PENDING"] }
terms = {}
exempt = { kind = "boolean" }
markets = { kind = "country", many = true }
"""
PUBLISHERS = """
[domains.vendor.publishers]
crm = { channel = true }
old = { codes = { status = { "01" = "BLOCKED" } } }

[domains.vendor.publishers.sap]
channel = true

[domains.vendor.publishers.sap.codes]
status = { "01" = "ACTIVE", "02" = "BLOCKED", "03" = "ACTIVE" }
terms = { Z030 = "30 days" }
exempt = { "1" = false, "2" = true }
markets = { B = "Belgium", F = "FR" }
"""


@pytest.fixture
def vendors(configure, location):
    configure(FIELDS + PUBLISHERS)
    return Hub(location, "vendor").open("sap", "crm")


def test_one_code_means_what_its_sender_means_by_it(vendors, upload):
    rows = (
        "publisher,key,name,status,exempt,markets\nsap,1,A,01,1,F;B\nold,2,B,01,1,BE\nsap,3,C,2,2,\ncrm,4,D,active,,\n"
    )
    assert codes(upload("vendors.csv", rows)) == []
    assert [(each["status"], each["exempt"], each["markets"]) for each in map(vendors.golden, "1234")] == [
        ("ACTIVE", False, ["BE", "FR"]),
        ("BLOCKED", True, ["BE"]),
        ("BLOCKED", True, None),
        ("ACTIVE", None, None),
    ]


def test_a_channel_speaks_its_publishers_codes_and_knows_their_echo(vendors):
    vendors.put("crm", "c", name="A", status="BLOCKED", exempt="yes", markets=["FR", "BE"])
    assert vendors.news("sap") == [
        ("create", None, {"name": "A", "status": "02", "exempt": "2", "markets": ["B", "F"]})
    ]
    assert codes(vendors.take("sap", "s")) == []
    assert (vendors.read("sap"), vendors.read("crm")) == ([], [])
    vendors.put("sap", "s", status="03")
    assert vendors.news("crm") == [("update", "c", {"status": "ACTIVE"})]
    vendors.put("crm", "c", terms="30 days")
    # Of its two codes for ACTIVE, it keeps the one that it has.
    assert vendors.read("sap")[0]["fields"].items() >= {"status": "03", "terms": "Z030"}.items()


def test_a_value_without_a_code_is_not_told_and_is_reported(vendors):
    vendors.put("sap", "s", name="A", status="01")
    vendors.take("crm", "c")
    result = vendors.put("crm", "c", status="PENDING")
    assert (codes(result), vendors.read("sap")) == (["no_code"], [])
    vendors.put("crm", "c", exempt="no")
    assert "status" not in vendors.read("sap")[0]["fields"]


def test_an_unknown_code_is_named_once_and_mends_when_it_is_added(vendors, configure):
    rows = [{"key": str(n), "name": str(n), "status": "07", "terms": "Z060" if n else "Z030"} for n in range(3)]
    for _ in range(2):
        result = vendors.send("sap", *rows)
        assert [(each["code"], each["value"]) for each in result["messages"]] == [
            ("unknown_code", "07"),
            ("unknown_code", "Z060"),
        ]
    assert "sap sent the status '07' for 3 records" in result["messages"][0]["message"]
    assert [(each["status"], each["terms"]) for each in vendors.goldens()] == [(None, "30 days"), *[(None, None)] * 2]
    configure(PUBLISHERS.replace('"03"', '"07"'))
    assert {each["status"] for each in vendors.goldens()} == {"ACTIVE"}


def test_a_new_table_translates_what_is_stored(configure, location):
    configure(FIELDS.replace('kind = "code", values = ["ACTIVE", "BLOCKED", "PENDING"]', ""))
    vendors = Hub(location, "vendor")
    vendors.send("sap", {"key": "1", "name": "A", "status": "02"}, {"key": "2", "name": "B", "status": "ACTIVE"})
    configure(FIELDS + PUBLISHERS)
    assert [each["status"] for each in vendors.goldens()] == ["BLOCKED", "ACTIVE"]


def test_a_mastered_entity_takes_codes_too(configure, location):
    configure('[domains.site.publishers.sap]\nchannel = true\ncodes = { type = { "10" = "Office", "20" = "Shop" } }')
    sites = Hub(location, "site").open("sap")
    sites.put("sap", "S", name="Mill", type="10")
    assert sites.export()[0]["type"] == "Office"
    sites.put("hub", "S", type="Shop")
    assert sites.news("sap") == [("update", "S", {"type": "20"})]


def test_a_code_must_stand_for_a_value_of_its_field(configure):
    with pytest.raises(InvalidConfiguration, match=r"sap\.codes\.status: 'GONE'"):
        configure(FIELDS + PUBLISHERS.replace('"02" = "BLOCKED"', '"02" = "GONE"'))
