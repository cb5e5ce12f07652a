"""The quality report, and the records behind its figures, by command, REST and page."""

import json
import re

import pytest

from tests.hub.golden.hub import Hub
from tests.portal.admin.conftest import Pages
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api, refusal

SITES = """
[entities.site]
checks = [
    { name = "has_city", field = "city", required = true, when = { country = "BE" } },
    { name = "one_name", field = "name", unique = true, level = "warning" },
]
"""
PRODUCTS = """
[domains.product]
rules = [{ exact = ["sku"] }]
checks = [{ name = "margin", field = "price", min = "cost" }]
fields = { sku = {}, price = { kind = "decimal" }, cost = { kind = "decimal" } }
"""


@pytest.fixture
def api(location):
    with Api(location, hooks=[check_answer]) as client:
        yield client


@pytest.fixture(params=["plain", "mastered"])
def sites(request, configure, location, records):
    configure('[domains.site]\nmatch = "key"' if request.param == "mastered" else "")
    hub = Hub(location, "site")
    hub.send("crm", {"key": "A", "name": "Mill", "country": "BE", "floor": "1"}, {"key": "B", "name": "Mill"})
    hub.send("erp", {"key": "C", "name": "Shop", "country": "BE", "city": "Ghent"})
    before = records("site")
    configure(SITES)
    assert records("site") == before


@pytest.fixture
def products(configure, location):
    configure(PRODUCTS)
    hub = Hub(location, "product")
    hub.send("crm", {"key": "1", "sku": "A", "price": "100"}, {"key": "2", "sku": "B"}, {"key": "3", "sku": "B"})
    hub.send("erp", {"key": "4", "sku": "A", "cost": "500"}, {"key": "5", "sku": "C", "price": "1", "cost": "2"})
    return hub


def test_a_new_check_is_reported_on_stored_records(sites, api):
    figures = api.read("quality/site")
    assert figures["records"] == 3
    assert [figures["fields"][name] for name in ("name", "city", "floor", "type")] == [
        {"filled": count} for count in (3, 1, 1, 0)
    ]
    assert figures["checks"] == {"has_city": {"failing": 1}, "one_name": {"failing": 2}}
    by_publisher = {code: (each["records"], each["fields"]["country"]) for code, each in figures["publishers"].items()}
    assert by_publisher == {"crm": (2, {"filled": 1}), "erp": (1, {"filled": 1})}
    assert api.keys("site", failing="one_name") == ["A", "B"]
    assert api.keys("site", lacking="crm:country") == ["B"]
    exported = api.get("exports/site", params={"failing": "has_city", "format": "jsonl"})
    assert [json.loads(line)["key"] for line in exported.text.splitlines()] == ["A"]
    assert refusal(api.get("records/site", params={"failing": "has_town"}))[1] == "unknown_check"


def test_a_domains_figures_are_of_its_golden_records(products, api):
    figures, flagged = api.read("quality/product"), products.id("1")
    assert (figures["records"], figures["checks"]) == (2, {"margin": {"failing": 1}})
    assert {code: each["records"] for code, each in figures["publishers"].items()} == {"crm": 3, "erp": 1}
    assert figures["matching"]["overlap"] == [
        {"publishers": ["crm"], "records": 1},
        {"publishers": ["crm", "erp"], "records": 1},
    ]
    assert figures["matching"]["sizes"] == [{"contributions": 2, "records": 2}]
    assert [each["golden_id"] for each in api.results("records/product", failing="margin")] == [flagged]
    assert [each["check"] for each in api.read(f"golden/product/{flagged}")["failing"]] == ["margin"]


def test_the_command_says_how_to_list_the_failing_records(products, assay, location):
    shown = assay("quality", "products", "--location", str(location)).stdout
    assert re.search(r"^price +50% +33% +0%$", shown, re.MULTILINE)
    assert "assay export product --failing margin" in shown
    listed = assay("export", "product", "--failing", "margin", "--json", "--location", str(location)).stdout
    assert [each["sku"] for each in json.loads(listed)] == ["A"]


def follow(pages, page, text):
    """The rows of the list that the first link with this text leads to."""
    address = re.search(f'href="([^"]+)">{text}', page.words)[1]
    return pages.open(address).words.partition('id="rows"')[2].count('type="checkbox"')


def test_each_figure_on_the_page_leads_to_its_records(sites, products, location):
    pages = Pages(location, "admin")
    assert pages.open("quality/").address.endswith("quality/site/")
    for entity, links in {"site": ["1 failing", "2 failing", "3 empty", "2 empty"], "product": ["1 failing"]}.items():
        page = pages.open(f"quality/{entity}/figures/")
        assert [follow(pages, page, text) for text in links] == [int(text[0]) for text in links]
    assert "is below its cost" in pages.open(f"golden/product/{products.id('1')}/").words
    assert "Its city is missing" in pages.open("records/site/record/?key=A").words
