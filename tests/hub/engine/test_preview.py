import pytest

from hub.errors import WrongState
from tests.hub.engine.helpers import ESTATE, batch_of, changes, counts, faults


def sites(count, city):
    return "key,city\n" + "".join(f"S{n},{city(n)}\n" for n in range(count))


def test_a_preview_shows_what_the_real_run_does_and_applies_nothing(upload, records, approve):
    preview = upload("estate.json", ESTATE, preview=True)
    assert (preview["status"], records("site")) == ("previewed", {})
    real = approve(preview)
    assert real["status"] == "done"
    assert (real["counts"], real["messages"], changes(real)) == (
        preview["counts"],
        preview["messages"],
        changes(preview),
    )
    assert changes(preview)[0]["after"] == {
        "key": "E1",
        "site": "A",
        "sources": ["M1"],
        "start": "2026-07-01T06:00:00+00:00",
        "end": "2026-07-01T07:00:00+00:00",
    }


def test_a_preview_has_old_and_new_values_and_the_rejected_rows(upload):
    upload("estate.json", ESTATE)
    preview = upload("sources.csv", "key,site,energy_type\nM1,B,\nM2,Z,\n", preview=True)
    assert faults(preview) == [(3, "site", "unknown_reference")]
    of_event, change = changes(preview)
    assert (of_event["key"], of_event["before"]) == ("E1", {"sources": ["M1"]})
    assert (change["before"], change["after"]) == (
        {"site": "A", "energy_type": "gas"},
        {"site": "B", "energy_type": None},
    )
    assert preview["field_changes"]["source"]["energy_type"] == {"changed": 1, "cleared": 1}


def test_approving_twice_applies_once(upload, approve):
    preview = upload("sites.csv", "key\nA\n", preview=True)
    assert approve(preview)["batch"] == approve(preview)["batch"]
    with pytest.raises(WrongState):
        approve(approve(preview))


def test_only_a_batch_that_touches_the_same_values_makes_a_preview_stale(upload, records, approve):
    upload("sites.csv", "key,name\nA,One\nB,Two\n")
    unharmed = upload("sites.csv", "key,name\nA,Uno\nC,Tres\n", preview=True)
    stale = upload("sites.csv", "key,name\nB,Dos\n", preview=True)
    upload("sites.csv", "key,name,city\nA,One,Gent\nB,Deux,\nD,Four,\n")
    assert approve(unharmed)["status"] == "done"
    fresh = approve(stale)
    assert (fresh["status"], faults(fresh)) == ("previewed", [(None, None, "stale_preview")])
    assert (changes(fresh)[0]["before"], records("site")["B"]["name"]) == ({"name": "Deux"}, "Deux")
    assert approve(fresh)["status"] == "done"
    assert records("site")["B"]["name"] == "Dos"


@pytest.mark.parametrize(("rows", "cleared", "status"), [(20, 10, "done"), (20, 11, "held"), (110, 11, "done")])
def test_a_file_that_would_wipe_a_field_is_held(upload, rows, cleared, status):
    upload("sites.csv", sites(rows, lambda n: "Gent"))
    assert upload("sites.csv", sites(rows, lambda n: "" if n < cleared else "Gent"))["status"] == status


def test_a_held_batch_waits_for_approval_without_blocking_its_queue(upload, records, approve):
    upload("sites.csv", sites(20, lambda n: "Gent"))
    held = upload("sites.csv", sites(20, lambda n: ""))
    assert (len(changes(held)), faults(held, "warning")) == (20, [(None, None, "too_many_cleared")])
    assert upload("sites.csv", "key\nNew\n")["status"] == "done"
    assert records("site")["S1"]["city"] == "Gent"
    assert counts(approve(held), "site") == {"updated": 20}


def test_a_job_can_demand_approval_even_after_a_preview_was_made(upload, configure, approve):
    unaware = upload("sites.csv", "key\nA\n", preview=True)
    configure("[jobs.default]\napproval = true")
    assert batch_of(upload("sites.csv", "key\nB\n", preview=True)).needs_steward
    held = approve(unaware)
    assert held["status"] == "held"
    assert approve(held)["status"] == "done"
