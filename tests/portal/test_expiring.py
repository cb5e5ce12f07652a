"""Retention removes what is due and nothing else, and what has expired says so."""

# ruff: noqa: F811

import json
import random
from datetime import timedelta

import psycopg
import pytest
from django.core.files.base import ContentFile
from django.db.models import F

from hub.golden.stewardship import steward
from hub.golden.stewardship.explain import golden_history
from hub.landing.access import sql_access
from hub.models import Batch, Load
from hub.upkeep import expiry
from portal import expiring
from portal.expiring import expire
from tests.hub.golden.hub import CUSTOMERS, Hub, ended
from tests.portal.admin.conftest import pages_of  # noqa: F401
from tests.portal.api.conftest import api  # noqa: F401
from tests.portal.api.helpers import refusal
from tests.portal.test_erasing import traces
from uploads.loading.upload import receive_upload
from uploads.writers.export import export

EXPIRED = (409, "expired")
FEED = '[feeds.estate]\nentity = "site"\nkey = ["key"]\nmax_removed = 1\n'


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(expiry, "CHUNK_ROWS", 2)


def age(location, days=100):
    Batch.objects.of(location).update(finished_at=F("finished_at") - timedelta(days))
    Load.objects.of(location).update(created_at=F("created_at") - timedelta(days))


def due(location, **options):
    return {name: count for name, count in expire(location, actor="test", **options).items() if count}


def test_by_default_only_what_was_left_unapplied_goes(api, location, configure):
    applied = api.upload("sites.csv", "key,name,country\nA,Kept,BE\nB,Kept,Belgum\n")["batch"]
    previewed = api.upload("sites.csv", "key,name\nA,Qwv\nC,Qwv\n", preview="true")["batch"]
    api.publish("site", {"key": "D", "name": "Qwv"}, {"key": "E", "country": "Qwv"}, strict=True)
    receive_upload(location, ContentFile(b"key\nQwv\n", "dropped.csv"), actor="test")
    configure("[jobs.default]\napproval = true")
    held = api.upload("sites.csv", "key\nF\n")["batch"]
    assert due(location) == {}
    age(location, 5000)
    assert due(location, preview=True) == {"previews": 3} and traces(location, "qwv")
    assert (due(location), due(location)) == ({"previews": 3}, {})
    assert traces(location, "qwv") == []
    assert refusal(api.post(f"batches/{previewed}/approve", json={})) == EXPIRED
    assert refusal(api.get(f"batches/{previewed}/changes")) == refusal(api.get(f"batches/{previewed}/file")) == EXPIRED
    assert api.read(f"batches/{applied}")["messages"] and "Kept" in api.get(f"batches/{applied}/file").text
    assert api.results(f"batches/{held}/changes")


def test_what_has_expired_says_so(api, location, configure, pages_of, assay):
    first = api.upload("sites.csv", "key,name,country\nA,Qwv,BE\nB,Qwv,BE\nC,Qwv,Belgum\n")["batch"]
    last = api.upload("sites.csv", "key,name,operation\nA,Old,\nB,,delete\n")["batch"]
    age(location)
    recent = api.publish("site", {"key": "A", "name": "New"})["batch"]
    configure("[retention]\nfiles = 30\nhistory = 30")
    shown = json.loads(assay("expire", "--preview", "--json", "--location", location).stdout)["expired"]
    assert (shown["files"], shown["messages"], shown["history"]) == (2, 1, 2)
    pages = pages_of("admin")
    assert "Expire now" in pages.open("settings/retention/").words
    assert "Expire now" not in pages.open("settings/retention/", {}).words
    assert traces(location, "qwv") == []

    assert api.read(f"batches/{first}")["expired"] == ["files", "messages", "history"]
    for path in ("file", "messages", "changes", "changes.jsonl", "errors.xlsx"):
        assert refusal(api.get(f"batches/{first}/{path}")) == EXPIRED
    for path in (f"exports/site?as_of={first}", f"records/site?changed_since={first}"):
        assert refusal(api.get(path)) == EXPIRED
    assert refusal(api.post(f"batches/{last}/undo", json={})) == EXPIRED
    history = api.read("history/site", key="A")
    assert ([change["batch"] for change in history["results"]], history["expired_up_to"]) == ([recent], last)
    assert "have expired" in pages.open(f"batches/{first}/").words
    assert f"up to batch {last} has expired" in pages.open("records/site/record/?key=A").words
    assert "Expired" in assay("report", first, "--location", location).stdout

    assert "Old" in api.get(f"exports/site?as_of={last}").text and api.keys("site", changed_since=last) == ["A"]
    api.finish(api.post(f"batches/{recent}/undo", json={}))
    assert api.results("records/site")[0]["name"] == "Old"


def test_an_undo_that_waited_is_refused_in_its_turn(api, location, configure):
    api.publish("site", {"key": "A", "name": "1"})
    batch = api.publish("site", {"key": "A", "name": "2"})["batch"]
    configure("[retention]\nhistory = 0")
    undo = api.post(f"batches/{batch}/undo", json={})
    due(location)
    assert api.finish(undo)["messages"][0]["code"] == "expired"
    assert api.results("records/site")[0]["name"] == "2"


def test_a_run_that_breaks_off_is_finished_by_the_regular_one(api, location, configure, monkeypatch):
    api.publish("site", *({"key": key, "name": "Qwv"} for key in "ABCDE"))
    batch = api.publish("site", *({"key": key, "name": "New"} for key in "ABCDE"))["batch"]
    Batch.unscoped.filter(pk=batch).update(expired=["history"])
    monkeypatch.setattr(expiring.Location.objects, "select_related", lambda *_: [location])
    expiring.expire_everywhere()
    assert traces(location, "qwv") == []


def test_golden_records_forget_their_past_and_keep_working(location, configure):
    configure(CUSTOMERS + "[retention]\nhistory = 30")
    hub = Hub(location).open("erp")
    hub.put("crm", "1", name="Qwv", email="a@example.org")
    hub.put("crm", "2", name="Qwv too", email="qwv@example.org")
    hub.put("crm", "1", name="Acme")
    hub.delete("crm", "2")
    age(location)
    recent = ended(steward.override(*hub.at, hub.id("1"), {"city": "Mons"}, actor="test"))
    due(location)
    assert traces(location, "qwv") == []
    assert [(each["batch"], each["operation"]) for each in golden_history(*hub.at, hub.id("1"))] == [
        (recent["batch"], "update")
    ]
    hub.undo(recent)
    assert (hub.golden("1")["name"], hub.golden("1")["city"]) == ("Acme", None)


def test_an_export_older_than_the_history_is_not_taken_for_edits(api, location, configure):
    configure(CUSTOMERS + "[retention]\nhistory = 0")
    hub = Hub(location).open("erp")
    hub.put("crm", "1", name="Old name", email="a@example.org")
    stale = api.get("exports/customer").text
    hub.put("crm", "1", name="New name")
    due(location)
    held = api.upload("customers.csv", stale)
    assert (held["status"], held["messages"][0]["code"]) == ("held", "export_may_be_stale")
    assert hub.golden("1")["name"] == "New name"
    assert api.read(f"golden/customer/{hub.id('1')}/history")["expired_up_to"]

    hub.put("crm", "2", name="Later", email="b@example.org")
    fresh = api.get("exports/customer").text
    assert api.upload("customers.csv", fresh.replace("New name", "Edited"))["status"] == "done"
    assert hub.golden("1")["name"] == "Edited"


def test_the_dry_run_counts_what_goes_and_sql_shows_none_of_it(api, location, configure):
    api.publish("site", {"key": "A", "name": "1"})
    api.publish("site", {"key": "A", "name": "2"})
    api.publish("site", {"key": "B", "country": "Belgum"}, preview=True)
    age(location)
    api.publish("site", {"key": "A", "name": "3"})
    configure("[retention]\nhistory = 30")
    assert due(location, preview=True) == due(location)
    with psycopg.connect(sql_access(location, "bi", read_only=True)) as analyst:
        assert analyst.execute("SELECT before, after FROM history").fetchall() == [("2", "3")]


def test_a_feed_still_knows_which_values_are_not_its_own(api, location, configure, records):
    configure(FEED + "[retention]\nhistory = 0\nfiles = 0")
    first = api.upload("sites.csv", "key,name,city\nA,1,Mons\nB,1,Mons\n", "feeds/estate")["batch"]
    last = api.upload("sites.csv", "key,name,city\nA,2,Mons\nB,2,Mons\n", "feeds/estate")["batch"]
    api.publish("site", {"key": "A", "city": "Ghent"})
    assert due(location)["feed_files"] == 1
    assert refusal(api.get(f"batches/{first}/delta")) == EXPIRED and api.get(f"batches/{last}/file").status_code == 200
    api.upload("sites.csv", "key,name\nA,2\nB,2\n", "feeds/estate")
    assert [site["city"] for site in records("site").values()] == ["Ghent", None]


@pytest.mark.parametrize("mastered", ["", "[domains.site]\n"], ids=["plain", "mastered"])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_kept_is_as_it_was(api, location, configure, seed, mastered):
    """Every later state reads as before, and undoing the later batches leads back through them."""
    configure(mastered + "[retention]\nhistory = 30")
    chance, batches = random.Random(seed), []

    def state(batch=None):
        return b"".join(export(location, "site", "jsonl", as_of=batch))

    for step in range(10):
        changes = [{"name": str(step)}, {"floor": str(step)}, {"operation": "delete"}, {"new_key": f"N{step}"}]
        keys = chance.sample([*"ABC", *(key for key in api.keys("site") if len(key) > 1)], 3)
        rows = [{"key": key, **change} for key, change in zip(keys, chance.sample(changes, 3), strict=True)]
        batches.append(api.publish("site", *rows)["batch"])
        if step == 3:
            batches.append(api.finish(api.post(f"batches/{batches[-1]}/undo", json={}))["batch"])
        if step == 6:
            age(location)
            kept = len(batches) - 1
    states = [state(batch) for batch in batches[kept:]]
    due(location)
    assert [state(batch) for batch in batches[kept:]] == states
    for batch in reversed(batches[kept + 1 :]):
        api.finish(api.post(f"batches/{batch}/undo", json={}))
    assert state() == states[0]
