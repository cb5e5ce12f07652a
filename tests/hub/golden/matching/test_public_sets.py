import pytest

from benchmarks import matching_sets as sets
from tests.hub.golden.matching.ledger import Ledger


@pytest.mark.parametrize(
    ("name", "f1"),
    [("febrl1", 0.99), ("febrl2", 0.99), ("febrl4", 0.99), ("fake_1000", 0.9515), ("fodors_zagats", 0.915)],
)
def test_accuracy(location, shared_data, name, f1):
    labelled = sets.public(name, shared_data / "matching")
    found = labelled.accuracy(Ledger(location, labelled.kinds).send(labelled.records).golden)
    assert found.f1 >= f1
    assert found.precision >= 0.985


def test_one_in_a_hundred_look_alikes_is_merged_at_most(location, shared_data):
    for planted, labelled in sets.look_alikes(shared_data / "matching").items():
        merged = labelled.planted_merged(Ledger(location, labelled.kinds).send(labelled.records).golden)
        assert merged <= labelled.records["key"].str.starts_with("planted").sum() / 100, planted
