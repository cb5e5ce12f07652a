import pytest
from django.db import transaction

from benchmarks import matching_sets as sets
from hub.golden.matching.edges import is_link
from hub.golden.matching.match import relearn
from tests.hub.golden.matching.ledger import Ledger

FIRM = {"name": "organisation", "street": "address", "phone": "phone"}
ACME = {"name": "Acme Tools", "street": "1 Dock Road"}
MOVED = ACME | {"street": "3 Dock Road", "phone": "+3235550101"}


def test_a_waiting_record_is_linked_once_it_is_answered_the_same(location):
    ledger = Ledger(location, FIRM).send({"a": ACME | {"phone": MOVED["phone"]}}).send({"b": MOVED})
    assert ledger.waiting == {"b": "uncertain_match"}
    assert ledger.answer([("a", "b", True)]).send({"b": MOVED}).groups == {"a b"}
    assert ledger.reason("b") == {"with": ledger.id("a"), "answered": True}


def test_different_holds_for_the_whole_golden_record(location):
    first = ACME | {"phone": MOVED["phone"]}
    ledger = Ledger(location, FIRM).send({"a": first, "b": first}).send({"c": MOVED})
    assert ledger.answer([("a", "c", False)]).send({"c": first}).groups == {"a b", "c"}
    assert ledger.probe.merges() == []
    assert ledger.probe.duplicates().is_empty()


@pytest.mark.parametrize("rules", [[], [{"exact": ["name"]}]])
def test_records_with_nothing_in_common_are_merged_on_an_answer(location, rules):
    ledger = Ledger(location, FIRM, rules).send({"a": ACME, "b": {"name": "Zenith"}})
    assert ledger.answer([("a", "b", True)]).probe.merges() == [sorted(ledger.golden.values())]


@pytest.mark.parametrize("rules", [[], [{"exact": ["name"]}]])
def test_an_empty_domain_has_nothing_to_ask(location, rules):
    for kinds in (FIRM, {"name": "person_name"}):
        probe = Ledger(location, kinds, rules).probe
        assert probe.questions(5).is_empty()
        assert probe.duplicates().is_empty()
        assert probe.candidates([{"name": "Acme"}]).is_empty()
        assert (probe.merges(), probe.expected_precision()["pairs"].sum()) == ([], 0)


@pytest.mark.parametrize("make", [sets.customers, sets.companies])
def test_no_pair_is_asked_twice_and_precision_rises_with_the_threshold(location, make):
    labelled = make(1000, missing=0.3)
    ledger = Ledger(location, labelled.kinds).send(labelled.records)
    key, cluster = dict(ledger.run("SELECT id, key FROM {table}")), dict(labelled.records["key", "cluster"].rows())
    asked = []
    for _ in range(3):
        pairs = [(key[one], key[other]) for one, other in ledger.probe.questions(10)["one", "other"].rows()]
        ledger.answer([(one, other, cluster[one] == cluster[other]) for one, other in pairs])
        asked += pairs
    assert len(set(asked)) == 30
    assert ledger.probe.lesson.weights
    expected = ledger.probe.expected_precision()
    assert expected["pairs"].is_sorted(descending=True)
    assert 0.8 < expected["precision"][0] <= expected["precision"][-1] <= 1


def test_the_pairs_that_are_expected_are_those_of_a_rematch(location):
    labelled = sets.customers(1500, missing=0.4).shuffled()
    ledger = Ledger(location, labelled.kinds).send(labelled.records[:1220]).send(labelled.records[1220:])
    expected = ledger.probe.expected_precision()
    with transaction.atomic():
        relearn(location, ledger.domain, ledger.contributions, whole=True)
    _, edges = ledger.probe.edges()
    assert expected["pairs"].to_list() == [len(edges.filter(is_link(each))) for each in expected["threshold"]]


def test_the_pairs_of_a_sample_are_scaled_to_the_domain(location, monkeypatch):
    labelled = sets.companies(3000).shuffled()
    ledger = Ledger(location, labelled.kinds).send(labelled.records)
    whole = ledger.probe.expected_precision()["pairs"].to_list()
    monkeypatch.setattr("hub.golden.matching.probe._SAMPLE", 500)
    assert ledger.probe.expected_precision()["pairs"].to_list() == pytest.approx(whole, rel=0.25)


def test_a_waiting_pair_is_asked_before_those_that_are_surely_linked(location):
    firms = sets.companies(40, duplicates=0, missing=0).records.select("key", *FIRM)
    first = ACME | {"phone": MOVED["phone"]}
    ledger = Ledger(location, FIRM).send(firms).send(firms.with_columns(key="new" + firms["key"]), "erp")
    ledger.send({"a": first}).send({"b": MOVED}, "erp")
    assert ledger.probe.questions(1).select("one", "other").row(0) == (ledger.id("a"), ledger.id("b"))
