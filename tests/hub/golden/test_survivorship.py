import pytest

from hub.golden.stewardship.explain import explain
from tests.hub.golden.hub import CUSTOMERS, Hub, codes

SAME = {"name": "Acme", "email": "info@acme.example"}


def with_city(declaration):
    return CUSTOMERS.replace('city = { kind = "text" }', f"city = {{ {declaration} }}")


def test_the_most_recent_change_of_each_field_survives(hub):
    hub.put("erp", "E1", **SAME, city="Ghent", founded="1990-01-01")
    second = hub.put("crm", "C1", **SAME, city="Bruges", founded="")
    third = hub.put("erp", "E1", phone="025550100")
    assert hub.golden("E1").items() >= {"city": "Bruges", "founded": "1990-01-01", "phone": "+3225550100"}.items()
    sources = {field["name"]: field["source"] for field in explain(*hub.at, hub.id("E1"))["fields"]}
    assert sources["city"] == {"publisher": "crm", "key": "C1", "batch": second["batch"]}
    assert sources["phone"] == {"publisher": "erp", "key": "E1", "batch": third["batch"]}
    hub.put("erp", "E1", city="")
    assert hub.golden("E1")["city"] is None


@pytest.mark.parametrize(
    ("declaration", "values", "survivor"),
    [
        ('rank = ["crm", "erp"]', ["a", "b", "c"], "b"),
        ('rank = ["crm", "erp"]', ["a", None, "c"], "a"),
        ('survive = "frequent"', ["a", "a", "c"], "a"),
        ('survive = "longest"', ["a", "bbb", "cc"], "bbb"),
        ('kind = "decimal", survive = "largest"', ["10", "9.5", "-20"], 10),
        ('kind = "integer", survive = "smallest"', ["9", "10", "100"], 9),
        ('kind = "date", survive = "smallest"', ["2020-02-01", "2019-12-31", "2021-01-01"], "2019-12-31"),
    ],
)
def test_a_field_can_have_another_rule(configure, location, declaration, values, survivor):
    configure(with_city(declaration))
    hub = Hub(location)
    hub.send(
        "",
        *(
            {"publisher": code, "key": code, **SAME, "city": value}
            for code, value in zip(("erp", "crm", "shop"), values, strict=True)
        ),
    )
    assert hub.golden("erp")["city"] == survivor


def test_a_changed_ranking_applies_to_what_is_loaded(pair, configure):
    pair.put("crm", "C1", city="Bruges")
    pair.take("erp")
    assert len(configure(with_city('rank = ["erp"]')).batches) == 1
    assert pair.golden("E1")["city"] == "Ghent"
    assert [pair.news(code)[0][2] for code in ("erp", "crm")] == [{"city": "Ghent"}] * 2


def test_a_malformed_value_warns_and_never_survives(pair):
    pair.put("erp", "E1", founded="1990-02-28")
    result = pair.put("crm", "C1", founded="1990-02-31")
    assert (result["status"], result["counts"]["customer"]["updated"]) == ("warning", 1)
    pair.put("erp", "E1", founded="soon")
    assert pair.golden("C1")["founded"] == "1990-02-28"
    assert explain(*pair.at, pair.id("C1"))["links"][0]["sent"]["founded"] == "1990-02-31"


def test_an_override_beats_all_until_it_is_lifted(pair):
    pair.decide("override", pair.id("E1"), {"city": "Lille", "phone": "02 555 01 00", "email": None})
    pair.take("erp")
    pair.put("crm", "C1", city="Bruges")
    assert pair.golden("E1").items() >= {"city": "Lille", "phone": "+3225550100", "email": None}.items()
    pair.decide("lift", pair.id("E1"), ["city", "email"])
    assert pair.news("erp") == [("update", "E1", {"email": "info@acme.example", "city": "Bruges"})]


@pytest.mark.parametrize("values", [{"founded": "1990-02-31"}, {"name": ""}])
def test_an_override_is_checked(pair, values):
    result = pair.decide("override", pair.id("E1"), values)
    assert (result["status"], len(codes(result)), pair.read("erp")) == ("failed", 1, [])
