"""Mastered sites by file, feed, SQL and REST."""

import psycopg
import pytest
from django.core.files.base import ContentFile

from hub.batches.loads import get_batch
from hub.landing.access import sql_access
from tests.hub.golden.hub import codes, ended
from tests.hub.mastering.estate import SITES
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api
from uploads.feeds.runs import deliver
from uploads.loading.upload import submit_upload
from uploads.writers.export import export

FEED = '[feeds.estate]\npath = "sites*.csv"\nentity = "site"\nkey = ["id"]\nmax_removed = 1\n'


def upload(location, name, text, **options):
    return ended(submit_upload(location, ContentFile(text.encode(), name), actor="test", **options))


def exported(location, **options):
    return b"".join(export(location, "site", **options)).decode()


def test_a_file_may_name_a_publisher_in_each_row(estate, location):
    upload(location, "sites.csv", "publisher,key,street,Floor\ncrm,7,Main 1,2\nutility,7,Main 1,\n,A,Side 2,\n")
    assert exported(location, links=True).split() == ["golden_id,publisher,key", "7,crm,7", "7,utility,7", "A,hub,A"]
    again = upload(location, "sites.csv", exported(location))
    assert (again["status"], again["counts"]["site"]["unchanged"]) == ("done", 2)


@pytest.mark.parametrize("said_before", [False, True])
def test_an_edited_export_does_not_set_back_what_a_publisher_has_changed_since(plain, configure, location, said_before):
    configure(SITES + '[entities.site.attributes]\nparent = { kind = "reference", entity = "site" }')
    if said_before:
        upload(location, "sites.csv", "key,street,city,type\nA,Main 1,Mons,Shop\n")
    plain.sites.send("crm", {"key": "N"}, {"key": "S"})
    plain.sites.put("crm", "A", street="Main 1", name="Depot", city="Ghent", parent="N", floor="1")
    plain.sites.put("crm", "A", type="")
    before = exported(location)
    plain.sites.put("crm", "A", city="Bruges", parent="S", floor="2", postal_code="8000", type="Store")

    report = upload(location, "sites.csv", before.replace("Depot", "North depot"))
    (site,) = (each for each in plain.sites.export() if each["key"] == "A")
    assert (site["name"], site["city"], site["postal_code"], site["type"]) == ("North depot", "Bruges", "8000", "Store")
    assert site["attributes"] == {"parent": "S", "floor": "2"}
    assert {each["column"] for each in report["messages"] if each["code"] == "earlier_value"} >= {"city", "parent"}

    plain.sites.put("", "A", city="Ghent")
    assert plain.values("site", "city")["A"] == "Ghent"


def test_a_file_can_set_back_what_the_hub_itself_has_changed(estate, location):
    estate.sites.put("crm", "A", name="Depot")
    before = exported(location)
    upload(location, "sites.csv", before.replace("Depot", "Typo"))
    assert (upload(location, "sites.csv", before)["status"], exported(location)) == ("done", before)


def test_an_attribute_keeps_the_name_of_a_field(plain, configure, location):
    upload(location, "sites.csv", "key,name,attributes.name\nA,Depot,Other\n")
    before = exported(location)
    configure(SITES)
    upload(location, "sites.csv", before)
    assert (exported(location), plain.values("site", "name")) == (before, {"A": "Depot"})


@pytest.fixture
def night(location):
    def run(*rows):
        file = ContentFile("\n".join(["id,name,city", *rows, ""]).encode(), "sites.csv")
        return ended(deliver(location, "estate", file, actor="test"))

    return run


@pytest.mark.parametrize("publisher", ["", "erp"])
def test_switching_on_does_not_make_a_feed_overwrite_an_edit(plain, configure, night, publisher):
    configure(FEED + (f'publisher = "{publisher}"' if publisher else ""))
    night("A,One,Liège", "B,Two,Mons")
    plain.sites.put("", "A", name="By hand")
    configure(SITES)
    night("A,One,Liège", "B,Two,Mons")
    assert plain.values("site", "name") == {"A": "By hand", "B": "Two"}
    night("A,Uno,Liège", "B,Two,Mons")
    assert plain.values("site", "name")["A"] == "Uno"


def test_a_feed_still_deletes_what_it_alone_wrote_before_mastering(plain, configure, night):
    configure(FEED + 'publisher = "erp"')
    rows = [f"{key},Shop,Mons" for key in ("GONE", "EDITED", "LATER", "METERED", "KEPT")]
    night("GONE,Old name,Mons", *rows[1:])
    night(*rows)
    plain.sites.put("", "EDITED", floor="2")
    plain.meters.put("", "M", site="METERED")
    plain.users.put("", "ann", email="ann@example.com", sites=["GONE", "KEPT"])
    configure(SITES)
    plain.sites.put("", "LATER", floor="3")
    before = plain.everything(), plain.links()
    report = night(rows[-1])
    assert list(plain.links()) == ["EDITED", "KEPT", "LATER", "METERED"]
    assert (report["counts"]["site"]["deleted"], report["counts"]["site"]["rejected"]) == (3, 1)
    plain.undo(report)
    assert (plain.everything(), plain.links()) == before
    night(rows[-1])
    night(*rows)
    assert plain.everything() == before[0]


@pytest.mark.parametrize("publisher", ["", "erp"])
def test_a_running_feed_makes_no_twins(plain, configure, night, publisher):
    plain.sites.put("", "BY-HAND", name="Same", city="Ghent")
    configure(FEED + (f'publisher = "{publisher}"' if publisher else ""))
    night("A,One,Liège", "BY-HAND,Same,Ghent")
    configure(SITES)
    night("A,Uno,", "BY-HAND,Changed,Ghent", "NEW,Three,Mons")
    assert plain.values("site", "name") == {"A": "Uno", "BY-HAND": "Changed", "NEW": "Three"}
    assert plain.values("site", "city")["A"] is None
    assert night("A,Uno,", "BY-HAND,Changed,Ghent")["counts"]["site"]["deleted"] == 1
    assert list(plain.links()) == ["A", "BY-HAND"]
    night("A,Uno,", "BY-HAND,Changed,Ghent", "NEW,Three,Mons")
    assert plain.values("site", "name")["NEW"] == "Three"


def test_sql_lands_rows_with_or_without_a_publisher_and_reads_the_links(estate, configure, location):
    configure("[domains.site.publishers]\ncrm = {}")
    with psycopg.connect(sql_access(location), autocommit=True) as client:
        (load,) = client.execute("SELECT new_load()").fetchone()
        client.execute("INSERT INTO landing_site (load_id, key, street) VALUES (%s, 'A', 'Main 1')", [load])
        for table, column, value in (("site", "street", "Main 1"), ("source", "site", "7")):
            insert = f"INSERT INTO landing_{table} (load_id, publisher, key, {column}) VALUES (%s, 'crm', '7', %s)"
            client.execute(insert, [load, value])
        ended(get_batch(location, client.execute("SELECT submit_load(%s, 'default')", [load]).fetchone()[0]))
        links = [{"publisher": "crm", "key": "7"}, {"publisher": "hub", "key": "A"}]
        assert client.execute("SELECT key, links FROM sites").fetchall() == [("A", links)]
        assert client.execute("SELECT site FROM sources").fetchall() == [("A",)]


def test_rest_calls_a_golden_record_by_its_key(estate, location):
    with Api(location, hooks=[check_answer]) as api:
        api.publish("site", {"key": "BE/1", "street": "a", "name": "Depot"}, publisher="crm")
        api.publish("site", {"key": "2", "street": "b", "floor": "3"}, publisher="utility")
        api.finish(api.post("golden/site/BE/1/merge", json={"golden_ids": ["2"]}))
        api.finish(api.post("golden/site/2/override", json={"values": {"city": "Ghent"}}))
        explained = api.read("golden/site/2")
        assert explained["golden_id"] == "BE/1"
        origins = {field["name"]: field["source"] and field["source"]["publisher"] for field in explained["fields"]}
        assert (origins["name"], origins["floor"]) == ("crm", "utility")

        (site,) = api.read("records/site")["results"]
        assert (site["city"], [link["key"] for link in site["links"]]) == ("Ghent", ["BE/1", "2"])
        for query in ({"key": "2"}, {"golden_id": "2"}, {"publisher": "utility", "key": "2"}, {"publisher": "crm"}):
            assert api.read("records/site", **query)["results"] == [site]
        assert api.read("records/site", publisher="crm", key="2")["results"] == []
        sent_back = api.publish("site", site)
        assert (codes(sent_back), sent_back["counts"]["site"]["unchanged"]) == (["attributes"], 1)
        assert api.get("golden/site/3").status_code == 404


def test_a_row_without_a_publisher_is_told_that_it_makes_a_twin(estate, configure, location):
    configure("[domains.user]")
    estate.sites.put("crm", "00417", street="Main 1")
    estate.users.put("hr", "78", email="bob@example.com")
    assert codes(upload(location, "users.csv", "email,first_name\nBob@example.com,Bobby\n")) == ["similar_key"]
    report = estate.sites.put("", "417", name="Depot")
    assert (codes(report), report["golden"]["site"]["linked"]) == (["similar_key"], 0)
    assert codes(estate.sites.put("utility", "0417", street="Side 2")) == []


def test_a_stewards_edit_may_name_its_record_by_a_publishers_key(leases, location):
    upload(location, "leases.csv", "golden_id,name\ncrm:L,First floor\n", by_steward=True)
    assert leases.golden("L")["name"] == "First floor"
    unknown = upload(location, "leases.csv", "golden_id,name\ncrm:X,Attic\n", by_steward=True)
    assert codes(unknown) == ["unknown_golden_id"]
