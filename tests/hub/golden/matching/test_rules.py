import random
from itertools import combinations

import polars as pl
import pytest
from pydantic import ValidationError
from rapidfuzz import fuzz

from hub.config.match_rules import Rule, check_rules
from hub.golden.matching.reasons import describe
from tests.hub.golden.matching.ledger import Ledger

KINDS = {"name": "organisation", "email": "email", "postcode": "postcode", "phone": "phone"}
RULES = [{"exact": ["email"]}, {"exact": ["postcode"], "similar": {"name": 0.9}}]


@pytest.fixture
def ledger(location):
    return Ledger(location, KINDS, RULES)


def test_each_link_names_the_first_rule_that_holds(ledger):
    acme = {"name": "Acme Industries Ltd", "email": "info@acme.example", "postcode": "SW1A 1AA"}
    ledger.send({"a": acme})
    ledger.send({"b": acme | {"email": "INFO@acme.example"}})
    ledger.send(
        {"c": {"name": "ACMÉ Industrie N.V.", "postcode": "sw1a1aa"}, "d": acme | {"email": "", "postcode": "1"}}
    )
    assert ledger.groups == {"a b c", "d"}
    assert ledger.reason("b") == {"with": ledger.id("a"), "rule": 1, "fields": ["email"]}
    assert describe(ledger.reason("c")) == "Rule 2 matched on postcode, name."


def test_blank_never_matches_blank(ledger):
    ledger.send(
        {
            key: {"name": "Acme", "email": blank, "postcode": blank}
            for key, blank in zip("abcd", ["", "", None, None], strict=True)
        }
    )
    ledger.send({key: {"name": None, "postcode": "1000"} for key in "ef"})
    assert ledger.groups == set("abcdef")


def test_matches_by_two_rules_are_two_matches(ledger):
    ledger.send({"a": {"email": "a@x.example"}, "b": {"name": "Acme", "postcode": "1000"}})
    ledger.send({"c": {"email": "a@x.example", "name": "Acme", "postcode": "1000"}})
    assert (ledger.groups, ledger.waiting) == ({"a", "b"}, {"c": "several_matches"})


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(("email", value) for value in ("n/a", "-", "Unknown", "noemail@x.example", "no-reply@x.example")),
        *(("phone", value) for value in ("0000000000", "+32 999 999 999", "123456789", "0", "n/a", "12")),
        *(("identifier", value) for value in ("N.A.", "000000", "BE0000000000", "TBD", "xxx", "999999999")),
        *(("text", value) for value in ("not available", "?", "NULL")),
        ("url", "http://"),
    ],
)
def test_a_placeholder_links_nothing(location, kind, value):
    ledger = Ledger(location, {"it": kind}, [{"exact": ["it"]}]).send({"a": {"it": value}, "b": {"it": value}})
    assert ledger.groups == {"a", "b"}


@pytest.mark.parametrize(
    ("kind", "one", "other", "same"),
    [
        ("organisation", "Oak Property 2018 Ltd", "Oak Property 2019 Ltd", False),
        ("organisation", "Northwind Fund II LP", "Northwind Fund III LP", False),
        ("organisation", "Erste Windpark Beteiligung GmbH", "Zweite Windpark Beteiligung GmbH", False),
        ("organisation", "Fünfte Windpark Beteiligung Nord GmbH", "5. Windpark Beteiligung Nord GmbH", True),
        ("organisation", "Northwind Capital Fund LP", "Northwind Capital Fund II LP", False),
        ("organisation", "Northwind 2018 Fund 1", "Northwind 2018 Fund 2", False),
        ("text", "Riverside Offices Block A", "Riverside Offices Block B", False),
        ("address", "12 Northumberland Road", "14 Northumberland Road", False),
        ("organisation", "Northwind Fund II LP", "Northwind Fund 2 L.P.", True),
        ("organisation", "Oak Property 2018 Ltd", "Oak Proprety 2018", True),
        ("organisation", "株式会社ノースウィンド", "ノースウィンド(株)", True),
        ("identifier", "BE0123456749", "BE0123456748", True),
    ],
)
def test_similar_names_with_other_numbers_are_two_things(location, kind, one, other, same):
    ledger = Ledger(location, {"it": kind}, [{"similar": {"it": 0.9}}]).send({"a": {"it": one}, "b": {"it": other}})
    assert ledger.groups == ({"a b"} if same else {"a", "b"})


def test_a_value_that_too_many_share_is_a_placeholder(location):
    ledger = Ledger(location, KINDS, [{"exact": ["email"], "max_shared": 150}])
    emails = ["sales@x.example"] * 151 + ["group@x.example"] * 140
    ledger.send(pl.DataFrame({"email": emails}).with_columns(key=pl.row_index().cast(pl.String)))
    assert sorted(len(group.split()) for group in ledger.groups) == [1] * 151 + [140]
    assert "max_shared" in ledger.matched.notes[0][1]

    ledger.send({"late": {"email": "sales@x.example"}, "member": {"email": "group@x.example"}})
    assert sorted(len(group.split()) for group in ledger.groups) == [1] * 152 + [141]


@pytest.mark.parametrize("exact", [["postcode"], []])
def test_similar_names_are_found_in_a_block_too_large_to_compare_in_full(location, exact):
    draw = random.Random(1)
    names = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=14)) for _ in range(3000)]
    typos = {f"typo{at}": names[at][:at] + "é" + names[at][at:] for at in range(15)}
    ledger = Ledger(location, KINDS, [{"exact": exact, "similar": {"name": 0.9}}])
    for batch in (dict(enumerate(names)), typos):
        ledger.send({str(key): {"name": name, "postcode": "1000"} for key, name in batch.items()})
    assert {group for group in ledger.groups if " " in group} == {f"{at} typo{at}" for at in range(15)}


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_is_clustered_as_by_comparing_every_pair(ledger, seed):
    draw = random.Random(seed)
    records = {
        f"{number:03}": {
            "name": draw.choice(["northwind", "fabrikam", "contoso"])
            + "".join(draw.choices("xy", k=draw.randrange(4))),
            "email": draw.choice([None, f"{draw.randrange(300)}@x.example"]),
            "postcode": draw.choice([None, str(1000 + draw.randrange(12))]),
        }
        for number in range(200)
    }
    ledger.send(records)
    assert set(ledger.waiting.values()) <= {"several_matches"}
    assert all(len(ledger.candidates(key)) > 1 for key in ledger.waiting)
    records = {key: record for key, record in records.items() if key not in ledger.waiting}
    assert len(records) > 160
    groups = {key: {key} for key in records}
    for (one, a), (other, b) in combinations(records.items(), 2):
        same = {name for name, value in a.items() if value and value == b[name]}
        if "email" in same or ("postcode" in same and fuzz.ratio(a["name"], b["name"]) >= 90):
            joined = groups[one] | groups[other]
            groups.update(dict.fromkeys(joined, joined))
    assert ledger.groups == {" ".join(sorted(group)) for group in groups.values()}


@pytest.mark.parametrize("rule", [{}, {"similar": {"name": 90}}, {"exact": ["name"], "similar": {"name": 0.9}}])
def test_a_rule_that_cannot_work_is_refused(rule):
    with pytest.raises(ValidationError):
        Rule(**rule)


def test_a_rule_names_fields_of_its_domain():
    with pytest.raises(ValueError, match="rule 2 names 'mail'"):
        check_rules([Rule(exact=["name"]), Rule(exact=["mail"])], KINDS)
