"""The rows of a continuous load give the same records wherever its polls fall."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from hub.batches.report import report
from hub.db.statements import execute
from hub.engine.effects import Effects
from hub.models import Site, Stream
from hub.queues.continuous import continuous_load, poll
from hub.queues.queue import work_until
from tests.hub.engine.helpers import counts, document, faults, send
from uploads.loading.json_rows import add_records

ENTITIES = ("site", "source", "event", "user")
STORED = document(
    sites=[
        {"key": "A", "name": "Office", "time_zone": "Europe/Brussels", "floor": "1"},
        {"key": "B", "name": "Depot", "city": "Ghent", "time_zone": "America/New_York"},
        {"key": "C", "name": "Shop", "city": "Lille", "floor": "2"},
    ],
    sources=[{"key": "M1", "site": "A", "name": "Gas"}, {"key": "M2", "site": "B"}],
    events=[{"key": "E1", "site": "A", "sources": ["M1"], "start": "2026-06-01 08:00"}],
    users=[{"email": "ann@example.org", "sites": ["A", "C"], "sources": ["M1", "M2"]}],
)
DELETE = {"operation": "delete"}
PARENT = 'entities.site.attributes.parent = { kind = "reference", entity = "site" }'
OWNER = """
entities.site.attributes.owner = { kind = "reference", domain = "customer" }
domains.customer = { match = "key", fields = { name = {} }, publishers = { crm = {}, erp = {} } }
"""
KEYS = {"site": ["A", "C", "D"], "source": ["M1", "M2", "M3"], "event": ["E1", "E2"]}
ROWS = {
    "site": [{"name": "x"}, {"name": None, "floor": "3"}, {"city": "y"}, {"country": "Nowhere", "name": "z"}, DELETE],
    "source": [{"name": "x"}, {"site": None, "unit": "y"}, {"site": "Nowhere"}, {"floor": "2"}, DELETE],
    "event": [
        {"site": "A", "start": "2026-06-01 08:00"},
        {"site": "B", "start": "2026-08-01 08:00", "sources": ["M2"]},
        {"site": "B", "name": "x"},
        {"site": "A", "sources": []},
        {"sources": ["M1"], "floor": "2"},
        {"start": "2026-09-01 08:00", "type": "y"},
        {"start": "2026-03-29 02:30", "type": "z"},
        {"start": None, "name": "y"},
        {"end": "2026-07-01 08:00"},
        {"end": None},
        DELETE,
    ],
}


@pytest.fixture
def streaming(new_location, configure, upload):
    """Makes a location with some records, and gives it with a function that lands rows and polls."""

    def make(declared=""):
        location = new_location()
        configure(f"{declared}\n[continuous_loads.stream]", location=location)
        upload("estate.json", STORED, location=location)

        def land(**rows):
            for entity, of_entity in rows.items():
                add_records(continuous_load(location, "stream"), entity, "erp", of_entity)
            return report(work_until(poll(Stream.objects.of(location).get().pk)))

        return location, land

    return make


def random_rows(chance, entity):
    rows, renames = [], set()
    for _ in range(14):
        key, new_key = chance.sample(KEYS[entity], 2)
        if chance.random() < 0.2 and (key, new_key) not in renames:
            # The same rename twice is taken for a retry, which only the history of an earlier batch can show.
            renames.add((key, new_key))
            rows.append({"key": key, "new_key": new_key})
        elif entity == "source" and chance.random() < 0.3:
            rows.append({"key": key, "site": "C"})
        else:
            rows.append({"key": key, **chance.choice(ROWS[entity])})
    return rows


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("entity", ["site", "source", "event"])
def test_one_poll_gives_what_a_poll_after_each_row_gives(streaming, records, undo, small_chunks, entity, seed):
    if seed % 2:
        small_chunks(0)
    check_polls(streaming, records, undo, entity, random_rows(random.Random(seed), entity))


@pytest.mark.parametrize("seed", range(8))
def test_polls_do_not_matter_in_a_hierarchy(streaming, records, undo, seed):
    """Only leaves name a parent, since a circle is judged on what the rows of a batch leave."""
    chance, rows = random.Random(seed), []
    for name in "PQR":
        rows += [{"key": f"{name}0", "name": name}, {"key": "C", "parent": f"{name}0"}]
        for step in range(chance.randrange(3)):
            rows.append({"key": f"{name}{step}", "new_key": f"{name}{step + 1}"})
            rows.append({"key": chance.choice("XYZ"), "parent": f"{name}{step + 1}"})
            rows += chance.choice(
                [[], [{"key": f"{name}{step}", "name": "Again"}], [{"key": "X", "new_key": f"X{name}{step}"}]]
            )
        rows += chance.choice([[], [{"key": "C", **DELETE}], [{"key": "Y", "parent": "Nowhere"}]])
    check_polls(streaming, records, undo, "site", rows, PARENT)


def check_polls(streaming, records, undo, entity, rows, declared=""):
    (together, land_together), (apart, land_apart) = streaming(declared), streaming(declared)
    before = [records(name, together) for name in ENTITIES]
    compared = []
    for row in rows:
        codes = [code for *_, code in faults(land_apart(**{entity: [row]}))]
        # An incomplete new record is the exception: in one poll, a later row may complete it.
        if "missing_value" not in codes or row["key"] in records(entity, apart):
            compared.append(row)
    batch = land_together(**{entity: compared})
    assert batch["status"] in ("done", "warning")
    assert min(batch["counts"][entity].values()) >= 0
    after = [records(name, together) for name in ENTITIES]
    assert after == [records(name, apart) for name in ENTITIES]

    undone = undo(batch)
    assert (undone["status"], [records(name, together) for name in ENTITIES]) == ("done", before)
    assert (undo(undone)["status"], [records(name, together) for name in ENTITIES]) == ("done", after)


@pytest.mark.parametrize("rows", [[DELETE, {"name": "New"}], [{"name": "New"}, DELETE]])
def test_a_refused_delete_leaves_the_record_to_its_other_rows(upload, location, records, rows):
    upload("estate.json", STORED)
    sent = send(location, "site", [{"key": "A", **row} for row in rows])
    assert (counts(sent, "site"), faults(sent)[0][2]) == ({"updated": 1, "rejected": 1}, "still_referred_to")
    assert (records("site")["A"]["name"], records("site")["A"]["time_zone"]) == ("New", "Europe/Brussels")


def test_a_site_is_replaced_if_its_sources_leave_in_the_same_poll(streaming, records):
    location, land = streaming()
    sent = land(source=[{"key": "M2", "site": "C"}], site=[{"key": "B", **DELETE}, {"key": "B", "name": "New"}])
    assert (sent["status"], records("site", location)["B"]["city"]) == ("done", None)


def test_keys_can_be_swapped_and_later_rows_use_any_key_that_is_free(streaming, records):
    location, land = streaming()
    swap = [{"key": old, "new_key": new} for old, new in ("AT", "BA", "TB", "CD", "DE")]
    sent = land(site=swap, source=[{"key": f"at {key}", "site": key} for key in "ATCD"])
    assert sent["status"] == "done"
    assert {key: site["name"] for key, site in records("site", location).items()} == {
        "A": "Depot",
        "B": "Office",
        "E": "Shop",
    }
    assert [records("source", location)[f"at {key}"]["site"] for key in "ATCD"] == ["A", "B", "E", "E"]


def test_a_key_in_a_domain_stays_its_senders_when_rows_combine(streaming, upload, records):
    location, _ = streaming(OWNER)
    upload("customer.csv", "publisher,key\ncrm,7\n", location=location)
    load = continuous_load(location, "stream")
    add_records(load, "site", "crm", [{"key": "A", "owner": "7"}])
    add_records(load, "site", "erp", [{"key": "A", "name": "New"}])
    assert work_until(poll(Stream.objects.of(location).get().pk)).status == "done"
    upload("sites.csv", "key,owner\nB,crm:7\n", location=location)
    sites = Site.objects.of(location)
    assert sites.get(key="A").attributes["owner"] == sites.get(key="B").attributes["owner"]
    assert records("site", location)["A"]["name"] == "New"


def test_a_bad_row_of_a_site_does_not_reject_its_sources(streaming):
    _, land = streaming()
    bad = [{"key": "A", "country": "Nowhere"}, {"key": "C", "new_key": "B"}]
    sent = land(site=bad, source=[{"key": "M8", "site": "A"}, {"key": "M9", "site": "C"}])
    assert counts(sent, "source") == {"created": 2}


def test_a_new_record_may_gather_its_required_fields_from_several_rows(streaming, records):
    location, land = streaming()
    send(location, "source", [{"key": "M8", "name": "Heat"}, {"key": "M8", "site": "A"}])
    rows = [{"key": "M9", "name": "Water"}, {"key": "M9", "site": "A"}, *[{"key": "M7", "name": "Gas"}] * 3]
    assert counts(land(source=rows), "source") == {"created": 1, "repeats": 1, "rejected": 3}
    assert [records("source", location)[key]["name"] for key in ("M8", "M9")] == ["Heat", "Water"]


def test_thousands_of_bad_rows_of_one_key_take_no_round_each(upload, location):
    def statements(bad_rows):
        rows = [{"key": "New", "name": str(number)} for number in range(bad_rows)]
        with CaptureQueriesContext(connection) as captured:
            sent = send(location, "source", [*rows, {"key": f"Good {bad_rows}", "site": "A"}])
        assert counts(sent, "source") == {"created": 1, "rejected": bad_rows}
        return len(captured)

    upload("estate.json", STORED)
    assert statements(3000) < 2 * statements(10)


def test_an_endless_chain_of_renames_is_cut_off_with_a_message(upload, location, records, monkeypatch):
    monkeypatch.setattr("hub.engine.renames.MAX_ROUNDS", 3)
    upload("sites.csv", "key\n0\n")
    sent = send(location, "site", [{"key": str(number), "new_key": str(number + 1)} for number in range(5)])
    assert ([code for *_, code in faults(sent)], list(records("site"))) == (["too_many_renames"] * 2, ["3"])


def test_the_longest_chain_of_renames_leaves_room_in_a_stock_lock_table(streaming, monkeypatch):
    """PostgreSQL has 6,400 locks by default, for all its sessions."""
    _, land = streaming()
    locks = []

    def count_locks(run, effects):
        locks.append(
            execute("SELECT count(DISTINCT (relation, objid)) FROM pg_locks WHERE pid = pg_backend_pid()").fetchone()[0]
        )
        return Effects()

    monkeypatch.setattr("hub.queues.run_batch.take_moved_off_lists", count_locks)
    rows = []
    for number in range(1, 30):
        rows += [{"key": f"E{number}", "site": "A", "sources": ["M1"], "name": name} for name in "xy"]
        rows.append({"key": f"E{number}", "new_key": f"E{number + 1}"})
    assert land(event=rows)["status"] == "warning"
    assert locks[0] < 6400 / 2
