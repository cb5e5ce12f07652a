"""A steward's day, through the pages alone, in a real browser against the real server."""

import re

import openpyxl
import pytest
from playwright.sync_api import expect

from hub.golden.stewardship.quarantine import quarantined
from hub.models import Link
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import DOMAIN, FEED, MARKUP, PASSWORD, feed_file, new_account, send, send_customers


@pytest.fixture
def page(browse, location):
    with browse(new_account(location, "admin")) as page:
        page.goto("/")
        yield page


def go(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()  # Or a key that is pressed next finds no page yet.


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def drop(page, name, content):
    content = content.encode() if isinstance(content, str) else content
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)
    page.wait_for_load_state()


def test_a_suppliers_file_goes_from_mapping_to_preview_to_applied(browse, location, records):
    account, headers = new_account(location, "publisher", PASSWORD), f"Bâtiment n°;Nom;Ville;Pays;{MARKUP};Relevé\n"
    with browse() as page:
        page.goto("/")
        page.get_by_label("Username or e-mail address").fill(account.username)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        page.get_by_role("link", name="Upload a file").click()
        drop(page, f"{MARKUP}.csv", f"{headers}B1;{MARKUP};Liège;Belgium;x;1\nB2;Gare;Mons;BE;y;2\n")

        shows(page, f"{MARKUP}.csv")
        shows(page, "Liège · Mons")
        expect(page.get_by_label("Each row is one")).to_have_value("site")
        expect(page.get_by_label("Read Ville as")).to_have_value("city")
        press(page, "Preview")
        shows(page, "Choose Key for the column")
        page.get_by_label("Read Bâtiment n° as").select_option("key")
        page.get_by_label("Read Relevé as").select_option(label="Leave out")
        page.get_by_label("Save as a mapping").fill("supplier")
        press(page, "Preview")
        shows(page, "Applying it will create 2 sites")
        assert records("site") == {}
        press(page, "Apply")
        shows(page, "It created 2 sites")
        page.get_by_role("link", name="B1").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

        go(page, "Upload")
        drop(page, "next month.csv", f"{headers}B2;Gare;Namur;BE;y;3\n")
        shows(page, "read with the saved mapping supplier")
        press(page, "Preview")
        expect(page.get_by_role("row", name="B2")).to_contain_text(re.compile("City.*Mons.*Namur", re.S))
    site = records("site")["B1"]
    assert (site["name"], site["city"], site["country"], site["attributes"]) == (MARKUP, "Liège", "BE", {MARKUP: "x"})


def test_the_error_workbook_is_fixed_and_uploaded(page, records, tmp_path):
    go(page, "Upload")
    drop(page, "sites.csv", "key,name,country\nA,Gare,Belgium\nB,Dock,Belgum\n")
    press(page, "Apply")
    shows(page, "It created 1 site and rejected 1 site")
    shows(page, "1 row: unknown code")
    with page.expect_download() as download:
        page.get_by_role("link", name="Error workbook").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    book = openpyxl.load_workbook(path)
    (wrong,) = (cell for row in book.active for cell in row if cell.value == "Belgum")
    wrong.value = "Belgium"
    book.save(path)

    go(page, "Upload")
    drop(page, path.name, path.read_bytes())
    press(page, "Apply")
    shows(page, "It created 1 site.")
    assert {key: site["country"] for key, site in records("site").items()} == {"A": "BE", "B": "BE"}


def test_an_edit_is_undone_after_the_undo_has_said_what_it_will_do(page, location, records):
    send(location, "sites.csv", "key,name\nA,Gare\n")
    go(page, "Sites")
    page.get_by_role("link", name="A", exact=True).click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Name").fill("Station")
    press(page, "Save")
    shows(page, "Gare → Station")
    page.locator(".timeline a").first.click()
    press(page, "Undo…")
    shows(page, "will update 1 site")
    assert records("site")["A"]["name"] == "Station"
    press(page, "Confirm undo")
    shows(page, "It updated 1 site")
    assert records("site")["A"]["name"] == "Gare"


def test_quarantine_is_resolved_by_keyboard(page, location, configure):
    configure(DOMAIN)
    send_customers(location)
    page.reload()
    page.get_by_role("link", name="2 contributions in quarantine").click()
    page.get_by_role("link", name="Work through them").click()
    shows(page, "This contribution")
    expect(page.locator("mark").first).to_contain_text("+32")
    page.keyboard.press("c")
    shows(page, "Accepted 1 contribution")
    page.keyboard.press("r")
    page.keyboard.type("A duplicate")
    page.keyboard.press("Enter")
    shows(page, "Nothing here waits for a decision")
    assert not quarantined(location).exists()
    decided = Link.objects.of(location).filter(key__startswith="D-").order_by("pk")
    assert [(link.golden_id is not None, link.cause) for link in decided] == [(True, None), (False, "rejected")]


def test_a_held_feed_is_approved(page, configure, records):
    configure(FEED)
    for rows, verdict in ((20, "It created 20 sites"), (5, "Held for approval")):
        go(page, "Feeds")
        page.get_by_role("link", name="estate").click()
        page.get_by_text("Deliver a file by hand").click()
        drop(page, "estate.csv", feed_file(rows))
        shows(page, verdict)
    go(page, "Home")
    page.get_by_role("link", name="waits for approval").click()
    shows(page, "will delete 15 sites")
    assert len(records("site")) == 20
    press(page, "Approve")
    shows(page, "It deleted 15 sites")
    assert len(records("site")) == 5


def test_an_upload_is_refused_in_maintenance(page, location):
    go(page, "Settings")
    page.get_by_role("link", name="Maintenance").click()
    press(page, "Start maintenance")
    go(page, "Upload")
    drop(page, "sites.csv", "key\nA\n")
    expect(page.locator(".notice.error")).to_contain_text("in maintenance and takes no new data")
    go(page, "Loads")
    shows(page, "No loads here")


def test_a_waiting_batch_shows_its_result_by_itself(page, location, browse):
    go(page, "Queues")
    press(page, "Pause")
    go(page, "Upload")
    drop(page, "sites.csv", "key\n" + "".join(f"S-{number:03}\n" for number in range(70)))
    shows(page, "the queue default is paused")
    with browse(new_account(location, "admin")) as other:
        other.goto(f"/admin/{location}/queues/")
        press(other, "Resume")
        other.get_by_role("button", name="Pause").wait_for()
    press(page, "Apply")
    shows(page, "It created 70 sites")
    go(page, "Sites")
    press(page, "Show more")
    expect(page.locator("#rows > tr")).to_have_count(70)


def test_a_large_location_is_counted_and_searched_to_its_end(page, location):
    send(location, "sites.csv", "key,name\n" + "".join(f"S-{number:05},\n" for number in range(61_000)) + "Z,Needle\n")
    page.reload()
    expect(page.get_by_role("link", name="Sites 61,001")).to_be_visible()
    go(page, "Sites")
    page.keyboard.press("/")
    page.keyboard.type("needle\n")
    expect(page.locator("#rows > tr")).to_have_text([re.compile("Needle")])


def test_references_are_picked_by_name(page, location, records):
    send(location, "sites.csv", f"key,name\nA,Gare {MARKUP}\nB,Dock\n")
    send(location, "sources.csv", 'key,site,name\n"M;1",A,Boiler\nM-2,A,Roof\nM-3,B,Roof\n')
    go(page, "Events")
    page.get_by_role("link", name="Add event").click()
    page.wait_for_load_state()
    suggestions = page.get_by_role("listbox").get_by_role("option")
    page.get_by_label("Key").fill("E")
    page.get_by_label("Start").fill("2026-03-01 08:00")
    page.get_by_label("Site").fill("gare")
    expect(suggestions).to_have_text([f"A Gare {MARKUP}"])
    assert serious_faults(page) == []
    suggestions.click()
    for typed, offered in (("boi", "M;1 Boiler"), (";roof", "M-2 Roof")):
        page.get_by_label("Sources").focus()
        page.keyboard.type(typed)
        expect(suggestions).to_have_text([offered])
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    press(page, "Save")
    page.get_by_role("link", name="See the batch").click()
    shows(page, "It created 1 event")
    event = records("event")["E"]
    assert (event["site"], event["sources"]) == ("A", ["M-2", "M;1"])


def test_a_duplicate_is_found_by_name_and_merged(page, location, configure):
    configure(DOMAIN)
    send(location, "customers.csv", "key,name\nE,Bakery Jansen\n", publisher="erp")
    send(location, "customers.csv", "key,name\nC,Jansen Bread\n", publisher="crm")
    page.reload()
    go(page, "Customers")
    page.get_by_role("link", name="Bakery Jansen").click()
    page.locator("summary", has_text="Merge").click()
    page.get_by_label("Golden id of the duplicate").fill("jansen")
    page.get_by_role("listbox").get_by_role("option").click()
    press(page, "Preview the merge")
    press(page, "Apply")
    shows(page, "Applied.")
    assert len(set(Link.objects.of(location).values_list("golden", flat=True))) == 1
