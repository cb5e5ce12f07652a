import pytest

from tests.hub.golden.hub import codes


@pytest.fixture
def three(hub):
    """A of erp, B of crm and C of shop. Each has an override."""
    for publisher, key in (("erp", "A"), ("crm", "B"), ("shop", "C")):
        hub.put(publisher, key, name=key)
    for key, values in (
        ("A", {"city": "Ghent"}),
        ("B", {"name": "Birch", "city": "Namur"}),
        ("C", {"founded": "1990-01-01"}),
    ):
        hub.decide("override", hub.id(key), values)
    return hub


@pytest.mark.parametrize("leaving", [("crm", "B"), ("erp", "A")])
def test_a_split_that_reverses_a_merge_gives_back_the_id_and_the_overrides(three, leaving):
    before = three.export()
    three.decide("merge", [three.id("A"), three.id("B")])
    merged = three.export()
    result = three.decide("split", three.id("A"), [leaving])
    assert (three.export(), codes(result), result["status"]) == (before, ["merge_reversed"], "done")
    assert three.open("erp").news("erp")[0] == ("update", "A", {"city": "Ghent"})
    three.undo(result)
    assert three.export() == merged


@pytest.mark.parametrize(
    ("merges", "splits"), [(["ABC"], "AB"), (["BC", "AB"], "BC"), (["BC", "AB"], "CB"), (["CB", "AC"], "AB")]
)
def test_several_merges_come_apart_in_any_order(three, merges, splits):
    before = three.export()
    for keys in merges:
        three.decide("merge", [three.id(key) for key in keys])
    for key in splits:
        three.decide("split", three.id(key), [({"A": "erp", "B": "crm", "C": "shop"}[key], key)])
    assert three.export() == before


def test_what_came_after_the_merge_is_kept(three):
    kept, old = three.id("A"), three.id("B")
    three.put("crm", "B", email="info@birch.example")
    three.decide("merge", [kept, old])
    three.decide("override", kept, {"name": "Alder"})
    three.put("shop", "B2", name="B", email="info@birch.example")
    three.decide("split", kept, [("crm", "B"), ("shop", "B2")])
    assert [(three.id(key), three.golden(key)["name"]) for key in ("A", "B2")] == [(kept, "Alder"), (old, "Birch")]


def test_any_other_split_says_where_the_overrides_go(pair):
    pair.decide("override", pair.id("E1"), {"name": "Alder"})
    (message,) = pair.decide("split", pair.id("E1"), [("crm", "C1")], preview=True)["messages"]
    assert f"The overrides of name stay on golden record {pair.id('E1')}." in message["message"]
