"""A steward's table of golden records: an edited export, or rows with a `golden_id`."""

import csv
import io

import pytest
from django.core.files.base import ContentFile

from hub.batches.approval import approve_batch
from hub.batches.loads import get_batch
from hub.models import GoldenRecord
from tests.hub.golden.hub import CUSTOMERS, Hub, codes, ended
from uploads.loading.upload import submit_upload
from uploads.writers.export import export


def exported(hub):
    return list(csv.DictReader(io.StringIO(b"".join(export(*hub.at)).decode())))


def upload(hub, content, name="edited.csv", by_steward=True, **options):
    if isinstance(content, list):
        text = io.StringIO()
        writer = csv.DictWriter(text, dict.fromkeys(name for row in content for name in row))
        writer.writeheader()
        writer.writerows(content)
        content = text.getvalue().encode()
    file = ContentFile(content, name)
    return ended(submit_upload(hub.location, file, actor="test", entity=hub.domain, by_steward=by_steward, **options))


def overrides(hub, key):
    return GoldenRecord.unscoped.get(pk=hub.id(key)).overrides


def counted(result):
    (counts,) = result["counts"].values()
    return {name: count for name, count in counts.items() if count and name != "rows"}


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
def test_an_export_uploaded_as_it_is_changes_nothing(pair, format):
    pair.put("erp", "E2", name="=Birch", phone="025550100", founded="1990-03-04")
    result = upload(pair, b"".join(export(*pair.at, format)), f"edited.{format}")
    assert (result["messages"], counted(result), overrides(pair, "E2")) == ([], {"unchanged": 2}, None)


def test_only_the_changed_cells_become_overrides(pair):
    (row,), before = exported(pair), pair.export()
    result = upload(pair, [row | {"city": "", "phone": "02 555 01 00", "email": "INFO@acme.example"}])
    assert overrides(pair, "E1") == {"city": None, "phone": "+3225550100"}
    assert (result["status"], counted(result), result["golden"]["customer"]["updated"]) == ("done", {"updated": 1}, 1)
    assert pair.news("crm") == [("update", "C1", {"phone": "+3225550100", "city": None})]
    pair.undo(result)
    assert (pair.export(), overrides(pair, "E1")) == (before, None)


def test_a_stale_export_pins_nothing_that_has_moved_on(pair):
    (row,) = exported(pair)
    pair.put("crm", "C1", city="Bruges", phone="025550100")
    result = upload(pair, [row | {"name": "Alder"}])
    assert (result["status"], codes(result), overrides(pair, "E1")) == ("done", ["stale_cells"], {"name": "Alder"})
    assert codes(upload(pair, [row | {"city": "Lille"}])) == ["newer_value_replaced", "stale_cells"]
    assert pair.golden("E1")["city"] == "Lille"


def test_a_fresh_export_can_set_a_value_back(pair):
    pair.put("crm", "C1", city="Wrong", phone="025550100")
    (row,) = exported(pair)
    assert upload(pair, [row | {"city": "Ghent", "phone": ""}])["messages"] == []
    assert overrides(pair, "E1") == {"city": "Ghent", "phone": None}


@pytest.mark.parametrize("is_known", [True, False])
def test_a_value_that_may_be_stale_or_set_back_is_not_pinned(pair, is_known):
    row = exported(pair)[0] if is_known else {"golden_id": pair.id("E1"), "city": "Ghent", "links": "erp:E1"}
    pair.put("crm", "C1", city="Bruges")
    if is_known:
        exported(pair)
    (message,) = upload(pair, [row])["messages"]
    assert (message["code"], message["line"], message["column"], overrides(pair, "E1")) == (
        "earlier_value",
        2,
        "city",
        None,
    )


def test_a_stale_export_survives_merges_and_ends(pair):
    pair.send("erp", {"key": "E2", "name": "Birch"}, {"key": "E3", "name": "Cedar"}, {"key": "E4", "name": "Dune"})
    first, second, third, fourth = exported(pair)
    pair.decide("merge", [pair.id("E1"), pair.id("E2")])
    pair.send("erp", *({"key": key, "operation": "delete"} for key in ("E3", "E4")))
    result = upload(pair, [first, second | {"founded": "1990-01-01"}, third, fourth | {"city": "Mons"}])
    assert (overrides(pair, "E1"), codes(result)[0]) == ({"founded": "1990-01-01"}, "golden_ended")
    assert counted(result) == {"updated": 1, "unchanged": 2, "rejected": 1}


def test_what_a_spreadsheet_shortened_is_not_pinned(pair):
    pair.put("crm", "C1", city="01234", phone="025550100")
    (row,) = exported(pair)
    assert codes(upload(pair, [row | {"city": "1234", "phone": "3225550100"}])) == ["lost_zeros"] * 2
    assert overrides(pair, "E1") is None


def test_bad_rows_are_rejected_and_the_others_applied(pair):
    pair.send("erp", *({"key": f"E{number}", "name": "Firm"} for number in range(2, 6)))
    rows = exported(pair)
    edits = [{"founded": "soon"}, {"name": ""}, {"city": "Mons"}, {"city": "Lille"}, {"city": "Namur"}]
    rows = [row | edit for row, edit in zip(rows, edits, strict=True)]
    result = upload(pair, [*rows, rows[2] | {"city": "Ypres"}, {"golden_id": "x", "name": "Birch", "cty": "Huy"}])
    assert [(each["line"], each["column"], each["code"]) for each in result["messages"]] == [
        (2, "founded", "invalid_date"),
        (3, "name", "missing_value"),
        (4, "city", "conflicting_edits"),
        (7, "city", "conflicting_edits"),
        (8, "golden_id", "unknown_golden_id"),
        (None, None, "unknown_field"),
    ]
    assert counted(result) == {"updated": 2, "rejected": 5}


def test_rows_add_and_end_golden_records(pair):
    rows = [{"Golden ID": "", "name": "Birch"}, {"Golden ID": pair.id("E1"), "operation": "delete"}]
    preview = upload(pair, rows, preview=True)
    result = ended(approve_batch(get_batch(pair.location, preview["batch"]), "test"))
    assert result["golden"]["customer"] == {"created": 1, "updated": 0, "merged": 0, "ended": 1, "linked": 0}
    assert (result["status"], counted(result)) == ("done", {"created": 1, "deleted": 1})
    assert sorted(pair.news("erp"), key=str) == [("create", None, {"name": "Birch"}), ("delete", "E1", {})]
    assert counted(upload(pair, rows)) == {"unchanged": 2}
    (link,) = result["links"]
    assert (link["publisher"], link["golden_id"]) == ("hub", pair.goldens()[0]["golden_id"])
    pair.decide("end", link["golden_id"])
    assert (counted(upload(pair, rows[:1])), len(pair.goldens())) == ({"created": 1}, 1)


def test_only_a_steward_edits(pair):
    before = pair.export()
    result = upload(pair, [exported(pair)[0] | {"name": "Mine"}, {"golden_id": "", "name": "Birch"}], by_steward=False)
    assert (codes(result), pair.export()) == (["needs_steward"] * 2, before)


@pytest.mark.parametrize(
    ("edit", "code"), [({"city": ""}, "too_many_cleared"), ({"operation": "delete"}, "too_many_removed")]
)
def test_a_drastic_edit_is_held(hub, edit, code):
    hub.send("erp", *({"key": str(number), "name": "Firm", "city": "Ghent"} for number in range(12)))
    result = upload(hub, [row | edit for row in exported(hub)])
    assert (result["status"], codes(result)) == ("held", [code])
    assert ended(approve_batch(get_batch(hub.location, result["batch"]), "test"))["status"] == "done"


def test_references_by_golden_id_or_by_another_publishers_key(configure, location):
    configure(CUSTOMERS.replace('city = { kind = "text" }', 'parent = { kind = "reference", domain = "customer" }'))
    hub = Hub(location)
    hub.send("erp", *({"key": key, "name": key} for key in "PABC"))
    top, a, b, c = map(hub.id, "PABC")
    cells = {a: top, b: f"hub:{top}", c: "erp:P", "": top, top: "erp:nobody"}
    result = upload(hub, [{"golden_id": id, "name": "Child", "parent": parent} for id, parent in cells.items()])
    hub.send("crm", {"key": "D", "name": "D", "parent": f"hub:{top}"}, {"key": "E", "name": "E", "parent": "erp:P"})
    hub.put("hub", "F", name="F", parent="erp:P")
    assert ([golden["parent"] for golden in hub.goldens()], codes(result)) == (
        [*[top] * 3, None, *[top] * 4],
        ["unknown_reference"],
    )
    assert codes(upload(hub, [{"golden_id": top, "parent": a}])) == ["circle"]


def test_a_mastered_site_is_edited_by_its_key(configure, location, records):
    configure("[domains.site.publishers]\ncrm = {}")
    hub = Hub(location, "site")
    hub.put("crm", "S1", name="Shop", city="Ghent")
    assert upload(hub, [{"golden_id": "S1", "name": "Depot", "city": "Ghent"}])["status"] == "done"
    result = hub.put("crm", "S1", name="Store", city="Mons")
    assert (records("site")["S1"]["name"], records("site")["S1"]["city"]) == ("Depot", "Mons")
    assert result["links"][0]["golden_id"] == "S1"
