from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from benchmarks import matching_sets as sets
from hub.config.match_rules import Rule
from hub.golden.matching import evidence, store
from hub.models import MatchBucket, MatchIndex
from tests.hub.golden.matching.ledger import Ledger

PEOPLE = sets.people(2000, duplicates=0)
FIRST = PEOPLE.records.row(0, named=True)
COPY = {name: FIRST[name] for name in PEOPLE.kinds}


@pytest.fixture
def ledger(location):
    return Ledger(location, PEOPLE.kinds).send(PEOPLE.records)


def stored(location):
    return b"".join(MatchBucket.objects.of(location).order_by("recent", "number").values_list("entries", flat=True))


def test_a_new_record_is_compared_with_few_stored_ones(ledger, monkeypatch):
    sizes, read = [], evidence.Evidence.read
    monkeypatch.setattr(evidence.Evidence, "read", lambda *given: sizes.append(len(got := read(*given))) or got)
    golden = ledger.send({"copy": COPY}).golden
    assert golden["copy"] == golden[FIRST["key"]]
    assert sum(sizes) < 100


def test_statements_do_not_grow_with_the_rows(ledger):
    def statements(size):
        with CaptureQueriesContext(connection) as queries:
            ledger.send({f"{size}-{n}": COPY for n in range(size)})
        return len(queries)

    assert statements(3) == statements(300)


def test_a_rollback_takes_the_index_back(ledger, location):
    before = stored(location)
    with transaction.atomic():
        ledger.send({"copy": COPY})
        assert stored(location) != before
        transaction.set_rollback(True)
    assert stored(location) == before


def test_a_deleted_record_is_no_match_until_it_is_restored(ledger):
    ledger.run("DELETE FROM {table} WHERE key = %(key)s", key=FIRST["key"])
    assert "copy" in ledger.send({"copy": COPY}).groups
    assert f"{FIRST['key']} copy" in ledger.send({FIRST["key"]: COPY}).groups


def test_the_model_is_learned_again_as_the_domain_grows(ledger, location):
    more = sets.people(600, seed=1).records.with_columns(key="more" + pl.col("key"))
    ledger.send(more[:400])
    assert MatchIndex.objects.of(location).get().built_from == 2000
    ledger.send(more[400:])
    assert MatchIndex.objects.of(location).get().built_from == 2600


def test_a_changed_domain_is_indexed_again(ledger):
    ledger.domain = replace(ledger.domain, rules=[Rule(exact=["national_number"])])
    assert f"{FIRST['key']} copy" in ledger.send({"copy": {"national_number": FIRST["national_number"]}}).groups


def test_nothing_of_an_erased_contribution_stays(ledger, location):
    def holders():
        return set((np.frombuffer(stored(location), "<u8") & np.uint64(2**40 - 1)).tolist())

    ledger.send({FIRST["key"]: COPY | {"surname": "Remarried"}})
    before, erased = holders(), ledger.id(FIRST["key"])
    store.forget(location, ledger.domain.name, [erased])
    assert before - holders() == {erased}
    assert FIRST["surname"].lower() not in str(MatchIndex.objects.of(location).get().model)
    other = PEOPLE.records.row(1, named=True)
    assert f"{other['key']} copy" in ledger.send({"copy": {name: other[name] for name in PEOPLE.kinds}}).groups


def test_fields_may_have_any_name_and_kind(location):
    kinds = {"id": "identifier", "^a.*$": "organisation", "*": "decimal", "with": "datetime", 'k"ey{}': "boolean"}
    record = dict(zip(kinds, ["BE0123456749", 'Acme, "the"\nfirm', "1.5", "2026-01-01T10:00:00Z", "true"], strict=True))
    for rules in ([], [{"exact": ["*", "id"], "similar": {"^a.*$": 0.9}}]):
        assert Ledger(location, kinds, rules).send({"a": record, "b": record}).groups == {"a b"}
