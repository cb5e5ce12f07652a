"""What holds for each page: a budget of queries, markup shown as text, and no serious fault of accessibility."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.portal.admin.conftest import Pages, serious_faults
from tests.portal.admin.estate import MARKUP, build_estate, new_account

BUDGETS = {
    8: "upload batches add_record erase tokens sql maintenance log quality",
    11: "loads queues edit_record golden_records cases settings accounts feeds",
    12: "setup setting code_lists code_list proposal",
    18: "columns load records set_field feed contribution case publishers channel",
    25: "retention batch changes batch_messages duplicates threshold",
    32: "golden_record training",
    38: "record home",
}
BUDGET_OF = {view: budget for budget, views in BUDGETS.items() for view in views.split()}
SAME_TEMPLATE = {"records site", "records event", "records user"}


@pytest.fixture(scope="module")
def estate(new_location):
    return build_estate(new_location())


def test_each_page_keeps_to_its_budget_of_queries(estate):
    # The estate has 12 rows in each list, so a query a row breaks any budget.
    pages, used = Pages(estate.location, "admin"), {}
    for name, address in estate.pages.items():
        pages.get(address)
        with CaptureQueriesContext(connection) as queries:
            assert pages.get(address).status_code == 200, name
        used[name] = len(queries)
    assert {name: count for name, count in used.items() if count > BUDGET_OF[name.split()[0]]} == {}


def test_markup_is_shown_as_text_under_a_strict_policy(estate):
    pages = Pages(estate.location, "admin")
    for name, address in estate.pages.items():
        response = pages.get(address)
        assert MARKUP not in response.text, name
        assert response["Content-Security-Policy"].startswith("default-src 'self';")
        assert "unsafe" not in response["Content-Security-Policy"]


@pytest.mark.parametrize("text", ["9" * 18, "%_\\'\"²"])
def test_no_value_in_an_address_breaks_a_page(estate, text):
    pages = Pages(estate.location, "admin")
    names = (
        "q after shown status entity job operation level code cause publisher field is.site version mapping key sort"
    )
    for address in estate.pages.values():
        # All at once, and then without those that a page refuses first.
        for asked in (names.split(), ["q", "publisher", "entity", "is.site", "key"]):
            assert pages.get(address.partition("?")[0], dict.fromkeys(asked, text)).status_code < 500


@pytest.mark.parametrize(("scheme", "width", "every"), [("light", 1360, 1), ("dark", 390, 3)])
def test_axe_finds_no_serious_fault(estate, browse, scheme, width, every):
    faults = []
    account = new_account(estate.location, "admin")
    pages = [address for name, address in estate.pages.items() if name not in SAME_TEMPLATE]
    with browse(account, color_scheme=scheme, viewport={"width": width, "height": 900}) as page:
        for address in ["/accounts/password/change/", "/accounts/2fa/", *pages[::every]]:
            page.goto(address)
            page.wait_for_selector("[data-follows]", state="detached")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            # Axe's time goes by the element, so it is spared those that repeat: the sidebar, and a list's later rows.
            repeats = "#rows > tr:nth-child(n+4)" + ("" if address == estate.pages["home"] else ", .sidebar")
            page.locator(repeats).evaluate_all("elements => elements.forEach(element => element.remove())")
            faults += [(address, *fault) for fault in serious_faults(page)]
    assert faults == []
