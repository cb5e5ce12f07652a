import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.golden.matching import match
from tests.hub.golden.matching.ledger import Ledger

KINDS = {"email": "email", "phone": "phone"}
RULES = [{"exact": ["email"]}, {"exact": ["phone"]}]
ONE, OTHER = {"email": "one@x.example"}, {"email": "other@x.example"}
PHONE = {"phone": "555 0101"}


@pytest.fixture
def ledger(location):
    return Ledger(location, KINDS, RULES, single_link=["erp"])


def test_a_linked_contribution_stays_linked_and_is_found_by_its_new_values(ledger):
    ledger.send({"a": ONE, "b": ONE, **{f"x{n}": {"phone": f"0470 55 01 {n}"} for n in range(20)}})
    ledger.send({"b": OTHER})
    ledger.send({"c": OTHER})
    assert "a b c" in ledger.groups


def test_a_match_with_two_golden_records_waits_for_a_steward(ledger):
    ledger.send({"a": ONE, "b": OTHER}).send({"b": ONE}).send({"c": ONE})
    assert ledger.groups == {"a", "b"}
    assert ledger.waiting == {"c": "several_matches"}
    assert ledger.candidates("c") == ["a", "b"]


@pytest.mark.parametrize("many", [1, 200])
def test_a_change_to_a_linked_record_has_those_that_wait_near_it_decided_again(ledger, monkeypatch, many):
    monkeypatch.setattr(match, "_MANY_LINKED", many)
    monkeypatch.setattr(match, "_GROWTH", 100)
    ledger.send({"a": ONE, "b": OTHER}).send({"b": ONE}).send({"c": ONE})
    ledger.send({"a": ONE | PHONE, "b": OTHER})
    assert (ledger.groups, ledger.waiting) == ({"a c", "b"}, {})
    ledger.send({"a": ONE, "b": OTHER | PHONE})
    assert ledger.groups == {"a c", "b"}


def test_new_records_do_not_bridge_golden_records_between_them(ledger):
    ledger.send({"a": ONE, "b": OTHER})
    ledger.send({"c": ONE | PHONE, "d": OTHER | PHONE})
    assert (ledger.groups, ledger.waiting) == ({"a c", "b"}, {"d": "several_matches"})


@pytest.mark.parametrize("batches", [["abc"], ["ab", "c"], ["a", "bc"]])
def test_a_record_with_one_records_email_and_anothers_phone_waits(ledger, batches):
    records = {"a": ONE | {"phone": "555 0199"}, "b": OTHER | PHONE, "c": ONE | PHONE}
    for keys in batches:
        ledger.send({key: records[key] for key in keys})
    assert (ledger.groups, ledger.waiting) == ({"a", "b"}, {"c": "several_matches"})
    assert ledger.candidates("c") == ["a", "b"]


def test_a_chain_in_which_nothing_differs_is_one_thing(ledger):
    assert ledger.send({"a": ONE, "b": PHONE, "c": ONE | PHONE}).groups == {"a b c"}


def test_a_second_record_of_a_single_link_publisher_waits(ledger):
    ledger.send({"a": ONE, "b": ONE, "c": OTHER}, "erp")
    assert (ledger.groups, ledger.waiting) == ({"a", "c"}, {"b": "multiple_links"})
    ledger.send({"d": ONE, "e": ONE}).send({"f": OTHER}, "erp")
    assert ledger.groups == {"a d e", "c"}
    assert (ledger.candidates("f"), ledger.waiting["f"]) == (["c"], "multiple_links")

    ledger.send({"f": {"email": "corrected@x.example"}}, "erp")
    assert "f" in ledger.groups


_records = st.dictionaries(
    st.sampled_from("abcdefghij"),
    st.fixed_dictionaries(
        {
            "publisher": st.sampled_from(["crm", "erp"]),
            "email": st.sampled_from([None, "1@x", "2@x", "3@x"]),
            "phone": st.sampled_from([None, "555 0101", "555 0102", "555 0103"]),
        }
    ),
    min_size=1,
)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(_records, min_size=2, max_size=3))
def test_any_batches_keep_links_and_constraints_whatever_the_order_of_their_rows(new_location, batches):
    forward, backward = (Ledger(new_location(), KINDS, RULES, single_link=["erp"]) for _ in range(2))
    for batch in batches:
        before = forward.golden
        forward.send(batch)
        backward.send(dict(reversed(batch.items())))
        assert before.items() <= forward.golden.items()
        assert (forward.groups, forward.waiting) == (backward.groups, backward.waiting)
        assert all(forward.waiting.values())
        links = [id for (id,) in forward.run("SELECT golden_id FROM {table} WHERE publisher = 'erp'") if id]
        assert len(links) == len(set(links))
