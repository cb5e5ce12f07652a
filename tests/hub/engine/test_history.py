import pytest

from hub.batches.maintenance import set_maintenance
from hub.edits import submit_edit
from hub.errors import Refused
from hub.queues.queue import work_until
from hub.upkeep.record_history import batch_changes, record_history
from tests.hub.engine.helpers import ESTATE, batch_of, changes


def test_a_records_history_follows_it_through_a_rename_to_its_delete(upload, location):
    upload("sites.csv", "key,name\nA,One\n", publisher="erp")
    upload("sites.csv", "key,new_key,name\nA,B,Two\n")
    assert record_history(location, "site", "A") == record_history(location, "site", "B")
    upload("sites.csv", "key,operation\nB,delete\n")
    history = record_history(location, "site", "B")
    assert [(c["operation"], c["publisher"], c["actor"], c["before"], c["after"]) for c in history] == [
        ("create", "erp", "test", None, {"key": "A", "name": "One"}),
        ("update", None, "test", {"key": "A", "name": "One"}, {"key": "B", "name": "Two"}),
        ("delete", None, "test", {"key": "B", "name": "Two"}, None),
    ]


def test_a_batchs_changes_stay_as_they_were_whatever_happens_later(upload, undo):
    created = upload("estate.json", ESTATE)
    shown = changes(created)
    upload("sites.csv", "key,new_key,floor\nA,HQ,9\n")
    upload("sources.csv", "key,operation\nM1,delete\n")
    assert changes(created) == shown


@pytest.mark.parametrize("preview", [False, True])
def test_changes_come_in_pages_and_can_be_filtered(upload, preview):
    upload("sites.csv", "key\nB\nZ\n")
    batch = batch_of(upload("estate.json", ESTATE, preview=preview))
    keys, after = [], None
    while (page := batch_changes(batch, after, limit=2)) and page.results:
        keys += [change["key"] for change in page.results]
        if not (after := page.next):
            break
    assert sorted(keys) == ["A", "B", "E1", "M1", "M2", "ann@example.org"]
    assert [change["key"] for change in batch_changes(batch, entity="site", operation="update").results] == ["B"]
    with pytest.raises(Refused):
        batch_changes(batch, "nonsense")


def test_an_edit_is_a_batch_even_in_maintenance(upload, location, records):
    upload("estate.json", ESTATE)
    set_maintenance(location, True)
    batch = work_until(submit_edit(location, "source", [{"key": "M1", "tags": ["x;y"], "energy_type": None}], "ada"))
    assert (batch.status, records("source")["M1"]["tags"]) == ("done", ["x;y"])
    assert record_history(location, "source", "M1")[-1]["actor"] == "ada"
