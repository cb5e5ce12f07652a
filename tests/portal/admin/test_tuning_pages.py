import json

from playwright.sync_api import expect

from hub.config.document import get_configuration
from hub.models import Batch
from hub.upkeep.configure import show
from tests.hub.golden.firms import ACME, BY_NAME, FIRMS, put
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import MARKUP, new_account, send


def test_duplicates_are_dismissed_singly_and_merged_in_bulk(location, configure, pages_of):
    configure(CUSTOMERS)
    hub, pages = Hub(location), pages_of("steward")
    for name, keys in ((MARKUP, "AB"), ("Bolt", "CD"), ("Core", "EF")):
        put(hub, *keys, name=name)
    configure(BY_NAME)
    listed = pages.open("matching/customer/duplicates/")
    assert "3 pairs of customers" in listed.words and MARKUP not in listed.text
    first, *others = map(json.dumps, hub.duplicates())
    assert "Dismissed 1 pair" in pages.open(listed.address, {"dismiss": first, "pair": others}).words
    assert "No likely duplicates" in pages.open(listed.address, {"merge": "", "pair": others}).words
    assert hub.groups() == [["A"], ["B"], ["C", "D"], ["E", "F"]]


def test_a_question_marks_the_words_that_differ_and_gives_the_distance(location, configure, pages_of):
    configure(FIRMS + 'north = { kind = "latitude" }\neast = { kind = "longitude" }')
    hub = Hub(location, "firm")
    hub.put("erp", "A", **ACME, north="51.000", east="4")
    hub.put("erp", "B", **ACME | {"name": "Acme Tools <and> Paints"}, north="51.001", east="4")
    page = pages_of("viewer").open("matching/firm/")
    assert "Acme Tools<mark> &lt;and&gt; Paints</mark>" in page.text
    assert "111 m apart" in page.words


def test_an_admin_sets_the_threshold_and_the_comments_stay(location, configure, pages_of):
    configure("# Our firms" + FIRMS + "[domains.firm.publishers]\nerp = {}\n")
    pages = pages_of("admin")
    assert "now linked from 95%" in pages.open("matching/firm/threshold/", {"link_from": "0.95"}).words
    assert (get_configuration(location).domains["firm"].link_from, "# Our firms" in show(location)) == (0.95, True)
    assert "Nothing has been applied yet" in pages.open("matching/firm/rematch/", {}).words


def test_a_report_says_how_many_rows_joined_a_golden_record(location, configure, pages_of):
    configure(FIRMS)
    rows = {"key": "A", **ACME}, {"key": "B", **ACME}
    Hub(location, "firm").send("erp", *rows)
    page = pages_of("viewer").open(f"batches/{Batch.objects.of(location).latest('pk').pk}/")
    assert " linked, 1 golden record created." in page.words


def test_a_report_says_when_updated_rows_do_not_win(location, configure, pages_of):
    configure('[domains.site]\npublishers = { crm = {} }\nrules = [{ exact = ["street"] }]\nfields.name.rank = ["crm"]')
    first = send(location, "sites.csv", "key,name,street\nA,Mill,1 Dock Road\n")
    assert first.extras["golden"]["site"].items() >= {"created": 1, "linked": 0}.items()
    send(location, "sites.csv", "key,name,street\n7,The Mill,1 Dock Road\n", publisher="crm")
    batch = send(location, "sites.csv", "key,name\nA,Old Mill\n")
    assert "change no golden record" in pages_of("viewer").open(f"batches/{batch.pk}/").words


def test_a_steward_trains_by_keyboard(location, configure, browse):
    configure(FIRMS)
    hub = Hub(location, "firm")
    zenith = {"name": "Zenith Paints", "street": "7 Mill Lane", "phone": "+3225550202"}
    hub.send("erp", {"key": "A", **ACME}, {"key": "Y", **zenith})
    hub.send("erp", {"key": "B", **ACME, "street": "3 Dock Road"}, {"key": "Z", **zenith, "street": "9 Mill Lane"})
    with browse(new_account(location, "steward")) as page:
        page.goto(f"/admin/{location}/matching/")
        assert serious_faults(page) == []
        for _ in range(2):
            with page.expect_navigation():
                page.keyboard.press("s" if page.get_by_role("link", name="A of erp").count() else "d")
        expect(page.get_by_text("No pair of firms is left")).to_be_visible()
    hub.tune("rematch")
    assert hub.groups() == [["A", "B"], ["Y"], ["Z"]]


def test_axe_finds_no_serious_fault_in_the_filled_pages_on_a_dark_phone(location, configure, browse):
    configure(FIRMS)
    hub = Hub(location, "firm")
    hub.send("erp", {"key": "A", **ACME}, {"key": "B", "name": "Zenith"})
    hub.put("erp", "B", **ACME | {"name": "Acme Tools Group"})
    assert len(hub.duplicates()) == 1
    with browse(new_account(location, "admin"), color_scheme="dark", viewport={"width": 390, "height": 900}) as page:
        for tab in ("", "duplicates/", "threshold/"):
            page.goto(f"/admin/{location}/matching/firm/{tab}")
            assert (serious_faults(page), page.evaluate("document.documentElement.scrollWidth")) == ([], 390)
