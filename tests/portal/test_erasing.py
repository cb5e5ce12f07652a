"""An erase leaves the record nowhere, leaves everyone else as they were, and is always audited."""

import os
import random

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from hub.batches.loads import open_load, submit_load
from hub.batches.report import report
from hub.db.side_connection import side_connection
from hub.db.statements import execute
from hub.errors import NotFound
from hub.models import Batch, Tombstone
from hub.queues.queue import work_until
from portal import erasing
from portal.models import AuditEntry
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.uploads.feeds.helpers import undo
from uploads.feeds import input as feed_input
from uploads.feeds.runs import deliver, feed_log
from uploads.loading.json_rows import add_records

FEEDS = """
[feeds.people]
entity = "user"
key = ["id"]
max_removed = 1

[feeds.estate]
entity = "site"
key = ["id"]
"""


def traces(location, text):
    """The tables and stored files of the location that hold this text."""
    query = "SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class ON oid = attrelid"
    query += " WHERE attname = 'location_id' AND relkind = 'r' AND relpersistence <> 't'"
    search = f"SELECT 1 FROM {{}} AS whole WHERE location_id = {location.pk} AND whole::text ILIKE %(text)s"
    tables = [table for (table,) in execute(query).fetchall()]
    assert len(tables) > 20
    found = [table for table in tables if execute(search.format(table), {"text": f"%{text}%"}).fetchone()]
    for folder in ("uploads", "feeds"):
        paths = (settings.ASSAY_HOME / default_storage.path(f"{folder}/{location.pk}")).rglob("*")
        found += [path.name for path in paths if path.is_file() and text.encode() in path.read_bytes().lower()]
    return found


def erase_all(location, entity, key):
    erasing.delete_stored_files(location, erasing.erase(location, entity, key, None, actor="dpo").files, actor="dpo")
    Tombstone.objects.of(location).update(key=None)  # As when it expires.


def audited(location):
    return [
        text.split()[0] for text in AuditEntry.objects.filter(tenant=location.tenant).values_list("text", flat=True)
    ]


@pytest.fixture
def feed(location, configure):
    configure(FEEDS)

    def run(name, text, encoding="utf-8"):
        return report(work_until(deliver(location, name, ContentFile(text.encode(encoding), "export.csv"), actor="t")))

    return run


@pytest.fixture
def cancelled(feed, monkeypatch):
    """Delivers a file whose batch is cancelled after it has stored its delta."""

    def run(*arguments):
        def cancel(_, batch):
            side_connection().execute("UPDATE hub_batch SET cancel_requested = true WHERE id = %s", [batch.pk])

        with monkeypatch.context() as patch:
            patch.setattr(feed_input, "_supersede_earlier", cancel)
            result = feed(*arguments)
        assert result["status"] == "cancelled"

    return run


def test_an_unknown_key_changes_nothing(feed, upload, location):
    feed("estate", "id,name,floors\nBRU-01,Head office 1,1\n")
    rejected = upload("sites.csv", "key,country\nBRU-02,1\n")
    with pytest.raises(NotFound):
        erase_all(location, "site", "1")
    assert feed_log(location).get().delta
    assert report(Batch.unscoped.get(pk=rejected["batch"]))["messages"] == rejected["messages"]
    assert audited(location) == []


def test_a_short_key_erases_only_its_own_record(feed, upload, location):
    feed("estate", "id,name,floors\nBRU-01,Head office,1\n")
    rejected = upload("sites.csv", "key,country\nBRU-02,1\n")
    own = upload("sites.csv", "key\n1\n")
    assert [file.load_id for file in erasing.erase(location, "site", "1", None, actor="dpo").files] == [own["load"]]
    assert feed_log(location).get().delta
    assert report(Batch.unscoped.get(pk=rejected["batch"]))["messages"] == rejected["messages"]


def test_an_erase_is_audited_though_the_search_of_files_fails(upload, location, records, monkeypatch):
    upload("sites.csv", "key\nA\n")
    monkeypatch.setattr(erasing, "files_with", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erase_all(location, "site", "A")
    assert (records("site"), audited(location)) == ({}, ["Erased"])


def test_nothing_is_erased_if_the_audit_fails(upload, location, records, monkeypatch):
    upload("sites.csv", "key\nA\n")
    monkeypatch.setattr(erasing, "audit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erase_all(location, "site", "A")
    assert list(records("site")) == ["A"]


def test_erasing_a_row_that_only_waits_is_audited(location):
    add_records(open_load(location, actor="test"), "user", "erp", [{"email": "zyx@example.org"}])
    erase_all(location, "user", "zyx@example.org")
    assert audited(location) == ["Erased"]


def test_a_name_leaves_notes_on_encodings_and_the_delta_of_a_cancelled_batch(feed, cancelled, location):
    people = "id,email,last_name\nU1,a@example.org,{}\nU2,b@example.org,Other\n"
    assert feed("people", people.format("Zyxé"), "cp1252")["status"] == "failed"
    for _ in range(2):
        feed("people", people.format("Zyxé Müller-Françoise à Liège"), "cp1252")
    feed("people", people.format("Zyxé"))
    cancelled("people", people.format("Zyxford"))
    assert {"hub_message", "source_delta.csv"} <= set(traces(location, "zyx"))
    erase_all(location, "user", "U1")
    assert (traces(location, "zyx"), sorted(audited(location))) == ([], ["Deleted", "Erased"])


def test_files_are_found_by_a_key_of_several_columns_and_when_they_cannot_be_read(configure, upload, location):
    configure('[mappings.m.site.fields]\nkey = ["town", "number"]')
    for _ in range(2):
        upload("sites.csv", "town,number,name\nGhent,1,Zyx\n", mapping="m")
    upload("sites.json", '[{"key": "Ghent|1", "name": "Zyx"}, {"key": "')
    erase_all(location, "site", "Ghent|1")
    assert traces(location, "zyx") == []


def test_its_values_go_from_under_a_key_that_is_now_someone_elses(feed, upload, location, records):
    feed("people", "id,email\nU1,zyx@example.org\n")
    upload("users.csv", "key,last_name\nU1,Zyx\n", preview=True)
    failed = open_load(location, actor="test")
    add_records(failed, "user", "erp", [{"key": "U1", "role": "zyx"}])
    work_until(submit_load(failed, actor="test", strict=True))
    upload("users.csv", "key,new_key\nU1,U2\n")
    upload("users.csv", "key,email\nU1,bob@example.org\n")
    later = upload("users.csv", "key,role\nU1,boss\n")
    erase_all(location, "user", "U2")
    assert (traces(location, "zyx"), list(records("user"))) == ([], ["U1"])
    assert report(Batch.unscoped.get(pk=later["batch"]))["messages"] == later["messages"]


@pytest.mark.parametrize("leaves", [("crm", "ANN"), ("shop", "BOB")])
def test_whoever_the_person_was_wrongly_linked_to_keeps_his_own_past(configure, location, leaves):
    configure(CUSTOMERS)
    hub = Hub(location).open("erp")
    in_ghent = hub.put("shop", "BOB", name="Bob", email="home@example.org", city="Ghent")
    in_paris = hub.put("shop", "BOB", city="Paris")
    linked = hub.put("crm", "ANN", name="Zyx", email="home@example.org", city="Zyxville")
    assert "Zyx" in str(hub.read("erp"))
    hub.decide("split", hub.id("BOB"), [leaves])
    erase_all(location, "customer", "ANN")
    past = [hub.export(as_of=result["batch"]) for result in (in_ghent, in_paris, linked)]
    assert [[(golden["name"], golden["city"]) for golden in state] for state in past] == [
        [("Bob", "Ghent")],
        [("Bob", "Paris")],
        [("Bob", "Paris")],
    ]
    assert [request["fields"]["name"] for request in hub.read("erp") if request["fields"]][:1] == ["Bob"]
    assert traces(location, "zyx") == []


def test_a_publisher_that_was_told_the_erased_name_is_still_corrected(configure, location):
    configure(CUSTOMERS)
    hub = Hub(location)
    hub.put("erp", "BOB", name="Bob", email="home@example.org")
    hub.open("erp").put("crm", "ANN", name="Zyx", email="home@example.org")
    hub.ack("erp", *hub.read("erp"))
    hub.decide("split", hub.id("BOB"), [("crm", "ANN")])
    erase_all(location, "customer", "ANN")
    assert (hub.news("erp"), traces(location, "zyx")) == ([("update", "BOB", {"name": "Bob"})], [])


SEEDS = range(int(os.environ.get("SERIES", "3")))


@pytest.mark.parametrize("seed", SEEDS)
def test_after_any_series_of_loads_a_user_is_nowhere(feed, cancelled, upload, location, records, seed):
    chance = random.Random(seed)

    def people(header):
        rows = [f"U1,zyx{chance.randrange(3)}@example.org,Zyxé{chance.randrange(3)},{chance.choice(['user', 'zyx'])}"]
        rows = rows * chance.choice([0, 1, 1, 2]) + [f"U2,bob@example.org,Bob {chance.randrange(3)},user"]
        return "\n".join([f"{header},email,last_name,role", *rows, ""])

    steps = [
        lambda: feed("people", people("id"), chance.choice(["utf-8", "cp1252"])),
        lambda: cancelled("people", people("id")),
        lambda: upload("users.csv", people("key").encode("cp1252"), encoding="cp1252", preview=chance.random() < 0.5),
        lambda: upload("users.csv", people("key"), strict=True),
        lambda: upload("users.csv", "key,operation\nU1,delete\n"),
        lambda: undo(location, upload("users.csv", people("key"))),
    ]
    upload("users.csv", "key,email\nU1,zyx@example.org\n")
    for step in chance.choices(steps, k=6):
        step()
    others = {key: record for key, record in records("user").items() if key != "U1"}
    erase_all(location, "user", "U1")
    assert (traces(location, "zyx"), records("user")) == ([], others)


@pytest.mark.parametrize("seed", SEEDS)
def test_after_any_series_of_links_and_splits_a_customer_is_nowhere(configure, location, seed):
    configure(CUSTOMERS)
    chance, hub = random.Random(seed), Hub(location)
    first = hub.put("erp", "BOB", name="Bob", email="bob@example.org", city="Ghent")
    hub.open("erp", "shop").put("crm", "ANN", name="Zyx", email="zyx@example.org")

    def part(**options):
        if hub.id("ANN") == hub.id("BOB"):
            hub.decide("split", hub.id("BOB"), [chance.choice([("crm", "ANN"), ("erp", "BOB")])], **options)

    def merge(**options):
        if hub.id("ANN") != hub.id("BOB"):
            hub.decide("merge", chance.sample([hub.id("ANN"), hub.id("BOB")], 2), **options)

    steps = [
        *[merge] * 2,
        part,
        lambda: (merge(preview=True), part(preview=True)),
        lambda: hub.send("crm", {"key": "ANN", "city": f"Zyx {chance.random()}"}, preview=chance.random() < 0.3),
        lambda: hub.put("erp", "BOB", city=f"Paris {chance.random()}"),
        lambda: hub.read(chance.choice(["erp", "shop"])),
    ]
    for step in chance.choices(steps, k=8):
        step()
    part()
    bob = hub.golden("BOB")
    erase_all(location, "customer", "ANN")
    assert (traces(location, "zyx"), hub.goldens()) == ([], [bob])
    assert [golden["city"] for golden in hub.export(as_of=first["batch"])] == ["Ghent"]
