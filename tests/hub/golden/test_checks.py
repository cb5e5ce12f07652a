"""Checks on contributions, golden records, overrides and mastered records."""

import pytest

from tests.hub.golden.hub import Hub, codes

CHECKS = """
checks = [
    { name = "margin", field = "price", min = "cost" },
    { name = "end_of_life", when = { status = "EOL" }, field = "end_date", required = true },
    { name = "one_ean", field = "ean", unique = true },
    { name = "dear", field = "price", max = 1000, level = "warning" },
]
"""
FIELDS = """
sku = {}
status = {}
ean = {}
end_date = { kind = "date" }
price = { kind = "decimal" }
cost = { kind = "decimal" }
"""
MATCHED = '[domains.product]\nrules = [{ exact = ["sku"] }]\n'


def domain(checks=CHECKS):
    return f"{MATCHED}{checks}\n[domains.product.fields]{FIELDS}"


@pytest.fixture(params=["domain", "mastered"])
def products(request, configure, location):
    mastered = f"[entities.product]{CHECKS}[entities.product.fields]{FIELDS}{MATCHED}"
    configure(domain() if request.param == "domain" else mastered)
    return Hub(location, "product")


def test_a_contribution_that_fails_waits_until_it_is_corrected(products):
    result = products.put("erp", "1", sku="A", price="1", cost="2")
    assert (result["counts"]["product"]["quarantined"], products.causes()) == (1, {"1": "failed_validation"})
    assert "(Check 'margin'.)" in products.cases()["1"]["message"]
    assert codes(products.put("erp", "1", price="3")) == []
    assert codes(products.put("erp", "1", cost="4")) == ["failed_validation"]
    assert products.golden("1")["cost"] == 2


def test_a_golden_record_that_breaks_a_rule_is_flagged(products):
    products.put("crm", "1", sku="A", price="100")
    result = products.put("erp", "2", sku="A", cost="500")
    assert (result["status"], codes(result), products.cases()) == ("warning", ["flagged"], {})
    assert "Its price, '100', is below its cost, '500'." in result["messages"][0]["message"]
    assert codes(products.put("crm", "1", price="600")) == []
    assert codes(products.put("crm", "1", price="6000")) == ["flagged"]


def test_a_publisher_need_not_repeat_what_another_says(products):
    products.put("erp", "1", sku="A", end_date="2030-01-01")
    products.put("crm", "2", sku="A")
    assert codes(products.put("crm", "2", status="EOL")) == []
    assert "failed_validation" in codes(products.put("erp", "1", status="EOL", end_date=None))


def test_a_unique_value_is_one_golden_records(products):
    products.put("erp", "1", sku="A", ean="7")
    assert codes(products.put("crm", "2", sku="A", ean="7")) == []
    assert codes(products.put("crm", "3", sku="B", ean="7")) == ["flagged"]


def test_an_override_that_breaks_a_rule_is_refused(products):
    products.send("erp", {"key": "1", "sku": "A", "cost": "50"}, {"key": "2", "sku": "B", "ean": "7"})
    for values in ({"price": "49"}, {"status": "EOL"}, {"ean": "7"}):
        result = products.decide("override", products.id("1"), values)
        assert (result["status"], codes(result)) == ("failed", ["failed_validation"])
    assert codes(products.decide("override", products.id("1"), {"price": "2000", "ean": "8"})) == ["flagged"]


def test_a_new_check_changes_no_record(configure, location):
    configure(domain(""))
    hub = Hub(location, "product")
    hub.put("erp", "1", sku="A", price="1", cost="2")
    before = hub.golden("1")
    configure(domain() + "colour = {}")
    assert (hub.goldens(), hub.cases()) == ([before | {"colour": None}], {})
    assert codes(hub.put("erp", "1", status="New")) == ["flagged"]


def test_dropping_a_check_releases_what_it_held(configure, location):
    configure(domain())
    hub = Hub(location, "product")
    hub.put("erp", "1", sku="A", price="1", cost="2")
    configure(domain("checks = []"))
    assert (hub.groups(), hub.cases()) == ([["1"]], {})


def test_a_validate_step_is_a_rule_of_the_golden_record_too(configure, location):
    configure(domain('steps = [{ do = "validate", field = "price", not_before = "cost" }]'))
    hub = Hub(location, "product")
    hub.put("crm", "1", sku="A", price="100")
    assert codes(hub.put("erp", "2", sku="A", cost="500")) == ["flagged"]


def test_a_row_without_a_publisher_is_checked_against_its_mastered_record(configure, location, upload):
    configure(f"[entities.product]{CHECKS}[entities.product.fields]{FIELDS}{MATCHED}")
    hub = Hub(location, "product")
    hub.put("erp", "1", sku="A", cost="50", end_date="2030-01-01")
    assert codes(upload("products.csv", "key,status\n1,EOL\n")) == []
    assert codes(upload("products.csv", "key,price\n1,49\n")) == ["failed_validation"]
    assert hub.export()[0]["price"] is None


def test_a_validate_step_sees_a_reference_as_it_was_sent(configure, location):
    step = 'steps = [{ do = "validate", field = "parent", pattern = "P.*" }]'
    configure(domain(step) + 'parent = { kind = "reference", domain = "product" }')
    hub = Hub(location, "product")
    rows = [{"key": key, "sku": key, "parent": parent} for key, parent in (("P1", None), ("Q1", "P1"), ("R1", "Q1"))]
    assert (codes(hub.send("erp", *rows)), list(hub.cases())) == (["failed_validation"], ["R1"])
