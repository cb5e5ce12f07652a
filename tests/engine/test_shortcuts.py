"""With and without the shortcuts, a series of files gives the same reports and records."""

import random

import pytest

from hub.models import Site
from tests.engine.helpers import changes, counts


@pytest.fixture
def small_chunks(monkeypatch):
    def from_cells(cells):
        monkeypatch.setattr("hub.engine.shortcuts.CREATE_FROM_CELLS", cells)
        monkeypatch.setattr("hub.engine.shortcuts.SKIP_FROM_CELLS", cells)

    monkeypatch.setattr("uploads.readers.text.BLOCK_BYTES", 200)
    return from_cells


def random_file(chance):
    keys = [f"S{n}" for n in range(40)] + [f"S{n}" for n in chance.sample(range(40), chance.choice([0, 0, 2]))]

    def rarely(odd, usual=""):
        return chance.choice(odd) if chance.random() < 0.05 else usual

    return "key,name,country,floor,operation\n" + "".join(
        f"{key},{rarely(['', 'x'], 'Name')},{rarely(['Belgum', 'France'], 'BE')},{rarely(['1'])},{rarely(['delete'])}\n"
        for key in keys
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_shortcuts_change_no_result(upload, undo, records, new_location, small_chunks, seed):
    def outcome(from_cells):
        small_chunks(from_cells)
        location, chance = new_location(), random.Random(seed)
        reports = [upload("sites.csv", random_file(chance), location=location) for _ in range(2)]
        reports += [undo(reports[-1]), upload("sites.csv", random_file(chance), location=location)]
        return [(r["status"], r["counts"], r["messages"], changes(r)) for r in reports], records("site", location)

    assert outcome(from_cells=0) == outcome(from_cells=10**9)


def test_a_row_is_skipped_only_while_nothing_else_has_written_its_record(upload, undo, records, small_chunks, location):
    small_chunks(0)
    first, second = "key,name\nA,One\nB,Two\n", "key,name\nA,Uno\nB,Two\n"
    upload("sites.csv", first)
    assert not Site.objects.of(location).filter(fingerprint=None).exists()
    undo(upload("sites.csv", second))
    assert counts(upload("sites.csv", second), "site") == {"updated": 1, "unchanged": 1}
    assert counts(upload("sites.csv", first.replace("name", "city")), "site") == {"updated": 2}
    assert counts(upload("sites.csv", first), "site") == {"updated": 1, "unchanged": 1}
    assert records("site")["A"]["name"] == "One"
