import pytest

from benchmarks import matching_sets as sets
from tests.hub.golden.matching.ledger import Ledger


@pytest.mark.parametrize("name", [name for name in sets.TARGETS if name not in ("places_toronto", "febrl4")])
def test_accuracy(location, shared_data, name):
    labelled = sets.public(name, shared_data / "matching")
    found = labelled.accuracy(Ledger(location, labelled.kinds).send(labelled.records).golden)
    assert found.f1 >= sets.TARGETS[name]
    # The labels of Amazon-Google have gaps.
    assert found.precision >= (0.7 if name == "amazon_google" else 0.95)


def test_one_in_a_hundred_look_alikes_is_merged_at_most(location, shared_data):
    for planted, labelled in sets.look_alikes(shared_data / "matching").items():
        merged = labelled.planted_merged(Ledger(location, labelled.kinds).send(labelled.records).golden)
        assert merged <= labelled.records["key"].str.starts_with("planted").sum() / 100, planted
