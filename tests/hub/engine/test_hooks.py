import json
import threading

import pytest
from django.db import transaction

from hub.db.side_connection import connect
from hub.db.statements import execute
from hub.hooks import hook
from hub.models import Site
from tests.hub.engine.helpers import ESTATE, changes, counts, document, faults, send
from tests.paths import ROOT
from tests.processes import eventually


@pytest.fixture(autouse=True)
def no_hooks(monkeypatch):
    monkeypatch.setattr("hub.hooks._registered", {})


def test_hooks_run_in_processing_order_with_old_and_new_values(upload, location):
    upload("estate.json", ESTATE)
    calls = []

    def note(call):
        stored = Site.objects.of(call.location).filter(key="C").exists()
        values = [(row.key, row.old.get("site"), row.new.get("site")) for row in call.rows]
        calls.append((call.moment, call.operation, call.entity, stored, values))

    for entity, operation in [("site", "create"), ("source", "update"), ("source", "move"), ("event", "delete")]:
        hook(entity, operation, "before")(hook(entity, operation, "after")(note))
    sources = [{"key": "M1", "site": "C"}, {"key": "M2", "unit": "kWh"}]
    upload("x.json", document(sites=[{"key": "C"}], sources=sources, events=[{"key": "E1", "operation": "delete"}]))
    assert calls == [
        ("before", "create", "site", False, [("C", None, None)]),
        ("after", "create", "site", True, [("C", None, None)]),
        ("before", "update", "source", True, [("M2", "A", "A")]),
        ("before", "move", "source", True, [("M1", "A", "C")]),
        ("after", "update", "source", True, [("M2", "A", "A")]),
        ("after", "move", "source", True, [("M1", "A", "C")]),
        ("before", "delete", "event", True, [("E1", "A", None)]),
        ("after", "delete", "event", True, [("E1", "A", None)]),
    ]


def test_what_a_hook_changes_is_checked_again(upload, records):
    upload("sites.csv", "key\nA\n")

    @hook("source", "create", "before")
    def edit(call):
        edits = {"M1": {"energy_type": "GAS", "tags": ["t"], "attributes": {"by": 7}}, "M2": {"site": "Z"}}
        for row in call.rows:
            row.new |= edits.get(row.key, {"energy_type": "plasma"} if row.key == "M3" else {})
            if row.key == "M4":
                row.reject("Not this one.", "site")

    report = upload("sources.csv", "key,site\nM1,A\nM2,A\nM3,A\nM4,A\n")
    assert sorted(faults(report)) == [
        (3, "site", "unknown_reference"),
        (4, "energy_type", "unknown_code"),
        (5, "site", "rejected_by_hook"),
    ]
    assert counts(report, "source") == {"created": 1, "rejected": 3}
    source = records("source")["M1"]
    assert (source["energy_type"], source["tags"], source["attributes"]) == ("gas", ["t"], {"by": "7"})


@pytest.mark.parametrize("fail", [lambda: 1 / 0, lambda: execute("SELECT 1 / 0")])
def test_an_exception_fails_the_batch_and_keeps_its_report(upload, records, fail):
    hook("site", "create", "after")(lambda call: fail())
    report = upload("sites.csv", "key,country\nA,BE\nB,Belgum\n")
    assert (report["status"], records("site")) == ("failed", {})
    assert [code for *_, code in faults(report)] == ["hook_failed", "unknown_code"]


def test_a_preview_runs_hooks_and_drops_what_waits_for_the_commit(upload):
    previews, committed = [], []

    @hook("site", "create", "before")
    def name(call):
        previews.append(call.preview)
        call.rows[0].new["name"] = "Named"
        transaction.on_commit(lambda: committed.append(call.preview))

    assert changes(upload("sites.csv", "key\nA\n", preview=True))[0]["after"] == {"key": "A", "name": "Named"}
    upload("sites.csv", "key\nA\n")
    assert (previews, committed) == ([True, False], [False])


def test_a_hook_can_veto_an_undo(upload, undo, records):
    created = upload("sites.csv", "key\nA\n")
    hook("site", "delete", "before")(lambda call: call.rows[0].reject("Billing needs it."))
    assert (undo(created)["status"], list(records("site"))) == ("warning", ["A"])


def test_the_example_works_through_the_setting(assay, location, records, tmp_path):
    sources = [{"key": "M1", "site": "A", "energy_type": "gas"}, {"key": "M2", "site": "A", "ean": "54"}]
    (tmp_path / "x.json").write_text(document(sites=[{"key": "A"}], sources=sources))
    env = {"ASSAY_HOOKS": "hooks", "PYTHONPATH": str(ROOT / "examples")}
    done = assay("upload", tmp_path / "x.json", "--location", location, "--json", env=env)
    assert (done.returncode, faults(json.loads(done.stdout))) == (3, [(2, "ean", "rejected_by_hook")])
    assert records("source")["M1"]["unit"] == "m3"


def test_a_batch_ends_although_a_migration_waits_for_its_table(upload):
    def migrate():
        with connect() as other, other.transaction():
            other.execute("LOCK TABLE hub_batch")

    migration = threading.Thread(target=migrate)

    @hook("site", "create", "after")
    def meanwhile(call):
        migration.start()
        eventually(lambda: execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())

    assert upload("sites.csv", "key\nA\n")["status"] == "done"
    migration.join()


def test_a_hook_that_rejects_one_of_many_landed_rows_of_a_key_spares_the_others(location, records):
    @hook("site", "create", "before")
    @hook("site", "update", "before")
    def no_shops(call):
        for row in call.rows:
            if row.new["type"] == "Shop":
                row.reject("No shops.")

    rows = [{"key": "A", "name": str(number)} for number in range(200)]
    rows[120] = {"key": "A", "type": "Shop"}
    assert counts(send(location, "site", rows), "site") == {"created": 1, "repeats": 198, "rejected": 1}
    assert (records("site")["A"]["name"], records("site")["A"]["type"]) == ("199", None)


def test_a_hook_sees_the_delete_of_a_record_that_is_sent_again(upload, location, records):
    upload("sites.csv", "key,city\nA,Ghent\n")
    hook("site", "delete", "before")(lambda call: call.rows[0].reject("It stays."))
    send(location, "site", [{"key": "A", "operation": "delete"}, {"key": "A", "name": "Depot"}])
    assert (records("site")["A"]["name"], records("site")["A"]["city"]) == ("Depot", "Ghent")
