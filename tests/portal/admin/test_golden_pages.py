import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from hub.golden.reading.find import get_golden
from hub.golden.stewardship.quarantine import quarantined
from hub.models import Link, Request
from tests.portal.admin.estate import DOMAIN, send_customers


@pytest.fixture
def steward(pages_of, location, configure):
    configure(DOMAIN)
    send_customers(location)
    return pages_of("steward")


@pytest.fixture
def link(location):
    return lambda key: Link.objects.of(location).get(key=key)


def test_an_override_holds_until_it_is_lifted(steward, link, location):
    golden = link("E-0").golden_id
    before = get_golden(location, "customer", golden).values["name"]
    assert "Overridden" in steward.open(f"golden/customer/{golden}/override/", {"field": "name", "value": "Ours"}).words
    assert get_golden(location, "customer", golden).values["name"] == "Ours"
    steward.open(f"golden/customer/{golden}/lift/?field=name", {})
    assert get_golden(location, "customer", golden).values["name"] == before


def test_a_split_is_merged_again_after_a_preview(steward, link):
    golden = link("E-0").golden_id
    preview = steward.open(f"golden/customer/{golden}/split/", {"link": link("C-0").pk})
    assert link("C-0").golden_id == golden
    applied = steward.open(preview.address + "approve/", {})
    apart = link("C-0").golden_id
    assert apart != golden and f'/golden/customer/{apart}/"' in applied.words
    preview = steward.open("golden/customer/merge/", {"golden": [golden, apart]})
    assert link("C-0").golden_id == apart
    assert "no record" not in steward.open("").words
    steward.open(preview.address + "approve/", {})
    assert link("C-0").golden_id == golden
    assert steward.open(f"golden/customer/{apart}/").address.endswith(f"/{golden}/")


def test_many_cases_are_decided_at_once(steward, link, location):
    steward.open("quarantine/customer/decide/", {"case": [link("D-0").pk, link("D-1").pk], "decision": "create"})
    assert not quarantined(location).exists()
    assert len(steward.open("golden/customer/").context["page"].rows) == 4
    assert len(steward.open("golden/customer/?q=b1@example&publisher=erp").context["page"].rows) == 1


def test_an_initial_load_is_started_and_finished(steward):
    steward.open("publishers/customer/erp/start/", {})
    steward.open("publishers/customer/erp/finish/", {})
    assert "unanswered request" in steward.open("").words


def test_a_mistyped_override_is_explained_and_waits_for_nobody(steward, link):
    address = f"golden/customer/{link('E-0').golden_id}/override/"
    back = steward.open(address, {"field": "email", "value": "nope"})
    assert "'nope' is not an e-mail address" in back.words
    assert back.address == steward.root
    assert "failed</a>" not in back.words


def test_a_candidate_without_room_shows_what_is_in_the_way(steward, link):
    case = steward.open(f"quarantine/customer/{link('D-0').pk}/").words
    assert "Link to this one" not in case
    assert "key=C-0" in case


def test_looking_at_a_backlog_is_not_reading_it(steward, location):
    steward.open("publishers/customer/erp/start/", {})
    steward.open("publishers/customer/erp/finish/", {})
    assert "publishers/customer/erp/" in steward.open("").words
    assert "Phone</span> +3225550110" in steward.open("publishers/customer/erp/").words
    assert set(Request.objects.of(location).values_list("state", flat=True)) == {"unread"}
    assert steward.open("publishers/customer/nobody/").status_code == 404


def test_the_export_is_of_the_golden_records_that_were_found(steward):
    assert "export/csv?q=b1" in steward.open("golden/customer/?q=b1@").words
    _, row = steward.open("records/customer/export/csv?q=b1@").getvalue().splitlines()
    assert b"b1@example.com" in row


def test_a_golden_record_is_added_edited_and_ended(steward, location):
    refused = steward.open("golden/customer/add/", {"name": "Birch", "email": "nope"})
    assert "'nope' is not an e-mail address" in refused.context["form"].errors["email"][0]
    added = steward.open("golden/customer/add/", {"name": "Birch", "email": "info@birch.example"})
    id = added.context["record"]["golden_id"]
    shown = {
        name: field.initial for name, field in steward.open(added.address + "edit/").context["form"].fields.items()
    }
    posted = shown | {f"initial-{name}": text for name, text in shown.items()}
    assert "email" in steward.open(added.address + "edit/", posted | {"email": "nope"}).context["form"].errors
    assert steward.open(added.address + "edit/", posted | {"name": "Birch Mills"}).address == added.address
    assert get_golden(location, "customer", id).overrides == {"name": "Birch Mills"}
    preview = steward.open(added.address + "end/", {})
    assert "Its overrides of name no longer apply." in preview.words
    steward.open(preview.address + "approve/", {})
    assert get_golden(location, "customer", id).ended


def test_an_edited_export_needs_no_publisher_but_a_steward(steward, pages_of, link, location):
    golden = link("E-0").golden_id
    name = get_golden(location, "customer", golden).values["name"]
    exported = steward.open("records/customer/export/csv").getvalue().replace(name.encode(), b"Ours")
    for pages, overrides in ((pages_of("publisher"), None), (steward, {"name": "Ours"})):
        preview = pages.open("upload/", {"file": SimpleUploadedFile("customers.csv", exported)})
        assert "/batches/" in preview.address
        pages.open(preview.address + "approve/", {})
        assert get_golden(location, "customer", golden).overrides == overrides
