import pytest
from playwright.sync_api import expect

from hub.golden.reading.find import find_golden
from hub.models import Batch
from portal.admin.pages import bulk_edits
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import DOMAIN, HIERARCHY, MARKUP, new_account, send, send_customers
from tests.portal.admin.test_records import keys

SITES = f"""key,name,city,latitude,longitude,parent
A,Head office,Ghent,51.05,3.72,
B,{MARKUP},Ghent,51.06,3.73,A
C,Depot,Leuven,50.88,4.70,B
D,Shed,,,,
"""


@pytest.fixture
def sites(location, configure):
    configure(HIERARCHY + DOMAIN)
    send(location, "sites.csv", SITES)


def approve(pages, preview):
    batch = preview.context["batch"]
    assert batch.status == Batch.Status.PREVIEWED
    pages.open(f"batches/{batch.pk}/approve/", {})


def test_two_filters_on_one_field_both_count_and_each_can_be_removed(sites, pages_of):
    pages = pages_of("viewer")
    listed = pages.open(
        "records/site/?is.city=ghent&field=city&value=Leuven&field=latitude&test=&test=.max&value=51.05"
    )
    assert (keys(listed), listed.context["total"]) == (["A", "C"], 2)
    chips = {chip["words"]: chip["off"] for chip in listed.context["chips"]}
    assert keys(pages.open("records/site/" + chips["or City is Leuven"])) == ["A"]
    assert pages.open("count/site/" + chips["Latitude is at most 51.05"]).text == "3"


def test_a_field_is_set_on_the_filtered_or_the_ticked_after_a_preview(sites, pages_of, records):
    pages = pages_of("steward")
    preview = pages.open("records/site/set/?is.city=ghent", {"set": "country", "to.country": "Belgium", "to.city": "x"})
    assert not any(site["country"] for site in records("site").values())
    approve(pages, preview)
    assert "on 2 sites" in pages.open("records/site/set/?is.city=ghent", {"key": ["A", "C"]}).words
    approve(pages, pages.open("records/site/set/", {"key": ["A", "C"], "set": "city", "to.city": ""}))
    assert [(site["country"], site["city"]) for site in records("site").values()] == [
        ("BE", None),
        ("BE", "Ghent"),
        (None, None),
        (None, None),
    ]


def test_no_field_is_set_on_nothing_or_on_too_many(sites, pages_of, monkeypatch):
    monkeypatch.setattr(bulk_edits, "MOST", 3)
    pages = pages_of("steward")
    assert "Tick the sites" in pages.open("records/site/set/", {}).words
    assert "at most 3 sites" in pages.open("records/site/set/").words


def test_a_steward_sorts_golden_records_and_sets_a_field_on_them(sites, pages_of, location):
    send_customers(location, 3)
    pages = pages_of("steward")
    first, _, last = keys(pages.open("golden/customer/?sort=name"))
    assert keys(pages.open("golden/customer/?sort=-email"))[::2] == [last, first]
    change = {"key": [first, last], "set": "name", "to.name": "Shut"}
    assert pages_of("publisher").open("records/customer/set/", change).status_code == 403
    approve(pages, pages.open("records/customer/set/", change))
    assert {str(each.pk) for each in find_golden(location, "customer") if each.values["name"] == "Shut"} == {
        first,
        last,
    }


@pytest.mark.parametrize("box", ["1,2", "a,b,c,d,e", "nan,0,0,0,1", "0,0,1,1,99"])
def test_a_mistyped_box_is_refused(pages_of, box):
    assert pages_of("viewer").open(f"records/site/places/?box={box}").status_code == 400


def test_only_a_named_tile_server_may_send_images(pages_of, settings):
    settings.ASSAY_MAP_TILES = "https://{s}.tiles.example/{z}/{x}/{y}.png"
    assert "img-src 'self' data: https://*.tiles.example;" in pages_of("viewer").open("")["Content-Security-Policy"]


def test_the_map_follows_the_filter_and_the_tree_unfolds(sites, browse, location):
    with browse(new_account(location, "viewer")) as page:
        page.goto(f"/admin/{location}/records/site/?is.city=ghent")
        page.get_by_role("link", name="Map").click()
        expect(page.locator("figcaption")).to_contain_text("2 in view, of 2")
        expect(page.locator(".land").first).to_be_attached()
        assert serious_faults(page) == []
        page.get_by_role("link", name="List those in view").click()
        expect(page.locator(".total")).to_have_text("2 sites")
        page.get_by_role("link", name="Tree").click()
        expect(page.locator(".tree")).to_contain_text("2 in all")
        for name in ("Head office", MARKUP):
            page.locator("summary", has_text=f"What is under {name}").click()
        expect(page.get_by_role("link", name="Depot")).to_be_visible()
        assert serious_faults(page) == []
        page.get_by_role("link", name="Depot").click()
        expect(page.locator(".map .pin")).to_have_count(1)
