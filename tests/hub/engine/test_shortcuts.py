"""With and without the shortcuts, a series of files gives the same reports and records."""

import json
import random

import polars as pl
import pytest
from psycopg.sql import SQL

from hub.config.document import get_configuration
from hub.engine import plan, rules
from hub.engine.fast_path.key_filter import KeyFilter
from hub.models import Contribution, Event, Site
from tests.hub.engine.helpers import changes, counts, document, send
from tests.hub.lists.finding import matching


def random_file(chance):
    keys = [f"S{n}" for n in range(40)] + [f"S{n}" for n in chance.sample(range(40), chance.choice([0, 2, 9]))]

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
def test_the_shortcuts_change_no_reference_or_time(
    upload, records, new_location, small_chunks, monkeypatch, taken, seed
):
    monkeypatch.setattr("hub.engine.fast_path.targets.BLOCK_ROWS", 5)

    def outcome(from_cells):
        small_chunks(from_cells, block_bytes=1500)
        location, chance, reports = new_location(), random.Random(seed), []
        for turn in range(3):
            files = list(random_estate(chance).items())
            if turn == seed:
                chance.shuffle(files)
                reports.append(upload("estate.json", json.dumps(dict(files)), location=location))
            else:
                reports += [upload(f"{name}.json", json.dumps(rows), location=location) for name, rows in files]
        stored = [records(entity, location) for entity in ("site", "source", "event", "user")]
        return [(r["status"], r["counts"], r["messages"], changes(r)) for r in reports], stored

    by_the_plan = outcome(from_cells=10**9)
    assert not taken.total()
    assert outcome(from_cells=0) == by_the_plan
    assert {entity for entity, _ in +taken} >= {"event", "user"}
    assert {shortcut for _, shortcut in +taken} == {"created", "skipped"}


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


class NoShops(rules.Rule):
    def breaches(self, row):
        is_shop = SQL("{} = 'Shop'").format(row.planned(row.entity.field["name"]))
        yield rules.Breach("name", "no_shops", is_shop, "No shops.")


def test_a_rule_without_a_counterpart_is_never_skipped(upload, small_chunks, taken, monkeypatch):
    small_chunks(0)
    stored = "key,name\nA,Shop\nB,Depot\n"
    upload("sites.csv", stored)
    assert +taken == {("site", "created"): 2}
    usual = rules.in_force
    monkeypatch.setattr(rules, "in_force", lambda entity: [*usual(entity), NoShops()])
    monkeypatch.setattr(plan, "_statement", plan._statement.__wrapped__)  # Its cache takes the rules for fixed.
    report = upload("sites.csv", stored + "C,Shop\nD,Depot\n")
    assert counts(report, "site") == {"created": 1, "unchanged": 1, "rejected": 2}
    assert taken.total() == 2


@pytest.mark.parametrize(
    ("zone", "local", "in_utc"),
    [
        ("Europe/Brussels", "2026-03-29 01:59", "2026-03-29T00:59"),
        ("Europe/Brussels", "2026-03-29 02:30", None),
        ("Europe/Brussels", "2026-10-25 02:00", None),
        ("Europe/Brussels", "2026-10-25 03:00", "2026-10-25T02:00"),
        ("Australia/Lord_Howe", "2026-04-05 01:45", None),
        ("America/New_York", "2140-07-01 08:00", "2140-07-01T12:00"),
    ],
)
def test_every_road_reads_a_local_time_alike(configure, upload, location, small_chunks, taken, zone, local, in_utc):
    domain = '[domains.visit]\nmatch = "key"\nfields = { at = { kind = "datetime" } }\npublishers = { crm = {} }'
    configure(f'[location]\ntime_zone = "{zone}"\n{domain}')
    upload("sites.csv", f"key,opened\nA,{local}\n")
    reports = [upload("events.csv", f"key,site,start\nPlanned,A,{local}\n")]
    small_chunks(0)
    reports += [
        upload("events.csv", f"key,site,start\nCopied,A,{local}\n"),
        upload("visit.csv", f"key,at\nV,{local}\n"),
    ]
    (converted,) = configure('[entities.site.attributes]\nopened = { kind = "datetime" }').batches
    if in_utc is None:
        codes = [report["messages"][0]["code"] for report in reports] + [converted.messages.get().code]
        assert codes == ["unclear_local_time"] * 4
        return
    assert taken["event", "created"] == 1
    stored = [event.start.isoformat() for event in Event.objects.of(location)]
    stored += [
        Contribution.objects.of(location).get().attributes["at"],
        Site.objects.of(location).get().attributes["opened"],
    ]
    assert [time[:16] for time in stored] == [in_utc] * 4


@pytest.mark.parametrize("name", ["start", "checked"])
def test_a_filter_reads_a_local_time_as_an_upload_does(configure, upload, location, name):
    configure('location.time_zone = "Europe/Brussels"\nentities.event.attributes.checked = { kind = "datetime" }')
    upload("sites.csv", "key\nA\n")
    upload("events.csv", "key,site,start,checked\nE,A,2026-07-01 08:00,2026-07-01 08:00\n")

    def found(text):
        return [
            event.key
            for event in matching(location, get_configuration(location).entity("event"), filters={name: [text]})
        ]

    assert (found("2026-07-01 08:00"), found("2026-07-01T06:00Z"), found("2026-07-01 06:00")) == (["E"], ["E"], [])


PARENT = 'entities.site.attributes.parent = { kind = "reference", entity = "site" }'


def untidy_tree(chance):
    """Mostly the same sites each time, in no order. A few are faulty, repeated, renamed, deleted or in a circle."""

    def rarely(usual, *odd):
        return chance.choice(odd) if chance.random() < 0.03 else usual

    def site(number):
        parent = rarely(f"S{number // 3}" if number > 2 else "", "", "Nowhere", f"S{number}", f"T{number // 3}")
        values = {"key": f"S{number}", "parent": parent, "name": rarely("A\tb\\N", "C")}
        controls = {"operation": rarely("", "delete"), "new_key": rarely("", "", f"T{number}", "S70")}
        return values | controls | {"country": rarely("BE", "Belgum")}

    numbers = chance.sample(range(1, 80), 76) + chance.sample(range(20, 80), 12)
    return [site(number) for number in [*numbers, 1, 2]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", ["file", "last", "landed"])
def test_the_shortcuts_change_no_hierarchy(
    configure, upload, records, new_location, small_chunks, monkeypatch, taken, way, seed
):
    # So small a filter takes some keys for others.
    monkeypatch.setattr("hub.engine.fast_path.key_filter.FEW_KEYS", 5)
    monkeypatch.setattr("hub.engine.fast_path.key_filter.WORDS", 8)

    def load(location, rows):
        if way == "landed":
            return send(location, "site", rows)
        options = {"mapping": "latest"} if way == "last" else {}
        return upload("sites.json", json.dumps(rows), location=location, **options)

    def outcome(from_cells):
        small_chunks(from_cells, block_bytes=1500)
        location, chance = new_location(), random.Random(seed)
        configure(f'{PARENT}\nmappings.latest.site.repeats = "last"', location=location)
        reports = [load(location, untidy_tree(chance)) for _ in range(3)]
        return [(r["status"], r["counts"], r["messages"], changes(r)) for r in reports], records("site", location)

    assert outcome(from_cells=10**9) == outcome(from_cells=0)
    assert taken.total()


def test_a_circle_of_new_records_goes_to_the_plan(configure, upload, records, small_chunks, taken):
    configure(PARENT)
    small_chunks(0)
    report = upload("sites.csv", "key,parent\nLeaf,Branch\nBelow,A\nA,B\nB,A\nBranch,Root\nRoot,\n")
    assert counts(report, "site") == {"created": 3, "rejected": 3}
    assert taken["site", "created"] == 3
    assert records("site")["Leaf"]["attributes"]["parent"] == "Branch"


def test_an_odd_row_takes_only_its_own_key_to_the_plan(upload, small_chunks, taken):
    small_chunks(0)
    plain = "key,name,operation,new_key\n" + "".join(f"S{number},Name,,\n" for number in range(60))
    without_controls = plain.replace(",operation,new_key", "").replace(",,", "")
    report = upload("sites.csv", without_controls + "S1,Name\nS2,Other\n")
    assert counts(report, "site") == {"created": 59, "repeats": 1, "rejected": 2}
    assert +taken == {("site", "created"): 59, ("site", "skipped"): 1}
    taken.clear()
    odd = plain.replace("S3,Name,,", "S3,,delete,").replace("S4,Name,,", "S4,Name,,T4")
    assert counts(upload("sites.csv", odd), "site") == {"created": 1, "updated": 1, "deleted": 1, "unchanged": 57}
    assert +taken == {("site", "skipped"): 57}


@pytest.mark.parametrize("order", [1, -1])
def test_sites_and_their_meters_take_the_shortcuts_together(upload, records, small_chunks, taken, order):
    small_chunks(200, block_bytes=1500)
    sites = [{"key": f"S{number}", "country": "BE" if number else "Belgum"} for number in range(10)]
    sources = [{"key": f"M{number}", "site": f"S{number % 10}"} for number in range(100)]
    report = upload("estate.json", json.dumps(dict([("sites", sites), ("sources", sources)][::order])))
    assert counts(report, "source") == {"created": 90, "rejected": 10}
    assert +taken == {("site", "created"): 9, ("source", "created"): 90}
    assert records("source")["M11"]["site"] == "S1"


def test_new_rows_do_not_dilute_the_share_that_is_cleared(upload, small_chunks):
    small_chunks(0)
    upload("sites.csv", "key,name\n" + "".join(f"S{number},Name\n" for number in range(20)))
    assert upload("sites.csv", "key,name\n" + "".join(f"S{number},\n" for number in range(400)))["status"] == "held"


def test_a_reload_counts_the_repeats_of_skipped_rows(upload, records, small_chunks, taken):
    small_chunks(0)
    rows = "".join(f"S{number},Name\n" for number in range(60))
    upload("sites.csv", f"key,name\n{rows}")
    report = upload("sites.csv", f"key,name\nS3,Other\n{rows}S1,Name\nS1,Name\nS2,Other\nS2,Name\n")
    assert counts(report, "site") == {"unchanged": 58, "repeats": 2, "rejected": 5}
    assert taken["site", "skipped"] == 60
    assert {record["name"] for record in records("site").values()} == {"Name"}


def test_the_filter_of_keys_misses_none_and_mistakes_none_of_a_few():
    keys, others = (pl.select(pl.format(prefix + "{}", pl.int_range(200_000))).to_series() for prefix in "AB")
    known = KeyFilter()
    for start in range(0, len(keys), 15_000):
        known.add(keys.slice(start, 15_000))
    assert known.may_have(keys).all()
    assert not known.may_have(others.extend_constant(None, 1)).any()
