"""Declared references between entities, and the hierarchies that they make."""

import json
import random

import psycopg
import pytest

from hub import hooks
from hub.config.document import get_configuration
from hub.errors import WrongState
from hub.golden.stewardship import steward
from hub.landing.access import sql_access
from hub.queues.queue import work_until
from hub.upkeep.erase import erase_record
from hub.upkeep.record_history import record_history
from tests.hub.engine.helpers import changes, counts, document, faults
from tests.hub.lists.finding import matching
from uploads.writers.export import export

ESTATE = """
[entities.portfolio.fields]
name = {}

[entities.site.attributes]
parent = { kind = "reference", entity = "site" }
portfolios = { kind = "reference", entity = "portfolio", many = true }
manager = { kind = "reference", entity = "user" }
owner = { kind = "reference", domain = "customer" }

[entities.drawing.fields]
site = { kind = "reference", entity = "site", required = true }
replaces = { kind = "reference", entity = "drawing", many = true }

[domains.customer]
match = "key"
fields = { name = {} }
publishers = { crm = {}, erp = {} }
default_publisher = "crm"
"""
TREE = "key,parent\nRoom,Building\nBuilding,Campus\nAnnex,Campus\nCampus,\n"


@pytest.fixture(autouse=True)
def estate(configure):
    configure(ESTATE)


@pytest.fixture
def values(records):
    return lambda name: {key: site["attributes"].get(name) for key, site in records("site").items()}


@pytest.fixture
def found(location):
    def find(entity="site", **filters):
        described = get_configuration(location).entity(entity)
        return sorted(map(str, matching(location, described, filters={name: [text] for name, text in filters.items()})))

    return find


def exported(location, entity="site", format="csv", **options):
    return b"".join(export(location, entity, format, **options))


def test_a_hierarchy_loads_in_any_order(upload, values, found, undo, records):
    report = upload("sites.csv", TREE)
    assert values("parent") == {"Room": "Building", "Building": "Campus", "Annex": "Campus", "Campus": None}
    assert [change["after"].get("parent") for change in changes(report)] == ["Campus", "Campus", None, "Building"]
    assert (found(under="Campus"), found(parent="Campus")) == (["Annex", "Building", "Room"], ["Annex", "Building"])
    assert counts(upload("sites.csv", TREE), "site") == {"unchanged": 4}
    assert counts(undo(report), "site") == {"deleted": 4}


def test_the_row_that_closes_a_circle_is_rejected_with_the_path(upload, values):
    upload("sites.csv", TREE)
    report = upload("sites.csv", "key,parent\nAnnex,Room\nCampus,Annex\nOwn,Own\n")
    assert faults(report) == [(3, "parent", "circle"), (4, "parent", "circle")]
    assert "'Campus' -> 'Annex' -> 'Room' -> 'Building' -> 'Campus'" in report["messages"][0]["message"]
    assert values("parent") == {"Room": "Building", "Building": "Campus", "Annex": "Room", "Campus": None}


def test_parent_and_child_can_change_places(upload, values):
    upload("sites.csv", "key,parent\nA,\nB,A\n")
    assert counts(upload("sites.csv", "key,parent\nA,B\nB,\n"), "site") == {"updated": 2}


def test_rows_below_a_rejected_new_record_are_rejected(upload, values):
    upload("sites.csv", "key\nOld\n")
    report = upload("sites.csv", "key,parent,latitude\nC,B,\nB,A,\nA,Nowhere,\nOld,,99\nD,Old,\n")
    assert [code for *_, code in faults(report)] == [*["rejected_reference"] * 2, "unknown_reference", "out_of_range"]
    assert "'B' is itself rejected, on its line 3" in report["messages"][0]["message"]
    assert values("parent") == {"Old": None, "D": "Old"}


def test_references_follow_a_rename_by_either_key(upload, values, location):
    first = upload("sites.csv", TREE)
    before, file = exported(location), "key,new_key,parent\nCampus,Park,\nShed,,Campus\nHut,,Park\n"
    upload("sites.csv", file)
    assert {values("parent")[key] for key in ("Annex", "Shed", "Hut")} == {"Park"}
    assert counts(upload("sites.csv", file), "site") == {"unchanged": 3}
    assert exported(location, as_of=first["batch"]) == before


def test_a_subtree_is_deleted_whole_or_stays_up_to_its_top(upload, undo, values):
    upload("sites.csv", TREE)
    before = values("parent")
    kept = upload("sites.csv", "key,operation\nCampus,delete\nBuilding,delete\nAnnex,delete\n")
    assert faults(kept) == [(2, "key", "still_referred_to"), (3, "key", "still_referred_to")]
    gone = upload("sites.csv", "key,operation\nCampus,delete\nBuilding,delete\nRoom,delete\n")
    assert values("parent") == {}
    assert undo(gone)["status"] == undo(kept)["status"] == "done"
    assert values("parent") == before


def test_an_undo_closes_no_circle_and_leaves_no_lost_parent(upload, undo, values):
    upload("sites.csv", TREE)
    moved = upload("sites.csv", "key,parent\nBuilding,\nRoom,\n")
    upload("sites.csv", "key,parent\nCampus,Building\n")
    assert "circle" in undo(moved)["messages"][0]["message"]
    assert values("parent") == {"Room": "Building", "Building": None, "Annex": "Campus", "Campus": "Building"}
    moved = upload("sites.csv", "key,parent\nAnnex,Room\n")
    upload("sites.csv", "key,operation\nCampus,delete\n")
    assert faults(undo(moved), "warning") == [(None, "parent", "undo_conflict")]
    assert values("parent")["Annex"] is None


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
def test_lists_of_references(upload, undo, values, found, location, format):
    portfolios = [{"key": "P;1"}, {"key": "Q"}]
    upload("all.json", document(sites=[{"key": "A", "portfolios": ["Q", "P;1"]}], portfolios=portfolios))
    assert counts(upload(f"sites.{format}", exported(location, format=format)), "site") == {"unchanged": 1}
    assert found(portfolios="Q") == ["A"]
    deleted = upload("portfolios.csv", "key,operation\nQ,delete\n")
    assert values("portfolios") == {"A": ["P;1"]}
    assert record_history(location, "site", "A")[-1]["before"] == {"portfolios": ["P;1", "Q"]}
    undo(deleted)
    assert values("portfolios") == {"A": ["P;1", "Q"]}
    with pytest.raises(WrongState, match="refers to this portfolio"):
        erase_record(location, "portfolio", "Q")


def test_entities_that_refer_to_each_other_load_together(upload, undo, values, records):
    both = document(sites=[{"key": "A", "manager": "an@x.org"}], users=[{"email": "an@x.org", "sites": ["A"]}])
    report = upload("all.json", both)
    assert (values("manager"), records("user")["an@x.org"]["sites"]) == ({"A": "an@x.org"}, ["A"])
    assert faults(upload("users.csv", "key,operation\nan@x.org,delete\n")) == [(2, "key", "still_referred_to")]
    undone = undo(report)
    assert (undone["status"], records("site"), records("user")) == ("done", {}, {})
    assert (undo(undone)["status"], values("manager")) == ("done", {"A": "an@x.org"})


def test_a_target_that_is_rejected_later_in_the_batch_is_left_out_with_a_warning(upload, values):
    both = document(sites=[{"key": "A", "manager": "an@x.org"}], users=[{"email": "an@x.org", "sites": ["B"]}])
    assert faults(upload("all.json", both), "warning") == [(None, "manager", "rejected_reference")]
    assert values("manager") == {"A": None}


def test_a_required_reference_keeps_its_target_and_blocks_a_restore(upload, undo, records):
    drawings = [{"key": "2", "site": "A", "replaces": ["1"]}, {"key": "1", "site": "A"}]
    upload("all.json", document(drawings=drawings, sites=[{"key": "A"}]))
    assert faults(upload("sites.csv", "key,operation\nA,delete\n")) == [(2, "key", "still_referred_to")]
    deleted = upload("drawings.csv", "key,operation\n1,delete\n2,delete\n")
    restored = undo(deleted)
    assert records("drawing")["2"] == {"key": "2", "site": "A", "replaces": ["1"], "attributes": {}}
    deleted = undo(restored)
    upload("sites.csv", "key,operation\nA,delete\n")
    assert "its site has been deleted" in undo(deleted)["messages"][0]["message"]
    assert records("drawing") == {}


def test_a_reference_to_a_domain_follows_merges_and_splits(upload, approve, values, found, location):
    customers = [{"publisher": publisher, "key": "7", "name": "Acme"} for publisher in ("crm", "erp")]
    sites = [{"key": "A", "owner": "7"}, {"key": "B", "owner": "erp:7"}]
    loaded = approve(upload("all.json", document(sites=sites, customers=customers), preview=True))
    owners = values("owner")
    ids = [int(owner.removeprefix("hub:")) for owner in owners.values()]
    assert len(set(ids)) == 2
    work_until(steward.merge(location, "customer", ids, actor="test"))
    assert found(owner=values("owner")["A"]) == ["A", "B"]
    assert counts(upload("sites.csv", exported(location)), "site") == {"unchanged": 2}
    past = map(json.loads, exported(location, format="jsonl", as_of=loaded["batch"]).splitlines())
    assert {site["key"]: site["attributes"]["owner"] for site in past} == owners
    work_until(steward.split(location, "customer", min(ids), [("erp", "7")], actor="test"))
    assert (found(owner="7"), found(owner="erp:7")) == (["A"], ["B"])
    with psycopg.connect(sql_access(location)) as client:
        assert dict(client.execute("SELECT key, owner FROM sites").fetchall()) == values("owner")


def test_stored_text_becomes_a_reference_and_text_again(upload, configure, records, location):
    upload("sites.csv", "key\nS\n")
    upload("sources.csv", "key,site,Main\nA,S,B\nB,S,A\nC,S,Z\nD,S,B\n")
    declared = configure('[entities.source.attributes]\nmain = { kind = "reference", entity = "source" }')
    upload("sources.csv", "key,new_key\nB,E\n")
    expected = {"A": {"main": "E"}, "C": {"main (unconverted)": "Z"}, "D": {"main": "E"}}
    expected["E"] = {"main (unconverted)": "A"}
    assert {key: source["attributes"] for key, source in records("source").items()} == expected
    configure("[entities.source.attributes]")
    assert {key: source["attributes"] for key, source in records("source").items()} == expected
    assert b'"main": "B"' in exported(location, "source", "jsonl", as_of=declared.batches[0].pk)


def test_hooks_see_keys_and_a_vetoed_parent_takes_its_children_along(upload, values, monkeypatch):
    seen = {}

    def veto(call):
        for row in call.rows:
            seen[row.key] = row.new["attributes"].get("parent")
            if row.key == "Building":
                row.reject("No.")

    monkeypatch.setattr(hooks, "_registered", {("site", "create", "before"): [veto]})
    upload("sites.csv", TREE)
    assert seen == {"Room": "Building", "Building": "Campus", "Annex": "Campus", "Campus": None}
    assert values("parent") == {"Annex": "Campus", "Campus": None}


def test_a_large_load_stores_the_same_as_a_small_one(upload, values, monkeypatch):
    monkeypatch.setattr("hub.engine.fast_path.shortcuts.CREATE_FROM_CELLS", 1)
    monkeypatch.setattr("hub.engine.fast_path.shortcuts.SKIP_FROM_CELLS", 1)
    upload("portfolios.csv", "key\nP\nQ\n")
    file = "key,floor,portfolios\nA,1,Q;P\nB,,\nC,2,R\n"
    assert counts(upload("sites.csv", file), "site") == {"created": 2, "rejected": 1}
    assert values("portfolios") == {"A": ["P", "Q"], "B": None}
    assert counts(upload("sites.csv", "key,portfolios\nA,P;Q\n"), "site") == {"unchanged": 1}


def ancestors(parents, key):
    seen = []
    while (key := parents.get(key)) and key not in seen:
        seen.append(key)
    return seen


@pytest.mark.parametrize("seed", range(3))
def test_random_files_never_leave_a_circle_or_a_lost_parent(upload, undo, values, found, seed):
    chance, keys, past = random.Random(seed), [f"K{number}" for number in range(12)], []
    for _ in range(6):
        before = values("parent")
        sent = {key: chance.choice([*keys, None, None, None, None]) for key in chance.sample(keys, 8)}
        report = upload("sites.csv", "key,parent\n" + "".join(f"{key},{top or ''}\n" for key, top in sent.items()))
        rejected = {list(sent)[line - 2] for line, *_ in faults(report)}
        after = values("parent")
        assert after == before | {key: top for key, top in sent.items() if key not in rejected}
        assert all(key not in ancestors(after, key) and after[key] in {None, *after} for key in after)
        wanted = before | sent
        if all(key not in ancestors(wanted, key) and wanted[key] in {None, *wanted} for key in wanted):
            assert not rejected
        for top in list(after)[:1]:
            assert found(under=top) == sorted(key for key in after if top in ancestors(after, key))
        past.append((report, before))
    for report, before in reversed(past):
        assert (undo(report)["status"], values("parent")) == ("done", before)
