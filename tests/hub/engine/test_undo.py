import pytest

from hub.errors import WrongState
from hub.models import Source
from tests.hub.engine.helpers import ESTATE, changes, counts, document, faults, send

ENTITIES = ("site", "source", "event", "user")


@pytest.fixture
def everything(records):
    return lambda: {entity: records(entity) for entity in ENTITIES}


def conflicts(report):
    return [(m["value"], m["column"]) for m in report["messages"] if m["code"] == "undo_conflict"]


def test_an_undo_deletes_what_was_created_and_can_itself_be_undone(upload, undo, everything):
    created = upload("estate.json", ESTATE)
    estate = everything()
    undone = undo(created)
    assert (undone["status"], counts(undone, "source")) == ("done", {"deleted": 2})
    assert not any(everything().values())
    redone = undo(undone)
    assert (everything(), changes(redone)) == (estate, changes(created))
    assert counts(undo(redone), "site") == {"deleted": 2}


def test_a_deleted_record_returns_with_its_identity_and_references(upload, undo, everything, location):
    upload("estate.json", ESTATE)
    estate, identity = everything(), Source.objects.of(location).get(key="M1").pk
    undo(upload("sources.csv", "key,operation\nM1,delete\n"))
    assert (everything(), Source.objects.of(location).get(key="M1").pk) == (estate, identity)


def test_a_delete_keeps_numbers_exactly_and_a_restored_record_counts_as_unchanged(upload, undo, everything):
    created = upload("sites.csv", "key,latitude,longitude,floor\nA,0.00001,4,2\n")
    estate = everything()
    deleted = upload("sites.csv", "key,operation\nA,delete\n")
    [change] = changes(deleted)
    assert change["before"] == {"key": "A", "latitude": 0.00001, "longitude": 4, "floor": "2"}
    undo(deleted)
    assert everything() == estate
    assert counts(undo(created), "site") == {"deleted": 1}


def test_deletes_spare_the_records_between_them_and_each_keeps_its_publisher(upload, records, location):
    upload("sites.csv", "key\nA\nB\nC\nD\nE\nF\n")
    senders = dict(zip("ABCEF", "xyxxx", strict=True))
    rows = [{"key": key, "operation": "delete", "publisher": sender} for key, sender in senders.items()]
    deleted = send(location, "site", rows, publisher="")
    assert {change["key"]: change["publisher"] for change in changes(deleted)} == senders
    assert list(records("site")) == ["D"]


def test_fields_moves_keys_and_attributes_go_back(upload, undo, everything):
    upload("estate.json", ESTATE)
    estate = everything()
    sites = [{"key": "A", "new_key": "HQ", "latitude": None, "floor": "4", "wing": "east"}, {"key": "C"}]
    undone = undo(upload("x.json", document(sites=sites, sources=[{"key": "M2", "site": "C", "tags": ["x"]}])))
    assert (everything(), counts(undone, "source")) == (estate, {"updated": 1, "moved": 1})


def test_later_work_is_kept_field_by_field(upload, undo, records):
    upload("sites.csv", "key,name,city,floor\nA,One,Gent,1\n")
    second = upload("sites.csv", "key,name,city,floor\nA,Two,Mons,2\n")
    upload("sites.csv", "key,city,floor\nA,Spa,3\n")
    assert undo(second, strict=True)["status"] == "failed"
    assert records("site")["A"]["name"] == "Two"
    undone = undo(second)
    assert (undone["status"], sorted(conflicts(undone))) == ("warning", [("A", "city"), ("A", "floor")])
    site = records("site")["A"]
    assert (site["name"], site["city"], site["attributes"]) == ("One", "Spa", {"floor": "3"})


def test_a_created_record_stays_if_it_differs_or_is_referred_to(upload, undo, records):
    created = upload("sites.csv", "key\nA\nB\nC\nD\nE\n")
    upload("x.json", document(sites=[{"key": "A", "name": "x"}], sources=[{"key": "M", "site": "B"}]))
    upload("users.csv", "email,sites\na@example.org,C\n")
    undo(upload("sites.csv", "key,name\nD,changed and changed back\n"))
    assert [key for key, _ in conflicts(undo(created))] == ["A", "B", "C"]
    assert list(records("site")) == ["A", "B", "C"]


def test_a_key_that_is_used_again_is_a_conflict(upload, undo, records):
    upload("sites.csv", "key,name\nA,old\nB,old\n")
    second = upload("sites.csv", "key,operation,new_key\nA,delete,\nB,,B2\n")
    upload("sites.csv", "key,name\nA,new\nB,new\n")
    assert len(conflicts(undo(second))) == 2
    assert {key: site["name"] for key, site in records("site").items()} == {"A": "new", "B": "new", "B2": "old"}


def test_nothing_goes_back_to_a_deleted_site(upload, undo, records):
    upload("x.json", document(sites=[{"key": "A"}, {"key": "B"}], sources=[{"key": k, "site": "A"} for k in "MN"]))
    second = upload("sources.csv", "key,site,operation\nM,B,\nN,,delete\n")
    upload("sites.csv", "key,operation\nA,delete\n")
    assert len(conflicts(undo(second))) == 2
    assert {key: source["site"] for key, source in records("source").items()} == {"M": "B"}


def test_an_undo_leaves_no_end_before_its_start(upload, undo, records):
    upload("estate.json", ESTATE)
    second = upload("events.csv", "key,name,start\nE1,Audit,2026-06-01 08:00\n")
    upload("events.csv", "key,end\nE1,2026-06-02 08:00\n")
    assert conflicts(undo(second)) == [("E1", "end")]
    assert (records("event")["E1"]["name"], records("event")["E1"]["start"][:10]) == (None, "2026-06-01")


def test_an_undo_gives_no_event_the_sources_of_another_site(upload, undo, records):
    upload("estate.json", ESTATE)
    second = upload("events.csv", "key,site,sources\nE1,B,\n")
    upload("x.json", document(sources=[{"key": "M3", "site": "B"}], events=[{"key": "E1", "sources": ["M3"]}]))
    assert undo(second)["status"] == "warning"
    assert (records("event")["E1"]["site"], records("event")["E1"]["sources"]) == ("B", ["M3"])


def test_an_undo_can_be_previewed_but_not_run_twice(upload, undo, approve, records):
    created = upload("sites.csv", "key\nA\n")
    first, second = undo(created, preview=True), undo(created, preview=True)
    assert ([change["operation"] for change in changes(first)], list(records("site"))) == (["delete"], ["A"])
    assert approve(first)["status"] == "done"
    assert approve(second)["messages"][0]["code"] == "already_undone"
    with pytest.raises(WrongState, match="undoes batch"):
        undo(created)
    with pytest.raises(WrongState, match="applied nothing"):
        undo(first)


def test_undoing_a_move_puts_the_source_back_on_its_events(upload, undo, records):
    upload("estate.json", ESTATE)
    assert undo(upload("sources.csv", "key,site\nM1,B\n"))["status"] == "done"
    assert (records("source")["M1"]["site"], records("event")["E1"]["sources"]) == ("A", ["M1"])


def test_a_source_stays_where_a_later_event_lists_it(upload, undo, records):
    upload("estate.json", ESTATE)
    moved = upload("sources.csv", "key,site\nM1,B\n")
    upload("events.csv", "key,site,sources,start\nE2,B,M1,2026-08-01\n")
    assert {code for *_, code in faults(undo(moved), "warning")} == {"undo_conflict", "source_moved"}
    assert records("source")["M1"]["site"] == "B"
    assert [event["sources"] for event in records("event").values()] == [[], ["M1"]]


def test_a_restored_event_comes_back_without_a_source_that_has_moved(upload, undo, records):
    upload("estate.json", ESTATE)
    deleted = upload("events.csv", "key,operation\nE1,delete\n")
    upload("sources.csv", "key,site\nM1,B\n")
    assert (undo(deleted)["status"], records("event")["E1"]["sources"]) == ("warning", [])


def test_a_reused_key_that_later_work_needs_stops_the_undo(upload, undo, records, location):
    upload("sites.csv", "key,name\nA,Old\n")
    reused = send(location, "site", [{"key": "A", "new_key": "B"}, {"key": "A", "name": "New"}])
    upload("sources.csv", "key,site\nM,A\n")
    assert undo(reused)["status"] == "failed"
    assert {key: site["name"] for key, site in records("site").items()} == {"A": "New", "B": "Old"}
