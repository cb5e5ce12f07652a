import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from hub.db.statements import execute
from hub.models import Change, Site, Source
from hub.models.locations import MissingLocation
from tests.hub.engine.helpers import ESTATE, changes, counts, document, faults


def test_one_file_creates_a_site_its_meters_an_event_and_a_user(upload, records):
    report = upload("estate.json", ESTATE)
    assert report["status"] == "done"
    assert list(report["counts"]) == ["site", "source", "event", "user"]
    assert records("site")["A"]["attributes"] == {"floor": "3"}
    assert records("source")["M1"]["energy_type"] == "gas"
    assert records("source")["M1"]["tags"] == ["a", "b"]
    assert records("event")["E1"]["start"] == "2026-07-01T06:00:00+00:00"
    assert records("user")["ann@example.org"]["sources"] == ["M1", "M2"]


def test_the_same_input_again_writes_nothing(upload, location):
    def row_versions():
        tables = ("hub_site", "hub_source", "hub_event", "hub_user")
        return [
            execute(f"SELECT ctid FROM {t} WHERE location_id = {location.pk} ORDER BY id").fetchall() for t in tables
        ]

    upload("estate.json", ESTATE)
    before = row_versions()
    report = upload("estate.json", ESTATE)
    assert all(entity["unchanged"] == entity["rows"] for entity in report["counts"].values())
    assert row_versions() == before
    assert not Change.objects.of(location).exists()


def test_an_absent_column_keeps_and_an_empty_cell_clears(upload, records):
    upload("sites.csv", "key,name,city,floor,wing\nA,Office,Gent,3,east\n")
    report = upload("sites.csv", "key,city,floor\nA,,\n")
    site = records("site")["A"]
    assert (site["name"], site["city"], site["attributes"]) == ("Office", None, {"wing": "east"})
    assert report["field_changes"]["site"] == {name: {"changed": 1, "cleared": 1} for name in ("city", "floor")}
    assert [m["code"] for m in report["messages"]].count("values_cleared") == 2


def test_json_leaves_fields_out_row_by_row(upload, records):
    upload("sites.csv", "key,name,floor\nA,One,1\nB,Two,2\n")
    upload("x.json", document(sites=[{"key": "A", "name": None, "wing": 'a "b"'}, {"key": "B", "floor": None}]))
    sites = records("site")
    assert (sites["A"]["name"], sites["A"]["attributes"]) == (None, {"floor": "1", "wing": 'a "b"'})
    assert (sites["B"]["name"], sites["B"]["attributes"]) == ("Two", {})


def test_a_row_gets_all_its_faults_at_once_under_its_own_headers(upload, records):
    report = upload("sources.csv", "Key,Site,Energy type\nM1,Nowhere,gaz\nM2,,gas\n,Nowhere,gas\n")
    assert sorted(faults(report)) == [
        (2, "Energy type", "unknown_code"),
        (2, "Site", "unknown_reference"),
        (3, "Site", "missing_value"),
        (4, "Key", "missing_key"),
        (4, "Site", "unknown_reference"),
    ]
    assert counts(report, "source") == {"rejected": 3}
    assert records("source") == {}


def test_a_reference_to_a_rejected_row_says_so(upload):
    sites, sources = [{"key": "A", "country": "Belgum"}], [{"key": "M", "site": "A"}]
    report = upload("x.json", document(sites=sites, sources=sources, users=[{"email": "a@b.org", "sources": ["M"]}]))
    assert [code for *_, code in faults(report)] == ["unknown_code", "rejected_reference", "rejected_reference"]


def test_identical_rows_are_repeats_and_differing_rows_name_each_other(upload, records):
    report = upload("sites.csv", "key,name\nA,One\nB,Two\nA, One \nB,Deux\n")
    assert counts(report, "site") == {"created": 1, "repeats": 1, "rejected": 2}
    assert [(m["line"], m["message"].split(",")[0][-6:]) for m in report["messages"]] == [(3, "line 5"), (5, "line 3")]
    assert list(records("site")) == ["A"]


def test_repeats_agree_however_their_numbers_are_written(upload, records):
    rows = "A;1,50\nA;1,5\nB;10\nB;10.00\nC;\nC;\nD;10\nD;1\nE;0\nE;\n"
    report = upload("sites.csv", f"key;latitude\n{rows}")
    assert counts(report, "site") == {"created": 3, "repeats": 3, "rejected": 4}
    assert {key: site["latitude"] for key, site in records("site").items()} == {"A": 1.5, "B": 10, "C": None}


def test_a_faulty_repeat_rejects_its_sound_twin(upload):
    assert counts(upload("sites.csv", "key,latitude\nA,\nA,north\n"), "site") == {"rejected": 2}


def test_strict_applies_nothing_and_keeps_the_report(upload, records):
    report = upload("sites.csv", "key,country\nA,BE\nB,Belgum\n", strict=True)
    assert report["status"] == "failed"
    assert counts(report, "site") == {"not_applied": 1, "rejected": 1}
    assert faults(report) == [(3, "country", "unknown_code")]
    assert records("site") == {}


def test_a_moved_source_keeps_its_identity_and_leaves_the_events_of_its_former_site(upload, records, location):
    upload("estate.json", ESTATE)
    identity = Source.objects.of(location).get(key="M1").pk
    moved = upload("sources.csv", "key,site\nM1,B\n")
    assert counts(moved, "source") == {"updated": 1, "moved": 1}
    assert Source.objects.of(location).get(key="M1").pk == identity
    assert (faults(moved, "warning"), records("event")["E1"]["sources"]) == ([(None, "sources", "source_moved")], [])
    assert "'M1'" in moved["messages"][0]["message"] and "'E1'" in moved["messages"][0]["message"]
    assert (changes(moved)[0]["key"], changes(moved)[0]["before"]) == ("E1", {"sources": ["M1"]})
    assert records("user")["ann@example.org"]["sources"] == ["M1", "M2"]
    report = upload("events.csv", "key,site,sources,start\nE2,A,M1,2026-01-01\nE1,B,M1;M2,2026-01-01\n")
    assert faults(report) == [(2, "sources", "source_of_other_site"), (3, "sources", "source_of_other_site")]


def test_an_event_that_moves_along_keeps_its_source(upload, records):
    upload("estate.json", ESTATE)
    report = upload("both.json", document(sources=[{"key": "M1", "site": "B"}], events=[{"key": "E1", "site": "B"}]))
    assert (report["status"], records("event")["E1"]["sources"]) == ("done", ["M1"])


def test_an_end_is_checked_against_the_stored_start(upload):
    upload("estate.json", ESTATE)
    assert faults(upload("events.csv", "key,end\nE1,2026-07-01 07:59\n")) == [(2, "end", "end_before_start")]
    assert faults(upload("events.csv", "key,start\nE1,\n")) == [(2, "start", "missing_value")]


@pytest.mark.parametrize(
    ("zone", "start", "outcome"),
    [
        ("Europe/Brussels", "2026-03-29 02:30", "unclear_local_time"),
        ("Europe/Brussels", "2026-10-25 02:00", "unclear_local_time"),
        ("Europe/Brussels", "2026-10-25 02:59", "unclear_local_time"),
        ("Australia/Lord_Howe", "2026-04-05 01:45", "unclear_local_time"),
        ("Europe/Brussels", "2026-10-25 03:00", "2026-10-25T02:00:00+00:00"),
        ("Europe/Brussels", "2026-10-25 01:59", "2026-10-24T23:59:00+00:00"),
        ("Europe/Brussels", "2026-10-25T02:30+02:00", "2026-10-25T00:30:00+00:00"),
        ("", "2026-07-01 12:00", "2026-07-01T17:00:00+00:00"),
    ],
)
def test_a_local_time_is_in_the_zone_of_its_site(upload, configure, records, zone, start, outcome):
    configure('[location]\ntime_zone = "America/Chicago"')
    events = [{"key": "E", "site": "A", "start": start}]
    report = upload("x.json", document(sites=[{"key": "A", "time_zone": zone}], events=events))
    assert [code for *_, code in faults(report)] + [e["start"] for e in records("event").values()] == [outcome]


def test_the_whole_file_settles_a_date_before_the_location_does(upload, configure, records):
    configure('[location]\ndate_order = "mdy"')
    upload("sites.csv", "key\nA\n")
    upload("events.csv", "key,site,start,end\nE1,A,03/04/2026,\nE2,A,2026-01-01,31/12/2026\n")
    upload("events.csv", "key,site,start\nE3,A,03/04/2026\n")
    assert [records("event")[key]["start"][:10] for key in ("E1", "E3")] == ["2026-04-03", "2026-03-04"]


def test_evidence_both_ways_settles_nothing(upload):
    upload("sites.csv", "key\nA\n")
    report = upload("events.csv", "key,site,start\nE1,A,03/04/2026\nE2,A,31/12/2026\nE3,A,12/31/2026\n")
    assert (2, "start", "ambiguous_date") in faults(report)


def test_declared_attributes_behave_as_fields(upload, configure, records):
    configure(
        """[entities.site.attributes]
        floor_area = { kind = "decimal", min = 0, required = true }
        opened = { kind = "datetime" }"""
    )
    text = "key,Floor area,opened,time_zone\nA,12.50,2026-07-01 08:00,Europe/Paris\nB,-1,,\nC,,,\n"
    assert faults(upload("sites.csv", text)) == [(3, "Floor area", "out_of_range"), (4, "Floor area", "missing_value")]
    assert records("site")["A"]["attributes"] == {"floor_area": 12.5, "opened": "2026-07-01T06:00:00+00:00"}
    assert counts(upload("sites.csv", "key,floor_area,opened\nA,12.5,2026-07-01T06:00Z\n"), "site") == {"unchanged": 1}


def test_a_site_that_has_sources_is_not_deleted(upload, records):
    upload("estate.json", ESTATE)
    report = upload("sites.csv", "key,operation,country\nA,delete,\nB,DELETE,Belgum\nC,delete,\n")
    assert counts(report, "site") == {"deleted": 1, "rejected": 1, "unchanged": 1}
    assert faults(report) == [(2, "key", "still_referred_to")]
    assert list(records("site")) == ["A"]


def test_one_file_deletes_a_site_with_all_it_has_and_no_list_keeps_them(upload, records):
    upload("estate.json", ESTATE)

    def gone(*keys):
        return [{"key": key, "operation": "delete"} for key in keys]

    assert upload("x.json", document(sites=gone("A"), sources=gone("M1", "M2"), events=gone("E1")))["status"] == "done"
    user = records("user")["ann@example.org"]
    assert (user["sites"], user["sources"]) == ([], [])


def test_a_rename_keeps_references_and_can_be_sent_again(upload, records):
    upload("estate.json", ESTATE)
    text = document(
        sites=[{"key": "A", "new_key": "HQ"}], sources=[{"key": "M1", "site": "A"}, {"key": "M2", "site": "HQ"}]
    )
    assert counts(upload("x.json", text), "site") == {"updated": 1}
    assert {source["site"] for source in records("source").values()} == {"HQ"}
    again = upload("x.json", text)
    assert (counts(again, "site"), counts(again, "source")) == ({"unchanged": 1}, {"unchanged": 2})


def test_a_rename_never_takes_over_another_record(upload, records):
    upload("sites.csv", "key,name\nA,One\nB,Two\nC,Three\nD,Four\n")
    report = upload("sites.csv", "key,new_key,name\nA,B,x\nTypo,Z,x\nC,N,x\nD,N,x\n")
    assert [code for *_, code in faults(report)] == ["key_taken", "unknown_key", "key_taken", "key_taken"]
    assert [site["name"] for site in records("site").values()] == ["One", "Two", "Three", "Four"]


def test_a_row_under_the_new_key_of_another_makes_no_duplicate(upload, records):
    upload("sites.csv", "key\nA\n")
    report = upload("sites.csv", "key,new_key,name\nA,B,\nB,,Depot\n")
    assert ([code for *_, code in faults(report)], list(records("site"))) == (["key_taken"] * 2, ["A"])


def test_a_list_with_commas_is_told_its_separator(upload):
    [message] = upload("users.csv", 'email,sites\nann@example.org,"A, B"\n')["messages"]
    assert "separate them with ';'" in message["message"]


def test_the_statements_do_not_grow_with_the_rows(upload, new_location):
    def statements(rows):
        text, location = "key,name\n" + "".join(f"S{n},Site {n}\n" for n in range(rows)), new_location()
        with CaptureQueriesContext(connection) as captured:
            upload("sites.csv", text, location=location)
            upload("sites.csv", text.replace("Site", "Place"), location=location)
        return len(captured)

    assert statements(10) == statements(1000)


@pytest.mark.parametrize("faulty", [False, True])
def test_large_inputs_take_the_same_road(upload, records, monkeypatch, faulty):
    monkeypatch.setattr("hub.engine.check.PROBED_ROWS", 0)
    monkeypatch.setattr("hub.engine.check.BYTES_A_PROBE", 10**12)
    assert (
        upload("estate.json", ESTATE.replace("Depot", "\\u0000" if faulty else "Depot"))["counts"]["site"]["created"]
        == 2 - faulty
    )
    assert counts(upload("sources.csv", "key,site,unit\nM1,A,m3\nM3,Z,\n"), "source") == {"updated": 1, "rejected": 1}
    assert records("source")["M1"]["unit"] == "m3"


def test_locations_are_apart(upload, records, new_location):
    other = new_location()
    upload("sites.csv", "key,name\nA,Theirs\n", location=other)
    assert faults(upload("sources.csv", "key,site\nM,A\n")) == [(2, "site", "unknown_reference")]
    upload("sites.csv", "key,name\nA,Ours\n")
    assert records("site", other)["A"]["name"] == "Theirs"
    with pytest.raises(MissingLocation):
        Site.objects.all()


def test_the_database_guards_the_reference_to_a_site(upload, location):
    upload("estate.json", ESTATE)
    with pytest.raises(IntegrityError), transaction.atomic():
        Site.objects.of(location).filter(key="A").delete()
    with pytest.raises(IntegrityError), transaction.atomic():
        Source.objects.of(location).update(site_id=0)


def test_a_user_can_list_very_many_sites(upload, records):
    keys = sorted(map(str, range(20_000)))
    upload("sites.csv", "key\n" + "\n".join(keys))
    assert counts(upload("users.csv", f"email,sites\nann@example.org,{';'.join(keys)}\n"), "user") == {"created": 1}
    assert records("user")["ann@example.org"]["sites"] == keys
