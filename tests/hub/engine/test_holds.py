"""When a batch waits for a steward, and what a batch that fails says of its rows."""

import pytest

from hub.edits import submit_edit
from hub.queues.queue import work_until
from tests.hub.engine.helpers import batch_of, counts, document, send

NIGHTLY = '[jobs.nightly]\nentities = ["site"]\napproval = true'


def codes(report):
    return [message["code"] for message in report["messages"] if message["level"] == "warning"]


def sites(numbers, column="name", value="Shop"):
    return f"key,{column}\n" + "".join(f"S{number},{value}\n" for number in numbers)


def test_approval_for_an_entity_holds_by_every_way_in(configure, upload, approve, records, location):
    configure(NIGHTLY)
    by_file = upload("sites.csv", sites([1]))
    assert (by_file["status"], codes(by_file)) == ("held", ["approval_required"])
    assert send(location, "site", [{"key": "S2"}])["status"] == "held"
    assert work_until(submit_edit(location, "site", [{"key": "S3"}], "test")).status == "held"
    assert approve(by_file)["status"] == "done"
    assert list(records("site")) == ["S1"]


def test_approval_holds_an_undo_and_a_side_effect_but_no_other_entity(configure, upload, undo):
    upload("estate.json", document(sites=[{"key": "S1"}], users=[{"email": "a@example.org", "sites": ["S1"]}]))
    second_user = upload("users.csv", "email\nb@example.org\n")
    configure('[jobs.people]\nentities = ["user"]\napproval = true')
    assert upload("sites.csv", sites([2]))["status"] == "done"
    assert upload("sites.csv", sites([1], "operation", "delete"))["status"] == "held"
    assert undo(second_user)["status"] == "held"


@pytest.mark.parametrize(("stored", "deleted", "status"), [(41, 40, "held"), (41, 10, "done"), (200, 20, "done")])
def test_deleting_a_large_share_of_the_stored_records_is_held(upload, stored, deleted, status):
    upload("sites.csv", sites(range(stored)))
    new_rows = "".join(f"N{number},\n" for number in range(1000))
    report = upload("sites.csv", sites(range(deleted), "operation", "delete") + new_rows)
    assert (report["status"], codes(report)) == (status, ["too_many_removed"] * (status == "held"))


def test_a_publisher_that_deletes_all_its_own_is_held_in_a_large_domain(configure, upload):
    configure('[domains.firm]\nmatch = "key"\nfields = { name = {} }\npublishers = { crm = {}, erp = {} }')
    upload("firm.csv", sites(range(100, 300)), publisher="erp")
    upload("firm.csv", sites(range(12)), publisher="crm")
    assert upload("firm.csv", sites(range(12), "operation", "delete"), publisher="crm")["status"] == "held"


@pytest.mark.parametrize("country", ["BE", "Nowhere"])
def test_new_or_rejected_rows_do_not_hide_a_cleared_field(upload, country):
    upload("sites.csv", sites(range(20)))
    rows = [*(f"S{number},,BE\n" for number in range(20)), *(f"N{number},Shop,{country}\n" for number in range(500))]
    report = upload("sites.csv", "key,name,country\n" + "".join(rows))
    assert report["status"] == "held"
    assert any("20 of 20 sites" in message for message in batch_of(report).messages.values_list("message", flat=True))


def test_a_failed_batch_calls_only_stored_rows_unchanged(upload):
    upload("sites.csv", "key,country\nA,BE\nB,BE\n")
    report = upload("sites.csv", "key,country\nA,BE\nB,FR\nC,BE\nD,Nowhere\n", strict=True)
    assert (report["status"], counts(report, "site")) == ("failed", {"unchanged": 1, "not_applied": 2, "rejected": 1})


def test_a_batch_that_fails_half_way_calls_no_row_unchanged(upload):
    report = upload("estate.json", document(sites=[{"key": "A"}], sources=[{"name": "No key column"}]))
    assert (report["status"], counts(report, "site")) == ("failed", {"not_applied": 1})
