"""A key that a feed removed and delivers again gets its record back."""

import json

import pytest

from hub.batches.loads import get_batch
from hub.models import Site
from hub.upkeep.record_history import all_changes, record_history
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.uploads.feeds.helpers import FEED, approve, changes, codes, sites, undo
from uploads.writers.export import export

WITHOUT = sites(4, S1=None, S2=None)


@pytest.fixture
def estate(feed, upload, records):
    """Sites of the feed, to which others have added values and references. Gives the sites and users."""
    feed(sites(4))
    upload("sites.csv", "key,city,floors\nS1,Ghent,3\n")
    upload("users.csv", "key,email,sites\nU1,a@example.org,S1;S2;S3\n")
    return lambda: (records("site"), records("user"))


def test_it_returns_with_its_id_its_other_values_and_its_place_in_lists(estate, feed, location):
    before, ids = estate(), set(Site.objects.of(location).values_list("pk", "key"))
    feed(sites(4, S1=None))
    feed(WITHOUT)
    result = feed(sites(4))
    assert (result["status"], changes(result), result["counts"]["site"]["created"]) == ("done", (2, 0, 0), 2)
    assert (estate(), set(Site.objects.of(location).values_list("pk", "key"))) == (before, ids)
    shown = [(change["key"], change["operation"]) for change in all_changes(get_batch(location, result["batch"]))]
    assert shown == [("S1", "create"), ("S2", "create"), ("U1", "update")]
    operations = [change["operation"] for change in record_history(location, "site", "S1")]
    assert operations == ["create", "update", "delete", "create"]


def test_the_row_goes_over_the_earlier_values_and_the_past_stays(estate, feed, location, records):
    def as_of(result):
        return [
            json.loads(line) for line in b"".join(export(location, "site", "jsonl", as_of=result["batch"])).splitlines()
        ]

    earlier = feed(sites(4))
    past = as_of(earlier)
    removed = feed(WITHOUT)
    feed("id,name,country,rating\nS1,New,,A\nS3,Site 3,BE,\nS4,Site 4,BE,\n")
    site = records("site")["S1"]
    assert (site["name"], site["country"], site["city"]) == ("New", None, "Ghent")
    assert site["attributes"] == {"floors": "3", "rating": "A"}
    assert (as_of(earlier), len(as_of(removed))) == (past, 2)


def test_a_rejected_row_brings_nothing_back_until_it_is_corrected(estate, feed):
    before = estate()
    feed(WITHOUT)
    feed(sites(4, S1="x,Belgum"))
    assert (list(estate()[0]), estate()[1]["U1"]["sites"]) == (["S2", "S3", "S4"], ["S2", "S3"])
    feed(sites(4))
    assert estate() == before


def test_a_return_can_be_held_undone_and_repeated(estate, feed, location, configure):
    before = estate()
    removed = feed(WITHOUT)
    without = estate()
    configure("[jobs.default]\napproval = true")
    returned = approve(location, feed(sites(4)))
    configure("[jobs.default]")
    assert (returned["status"], estate()) == ("done", before)
    undone = undo(location, returned)
    assert (undone["status"], undone["counts"]["site"]["rows"], estate()) == ("done", 2, without)
    feed(sites(4))
    assert (codes(undo(location, removed)), estate()) == ({"undo_conflict"}, before)


def test_many_return_without_a_shortcut(feed, upload, location, records):
    feed(sites(1))
    upload("sites.csv", "key,city\nS1,Ghent\n")
    approve(location, feed("id,name,country\nX,x,BE\n"))
    upload("sites.csv", "key,operation\nX,delete\n")
    feed(sites(5000) + "X,x,BE\n")
    assert Site.objects.of(location).get(key="S1").city == "Ghent"


def test_a_record_that_someone_else_deleted_does_not_return(estate, feed, upload, records):
    upload("sites.csv", "key,operation\nS1,delete\n")
    feed(sites(4, S1=None))
    feed(sites(4))
    assert records("site")["S1"]["city"] is None


def test_a_list_that_its_own_feed_has_changed_since_stays(feed, configure, records):
    configure('[feeds.people]\nentity = "user"\nkey = ["id"]')
    people = "id,email,sites\nU1,a@example.org,{}\nU2,b@example.org,S1;S3\n"
    feed(sites(4))
    feed(people.format("S1;S3"), "people")
    feed(WITHOUT)
    feed(people.format("S3"), "people")
    feed(sites(4))
    assert [user["sites"] for user in records("user").values()] == [["S3"], ["S1", "S3"]]


def test_values_from_before_a_declaration_return_converted(estate, feed, configure, records):
    feed(WITHOUT)
    configure('[entities.site.attributes]\nFloors = { kind = "integer" }')
    feed(sites(4))
    assert records("site")["S1"]["attributes"] == {"Floors": 3}


def test_declared_references_return_as_far_as_their_targets_exist(feed, configure, upload, records):
    configure("""
        [entities.site.attributes]
        parent = { kind = "reference", entity = "site" }
        [entities.portfolio.fields]
        sites = { kind = "reference", entity = "site", many = true }
    """)
    feed(sites(4))
    upload("sites.csv", "key,parent\nOwn,\nS1,S3\nS2,Own\n")
    upload("portfolios.csv", "key,sites\nP,S1;S4\n")
    before = records("portfolio")
    feed(WITHOUT)
    upload("sites.csv", "key,operation\nOwn,delete\n")
    assert codes(feed(sites(4))) == {"unknown_reference"}
    assert [records("site")[key]["attributes"].get("parent") for key in ("S1", "S2")] == ["S3", None]
    assert records("portfolio") == before


def test_a_mastered_record_returns_too(feed, configure, upload, location, records):
    configure("[domains.site.publishers]\nerp = {}\n" + FEED + 'publisher = "erp"')
    feed(sites(4))
    upload("users.csv", "key,email,sites\nU1,a@example.org,S1;S3\n")
    before, ids = (records("site"), records("user")), set(Site.objects.of(location).values_list("pk", "key"))
    feed(WITHOUT)
    assert (list(records("site")), feed(sites(4))["status"]) == (["S3", "S4"], "done")
    assert set(Site.objects.of(location).values_list("pk", "key")) == ids
    assert (records("site"), records("user")) == before


@pytest.mark.parametrize("publisher", ["erp", "shop"], ids=["plain", "deletes for all"])
def test_a_contribution_returns_to_its_golden_record(feed, configure, location, publisher):
    configure(f'{CUSTOMERS}[feeds.customers]\nentity = "customer"\nkey = ["id"]\npublisher = "{publisher}"')
    hub, whole = Hub(location), "id,name\nA,Acme\nB,Birch\n"
    feed(whole, "customers")
    hub.decide("override", hub.id("A"), {"city": "Ghent"})
    before = hub.goldens()
    feed("id,name\nB,Birch\n", "customers")
    returned = feed(whole, "customers")
    assert (returned["status"], hub.goldens()) == ("done", before)
    undo(location, returned)
    assert hub.groups() == [["B"]]
