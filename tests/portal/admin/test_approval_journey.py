"""Two people and one held batch, in a real browser."""

from playwright.sync_api import expect

from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import new_account


def test_a_steward_declines_an_edit_and_its_submitter_reads_why(browse, location, configure):
    configure("[jobs.default]\napproval = true")
    with browse(new_account(location, "admin")) as ann, browse(new_account(location, "steward")) as bob:
        ann.goto(f"/admin/{location}/records/site/add/")
        ann.locator("[name=key]").fill("BRU-01")
        ann.locator("[name=key]").press("Enter")
        expect(ann.get_by_text("another steward must approve it")).to_be_visible()
        bob.goto(ann.url)
        bob.get_by_label("Reason for declining").fill("It has no name.")
        assert serious_faults(bob) == []
        bob.get_by_role("button", name="Decline").click()
        expect(bob.get_by_text("declined this batch")).to_be_visible()
        ann.reload()
        expect(ann.get_by_text("It has no name.")).to_be_visible()
