"""A domain's references to itself, to plain entities, to many records, and to domains that refer back."""

import json
import random

import pytest

from hub.config.document import get_configuration
from hub.errors import WrongState
from hub.golden.certification.domain_pass import Certification
from hub.golden.reading.hierarchy import ids_under
from hub.upkeep.erase import erase_record
from tests.hub.golden.hub import Hub, codes

DOMAINS = """
[entities.site.attributes]
owner = { kind = "reference", domain = "company" }

[domains.company]
match = "key"
publishers = { crm = {}, erp = { channel = true } }
[domains.company.fields]
name = {}
parent = { kind = "reference", domain = "company" }
seat = { kind = "reference", entity = "site" }
staff = { kind = "reference", entity = "person", many = true }

[domains.person]
match = "key"
publishers = { crm = {}, erp = { channel = true } }
fields = { name = {}, employer = { kind = "reference", domain = "company" } }
"""


@pytest.fixture
def companies(configure, location):
    configure(DOMAINS)
    return Hub(location, "company")


def parents(companies):
    keys = {golden["golden_id"]: golden["links"][0]["key"] for golden in companies.goldens()}
    return {keys[golden["golden_id"]]: keys.get(golden["parent"]) for golden in companies.goldens()}


@pytest.mark.parametrize("root_is_late", [False, True])
def test_a_deep_hierarchy_takes_no_more_passes_than_a_shallow_one(companies, location, monkeypatch, root_is_late):
    passes, one_pass = [], Certification._pass
    monkeypatch.setattr(Certification, "_pass", lambda *given, **named: passes.append(one_pass(*given, **named)))
    chain = {f"K{level}": f"K{level - 1}" if level else None for level in range(200)}
    rows = [{"key": key, "parent": parent} for key, parent in chain.items()]
    if root_is_late:
        companies.send("crm", *rows[1:])
        assert len(companies.causes()) == 199
    report = companies.send("crm", *(rows[:1] if root_is_late else random.Random(1).sample(rows, len(rows))))
    assert (report["status"], parents(companies), companies.causes()) == ("done", chain, {})
    assert len(passes) < 15
    entity = get_configuration(location).entity("company")
    assert len(ids_under(location, entity, "crm:K100")) == len(ids_under(location, entity, companies.id("K100"))) == 99


def test_namesakes_deep_in_a_hierarchy_stay_apart(configure, location):
    fields = "fields = { name = {}, parent = { kind = 'reference', domain = 'area' } }"
    configure(f"[domains.area]\n{fields}\nrules = [{{ exact = ['name', 'parent'] }}]")
    rows = [{"key": f"K{level}", "name": "Wing", "parent": (level and f"K{level - 1}") or None} for level in range(20)]
    areas = Hub(location, "area")
    areas.send("crm", *rows, {"key": "Twin", "name": "Wing", "parent": "K15"})
    assert [group for group in areas.groups() if len(group) > 1] == [["K16", "Twin"]]


def test_new_records_in_a_circle_are_linked_and_the_last_waits_with_the_path(companies):
    report = companies.send("crm", {"key": "A", "parent": "B"}, {"key": "B", "parent": "A"})
    assert (parents(companies), companies.causes()) == ({"A": "B", "B": None}, {"B": "circle"})
    assert "'B' -> 'A' -> 'B'" in report["messages"][0]["message"]


def test_a_reference_to_a_plain_record_waits_follows_and_keeps_it(companies, upload, location):
    companies.put("crm", "C", seat="S")
    assert companies.causes() == {"C": "unknown_reference"}
    upload("sites.csv", "key\nS\n")
    assert (companies.causes(), companies.golden("C")["seat"]) == ({}, "S")
    for old, new in ("ST", "TU"):
        upload("sites.csv", f"key,new_key\n{old},{new}\n")
        assert companies.golden("C")["seat"] == new
    assert "still_referred_to" in codes(upload("sites.csv", "key,operation\nU,delete\n"))
    with pytest.raises(WrongState, match="The company 'C' refers"):
        erase_record(location, "site", "U")


def test_entities_that_refer_to_each_other_load_in_one_batch(companies, upload, records, location):
    everything = {
        "sites": [{"key": "S", "owner": "C"}],
        "people": [{"key": "P", "employer": "C"}, {"key": "Q", "employer": "C"}],
        "companies": [{"key": "C", "seat": "S", "staff": ["P", "Q"]}],
    }
    report, people = upload("all.json", json.dumps(everything), publisher="crm"), Hub(location, "person")
    company = companies.golden("C")
    assert (report["status"], company["seat"]) == ("done", "S")
    assert set(company["staff"]) == {people.id("P"), people.id("Q")}
    assert people.golden("P")["employer"] == company["golden_id"]
    assert records("site")["S"]["attributes"]["owner"] == f"hub:{company['golden_id']}"
    companies.undo(report)
    assert (companies.goldens(), people.goldens(), records("site")) == ([], [], {})


def test_a_channel_is_told_a_list_in_its_own_keys(companies, location):
    people = Hub(location, "person").open("erp")
    companies.open("erp")
    people.send("crm", {"key": "P"}, {"key": "Q"})
    companies.put("crm", "C", staff=["P", "Q"])
    first, second = people.read("erp")
    people.ack("erp", first, key="1")
    assert companies.read("erp") == []
    people.ack("erp", second, key="2")
    assert companies.read("erp")[0]["fields"]["staff"] == ["1", "2"]
