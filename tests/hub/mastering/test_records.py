"""The golden record is the site."""

import pytest

from hub.edits import submit_edit
from hub.errors import Refused
from hub.models import Batch, Change, Contribution, Link, MasteredKey
from hub.upkeep.erase import erase_record
from hub.upkeep.record_history import batch_changes, record_history
from tests.hub.golden.hub import codes, ended
from tests.hub.mastering.estate import SITES


def edit(estate, only="update", **cells):
    return ended(submit_edit(estate.location, "site", [cells], "test", only))


def test_two_publishers_describe_one_site(estate, configure):
    configure('[domains.site.fields]\nname = { rank = ["crm"] }')
    estate.sites.put("crm", "C1", name="Head office", street="Main 1", latitude="50.85", manager="Ann")
    report = estate.sites.put("utility", "U1", name="HQ", street="Main 1", city="Ghent", manager="Bo")
    (site,) = estate.sites.export()
    assert (site["key"], site["name"], site["city"], site["latitude"]) == ("C1", "Head office", "Ghent", 50.85)
    assert site["attributes"] == {"manager": "Bo"}
    assert estate.links() == {"C1": ["crm:C1", "utility:U1"]}
    assert report["counts"]["site"]["created"] == 1
    assert report["field_changes"]["site"]["city"]["changed"] == 1
    estate.sites.put("crm", "C1", manager="Cy")
    assert estate.values("site", "attributes") == {"C1": {"manager": "Cy"}}


def test_a_key_that_is_taken_gets_its_publisher_and_then_never_changes(estate):
    estate.sites.send(
        "", {"publisher": "crm", "key": "1", "street": "A"}, {"publisher": "utility", "key": "1", "street": "B"}
    )
    estate.sites.put("survey", "S", street="A")
    estate.sites.put("crm", "1", new_key="9")
    estate.sites.delete("crm", "9")
    assert estate.links() == {"1": ["survey:S"], "utility:1": ["utility:1"]}


def test_a_row_without_a_publisher_reaches_the_record_with_its_key(estate):
    estate.sites.put("crm", "C1", name="Depot", street="Main 1")
    estate.sites.send("", {"key": "C1", "city": "Ghent"}, {"key": "NEW", "street": "Main 1"})
    assert estate.values("site", "city") == {"C1": "Ghent", "NEW": None}
    assert estate.links() == {"C1": ["crm:C1", "hub:C1"], "NEW": ["hub:NEW"]}
    assert codes(estate.sites.delete("", "C1")) == ["still_described", "values_cleared"]
    assert codes(estate.sites.delete("", "C1")) == ["still_described"]
    assert estate.values("site", "name") == {"C1": "Depot", "NEW": None}


def test_an_export_sent_again_changes_nothing(either):
    either.sites.put("crm", "C1", name="Depot", street="Main 1", longitude="4.35", floor="2")
    either.meters.put("crm", "M1", site="C1", tags=["a;b", "c"])
    for hub in (either.sites, either.meters):
        assert hub.send("", *hub.export())["counts"][hub.domain]["unchanged"] == 1
    assert either.links() == {"C1": ["crm:C1"]}
    assert either.values("source", "tags") == {"M1": ["a;b", "c"]}


def test_an_edit_always_counts_as_the_latest_change(estate, configure):
    estate.sites.put("", "A", name="Old", street="Main 1")
    estate.sites.put("crm", "C1", name="New", street="Main 1", city="Ghent")
    edited = edit(estate, key="A", name="Old", city="")
    assert (estate.values("site", "name"), estate.values("site", "city")) == ({"A": "Old"}, {"A": None})
    estate.undo(edited)
    assert (estate.values("site", "name"), estate.values("site", "city")) == ({"A": "New"}, {"A": "Ghent"})
    configure('[domains.site.fields]\nname = { rank = ["crm"] }')
    assert codes(edit(estate, key="A", name="Mine")) == ["outranked"]


@pytest.mark.parametrize("publisher", ["", "crm"])
def test_a_site_is_renamed_by_its_own_key(either, publisher):
    either.sites.send(publisher, {"key": "A", "street": "1"}, {"key": "B", "street": "2"})
    either.meters.put("", "M", site="A")
    before = either.everything()
    assert codes(edit(either, key="A", new_key="B")) == ["key_taken"]
    assert codes(edit(either, "create", key="A", name="Again")) == ["already_exists"]
    renamed = edit(either, key="A", new_key="Z")
    assert either.meters.put("", "M", unit="kWh")["status"] == "done"
    assert (list(either.values("site", "key")), either.site_of()) == (["B", "Z"], {"M": "Z"})
    assert list(either.links(as_of=renamed["batch"] - 1)) == ["A", "B"]
    assert either.undo(renamed)["status"] == "done"
    assert (either.sites.export(), either.site_of()) == (before[0], {"M": "A"})


def test_preview_history_and_as_of_show_the_site(estate):
    first = estate.sites.put("crm", "C1", name="Depot", street="Main 1")
    preview = estate.sites.send("utility", {"key": "U1", "street": "Main 1", "name": "Store"}, preview=True)
    changes = batch_changes(Batch.unscoped.get(pk=preview["batch"])).results
    assert [(each["operation"], each["key"], each["after"]) for each in changes] == [
        ("update", "C1", {"name": "Store"}),
        ("link", "U1", {"cause": None, "golden_id": "C1"}),
    ]
    assert estate.links() == {"C1": ["crm:C1"]}
    estate.sites.put("utility", "U1", street="Main 1", name="Store")
    assert [each["after"]["name"] for each in record_history(estate.location, "site", "C1")] == ["Depot", "Store"]
    assert [each["after"]["name"] for each in record_history(estate.location, "site", "U1", "utility")] == ["Store"]
    assert estate.values("site", "name", as_of=first["batch"]) == {"C1": "Depot"}


def test_a_channel_is_told_the_key_of_the_site(estate, configure):
    configure("[domains.site.publishers]\ncrm = { channel = true }\nutility = {}")
    estate.sites.open("crm").put("utility", "U1", name="Depot", street="Main 1")
    (request,) = estate.sites.read("crm")
    assert (request["operation"], request["golden_id"], request["fields"]["name"]) == ("create", "U1", "Depot")
    estate.sites.take("crm", "C7")
    assert estate.links() == {"U1": ["crm:C7", "utility:U1"]}


def test_an_event_keeps_its_rules_and_its_sites_time_zone(estate, configure):
    configure('[domains.event]\nmatch = "key"')
    estate.sites.put("crm", "C1", time_zone="Asia/Tokyo")
    good = {"key": "E1", "site": "C1", "start": "2026-03-01 09:00"}
    report = estate.events.send("crm", good, good | {"key": "E2", "end": "2026-02-01 09:00"})
    assert (codes(report), report["counts"]["event"]["rejected"]) == (["end_before_start"], 1)
    assert estate.values("event", "start") == {"E1": "2026-03-01T00:00:00+00:00"}


def test_erase_takes_the_site_and_all_that_was_said_of_it(estate):
    estate.sites.put("crm", "C1", name="Secret", street="1")
    estate.sites.put("utility", "U1", name="Secret too", street="2")
    estate.sites.put("survey", "C1", name="Other", street="3")
    estate.sites.decide("merge", ["C1", "U1"])
    estate.meters.put("utility", "M", site="U1")
    with pytest.raises(Refused, match="The source 'M' refers"):
        erase_record(estate.location, "site", "C1")
    estate.meters.delete("", "M")
    assert erase_record(estate.location, "site", "C1").keys == ["C1", "U1"]
    assert estate.links() == {"survey:C1": ["survey:C1"]}
    assert list(MasteredKey.objects.of(estate.location).values_list("key", flat=True)) == ["survey:C1"]
    assert "Secret" not in str(
        [list(model.objects.of(estate.location).values()) for model in (Change, Contribution, Link)]
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [('nmae = { rank = ["a"] }', "no field 'nmae'"), ('name = { kind = "date" }', "only `rank` and `survive`")],
)
def test_the_fields_are_the_entitys(configure, fields, message):
    with pytest.raises(Refused, match=message):
        configure(f"{SITES}[domains.site.fields]\n{fields}")


def test_users_are_matched_by_their_address(plain, configure):
    configure("[domains.user]")
    person = {"first_name": "An", "last_name": "Peeters"}
    plain.users.put("crm", "1", email="an@example.com", **person)
    plain.users.send("hr", {"email": "AN@example.com", "language": "nl", **person})
    assert plain.links("user") == {"1": ["crm:1", "hr:an@example.com"]}
    assert plain.values("user", "language") == {"1": "nl"}


def test_a_site_that_returns_keeps_its_key_from_one_that_the_same_undo_starts(estate, configure):
    configure("[domains.site.publishers]\ncrm = {}\nutility = { multiple_links = false }")
    rows = [("utility", "1", "A"), ("utility", "2", "A"), ("crm", "2", "B")]
    sent = estate.sites.send("", *(dict(zip(("publisher", "key", "street"), row, strict=True)) for row in rows))
    undone = estate.undo(sent)
    configure('[domains.site]\nrules = [{ exact = ["name"] }]')
    assert estate.undo(undone)["status"] == "done"
    assert estate.links() == {"1": ["utility:1"], "2": ["crm:2"], "utility:2": ["utility:2"]}
