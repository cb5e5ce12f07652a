"""With and without the shortcuts, a series of files gives the same reports and records."""

import json
import random

import pytest

from hub.models import Event, Site
from tests.hub.engine.helpers import changes, counts, document


@pytest.fixture
def small_chunks(monkeypatch):
    def from_cells(cells, block_bytes=200):
        monkeypatch.setattr("hub.engine.fast_path.shortcuts.CREATE_FROM_CELLS", cells)
        monkeypatch.setattr("hub.engine.fast_path.shortcuts.SKIP_FROM_CELLS", cells)
        monkeypatch.setattr("uploads.readers.text.BLOCK_BYTES", block_bytes)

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


def random_estate(chance):
    """A file for each entity. Most rows are sound and the same each time."""

    def rarely(usual, *odd):
        return chance.choice(odd) if chance.random() < 0.06 else usual

    def site(number):
        return rarely(f"S{number % 8}", "S0", "s1", "Nowhere", "", None)

    def sources(number):
        return rarely([f"M{number % 8 + 8}", f"M{number % 8}"], ["M1", "M2"], [f"M{number % 8}", "Gone"], [], None)

    def time(usual):
        clock_changes = ("2026-03-29 02:30", "2026-10-25 02:30", "2026-10-25 12:00", "2026-11-01 01:30")
        return rarely(usual, *clock_changes, "2026-07-01T08:30:00.25+02:00", "1880-01-01 00:00", "", None)

    zones = ("Europe/Brussels", "America/New_York", "")
    estate = {
        "sites": [
            {"key": f"S{n}", "time_zone": rarely(zones[n % 3], *zones), "new_key": rarely(None, f"T{n}")}
            for n in range(8)
        ],
        "sources": [
            {"key": f"M{n}", "site": site(n), "tags": rarely(["b", "a"], ['5" pipe', "a\\b", "{x,y}", "NULL"], [])}
            | {"operation": rarely(None, "delete")}
            for n in range(24)
        ],
        "events": [
            {"key": f"E{n}", "site": site(n), "sources": sources(n)}
            | {"start": time(f"2026-{n % 7 + 1:02}-01 08:00"), "end": time("2026-07-01 09:00")}
            for n in range(40)
        ],
        "users": [
            {"key": f"U{n}", "email": rarely(f"u{n}@example.org", "", None), "sites": [site(n) or "S1", "S2"]}
            | {"sources": sources(n)}
            for n in range(30)
        ],
    }
    return {
        name: [{field: value for field, value in record.items() if value is not None} for record in records]
        for name, records in estate.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_the_shortcuts_change_no_reference_or_time(upload, records, new_location, small_chunks, monkeypatch, seed):
    monkeypatch.setattr("hub.engine.fast_path.targets.BLOCK_ROWS", 5)

    def outcome(from_cells):
        small_chunks(from_cells, block_bytes=1500)
        location, chance, reports = new_location(), random.Random(seed), []
        for _ in range(3):
            files = list(random_estate(chance).items())
            if chance.random() < 0.3:
                chance.shuffle(files)
                reports.append(upload("estate.json", json.dumps(dict(files)), location=location))
            else:
                reports += [upload(f"{name}.json", json.dumps(rows), location=location) for name, rows in files]
        stored = [records(entity, location) for entity in ("site", "source", "event", "user")]
        return [(r["status"], r["counts"], r["messages"], changes(r)) for r in reports], stored

    assert outcome(from_cells=0) == outcome(from_cells=10**9)


def test_the_same_row_is_not_skipped_once_it_means_something_else(upload, records, small_chunks, location):
    small_chunks(0)
    events = "key,site,start\nE,A,2026-07-01 08:00\n"
    upload("sites.csv", "key,time_zone\nA,Europe/Brussels\nB,Europe/Brussels\n")
    upload("events.csv", events)
    assert Event.objects.of(location).get().fingerprint
    assert counts(upload("events.csv", events), "event") == {"unchanged": 1}

    upload("sites.csv", "key,time_zone\nA,UTC\n")
    assert counts(upload("events.csv", events), "event") == {"updated": 1}
    assert Event.objects.of(location).get().start.hour == 8

    upload("sites.csv", "key,new_key\nA,Former\n")
    upload("sites.csv", "key,time_zone\nA,UTC\n")
    assert counts(upload("events.csv", events), "event") == {"updated": 1}
    assert records("event")["E"]["site"] == "A"


def test_rows_that_come_before_a_change_to_their_site_see_that_change(upload, small_chunks, location):
    small_chunks(0)
    upload("sites.csv", "key,time_zone\nA,Europe/Brussels\n")
    events, sites = [{"key": "E", "site": "A", "start": "2026-07-01 08:00"}], [{"key": "A", "time_zone": "UTC"}]
    upload("estate.json", document(events=events, sites=sites))
    assert Event.objects.of(location).get().start.hour == 8
