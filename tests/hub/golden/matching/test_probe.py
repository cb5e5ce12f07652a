import numpy as np
import pytest

from benchmarks import matching_sets as sets
from hub.golden.matching import store
from hub.golden.matching.edges import ends
from hub.golden.matching.probe import Probe
from tests.hub.golden.matching.ledger import Ledger

CASES = [(sets.people, []), (sets.companies, []), (sets.companies, [{"exact": ["phone"]}])]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(("make", "rules"), CASES)
def test_a_record_that_is_not_stored_finds_its_stored_copy(location, make, rules, indexed):
    labelled = make(300, duplicates=0)
    ledger = Ledger(location, labelled.kinds, rules).send(labelled.records)
    if not indexed:
        store.drop(location, ledger.domain.name)
    known = labelled.records.drop_nulls().row(0, named=True)
    found = Probe(location, ledger.domain, ledger.contributions).candidates([{}, known])
    best = found.row(0, named=True)
    assert (best["record"], best["golden_id"], best["held"]) == (1, ledger.golden[known["key"]], False)
    assert best.get("probability", 1) > 0.9


@pytest.mark.parametrize(("make", "rules"), CASES)
def test_two_golden_records_that_became_alike_are_an_edge(location, make, rules):
    labelled = make(300, duplicates=0)
    ledger = Ledger(location, labelled.kinds, rules).send(labelled.records)
    one, other = labelled.records.drop_nulls().head(2).to_dicts()
    ledger.send({other["key"]: one})
    probe, ids = Probe(location, ledger.domain, ledger.contributions), {ledger.id(one["key"]), ledger.id(other["key"])}
    for asked in (None, np.array([min(ids)])):
        pool, edges = probe.edges(asked)
        left, right = ends(edges.filter(edges["probability"] > 0.9))
        assert set(pool.records["id"].gather([*left, *right])) == ids
    assert probe.merges() == [sorted(ledger.golden[each["key"]] for each in (one, other))]
    assert list(probe.duplicates().row(0)[:2]) == probe.merges()[0]
