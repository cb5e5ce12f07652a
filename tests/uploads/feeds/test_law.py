"""With no other writer, a feed's records equal an upload of its last file into an empty location."""

import json
import os
import random

import pytest

from tests.uploads.feeds.helpers import approve, changes, codes, sites, undo
from uploads.models import DeliveredRow, FeedRun

MAPPING = """
[mappings.flat.site]
fields = {{ key = "Building", name = "Building name" }}
repeats = "{repeats}"

[mappings.flat.source.fields]
key = "Meter"
site = "Building"

[entities.source.attributes]
installed = {{ kind = "date" }}
"""
FEED = '[feeds.meters]\nentity = "{}"\nkey = ["{}"]\nmapping = "flat"\n'
HEADER = "Meter,Building,Building name\n"


@pytest.fixture
def meters(feed, configure):
    configure(MAPPING.format(repeats="reject") + FEED.format("source", "Meter"))
    return lambda *rows: feed(HEADER + "".join(f"{row}\n" for row in rows), "meters")


def test_a_file_that_contradicts_itself_has_those_rows_rejected(meters, records):
    meters("M1,B1,Head office", "M3,B2,Depot")
    result = meters("M1,B1,Head office", "M2,B1,TYPO", "M3,B2,Depot")
    assert [result["counts"][name]["rejected"] for name in ("site", "source")] == [2, 2]
    assert records("site")["B1"]["name"] == "Head office"
    assert meters("M1,B1,Head office", "M3,B2,Depot")["status"] == "done"
    assert (records("site")["B1"]["name"], list(records("source"))) == ("Head office", ["M1", "M3"])


def test_a_site_goes_with_its_last_meter_unless_others_have_used_it(meters, upload, records):
    upload("sites.csv", "key\nMade\n")
    meters("M1,Plain,x", "M2,Made,x", "M3,Changed,x", "M4,Listed,x", "M5,Stays,x")
    upload("sites.csv", "key,city\nChanged,Ghent\n")
    upload("users.csv", "email,sites\na@example.org,Listed\n")
    assert meters(*(f"M{number},Stays,x" for number in range(1, 6)))["status"] == "done"
    assert list(records("site")) == ["Changed", "Listed", "Made", "Stays"]


def test_a_declared_reference_keeps_a_site_and_goes_with_its_column(meters, feed, configure, upload, records):
    configure('[entities.site.attributes]\nparent = { kind = "reference", entity = "site" }')
    meters("M1,B1,x")
    upload("sites.csv", "key,parent\nAnnex,B1\n")
    assert meters("M1,B2,x")["status"] == "done"
    feed("id,parent\nShed,B2\n")
    feed("id\nShed\n")
    parents = {key: site["attributes"].get("parent") for key, site in records("site").items()}
    assert parents == {"Annex": "B1", "B1": None, "B2": None, "Shed": None}


def test_a_baseline_of_the_first_release_gives_only_the_differences(meters, upload, location, records):
    meters("M1,B1,Head office", "M2,B2,Depot", "M3,B3,Shop")
    DeliveredRow.objects.of(location).exclude(beside="").delete()
    FeedRun.objects.of(location).update(ending=None)
    upload("sites.csv", "key,name\nB1,Edited\n")
    result = meters("M1,B1,Head office", "M2,B2,Store")
    assert (changes(result), result["counts"]["site"]["rows"]) == ((0, 1, 1), 2)
    assert [site["name"] for site in records("site").values()] == ["Edited", "Store"]


def test_fingerprints_stay_as_the_first_release_stored_them(meters, location):
    meters("M1,B1,Head office")
    assert DeliveredRow.objects.of(location).values_list("high", "low").get(beside="") == (
        -2909143579804361064,
        -6323367401904477528,
    )


def test_a_dropped_column_clears_only_what_the_feed_wrote(feed, upload, records):
    feed("id,city,floors\nA,Ghent,1\nB,Ghent,2\n")
    upload("sites.csv", "key,city,rating\nB,Paris,good\n")
    feed("id\nA\nB\n")
    assert [(site["city"], site["attributes"]) for site in records("site").values()] == [
        (None, {}),
        ("Paris", {"rating": "good"}),
    ]


def test_a_column_that_many_rows_lose_waits_for_a_steward(feed):
    feed(sites(20))
    assert codes(feed(sites(20).replace(",country", "").replace(",BE", ""))) == {"column_dropped", "too_many_cleared"}


def test_an_undeclared_column_goes_with_a_warning(feed, records):
    feed(sites(20).replace("country", "Region"))
    result = feed(sites(20).replace(",country", "").replace(",BE", ""))
    assert (result["status"], codes(result), records("site")["S1"]["attributes"]) == ("warning", {"column_dropped"}, {})


def test_a_mapping_may_still_keep_the_values_of_blank_cells(feed, configure, records):
    configure('[mappings.m.site]\nblank = "keep"\n[feeds.estate]\nentity = "site"\nkey = ["id"]\nmapping = "m"')
    feed("id,city\nA,Ghent\n")
    feed("id,city\nA,\n")
    assert records("site")["A"]["city"] == "Ghent"


def declared(declaration, **settings):
    location = "".join(f'{name} = "{value}"\n' for name, value in settings.items())
    return f"[location]\n{location}[entities.site.attributes]\nx = {{ {declaration} }}\n"


CORRECTIONS = {
    "date order": ("03/04/2026", *(declared('kind = "date"', date_order=order) for order in ("mdy", "dmy"))),
    "decimal mark": ('"1,234"', *(declared('kind = "decimal"', decimal_mark=mark) for mark in ".,")),
    "time zone": ("2026-01-01 12:00", *(declared('kind = "datetime"', time_zone=z) for z in ("UTC", "Asia/Tokyo"))),
    "declaration": ("007", declared('kind = "integer"'), declared('kind = "identifier"')),
    "list": (
        "Open",
        *(
            f"[lists]\nl = {{ {codes} }}\n" + declared('kind = "code", list = "l"')
            for codes in ('a = "Open", b = "Shut"', 'a = "Shut", b = "Open"')
        ),
    ),
}


@pytest.mark.parametrize(("cell", "wrong", "right"), CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_corrected_setting_reaches_rows_that_did_not_change(
    feed, configure, upload, new_location, records, cell, wrong, right
):
    configure(wrong)
    feed(f"id,x\nA,{cell}\n")
    misread = records("site")["A"]
    configure(right)
    assert changes(feed(f"id,x\nA,{cell}\nB,{cell}\n")) == (1, 1, 0)
    configure(right, plain := new_location())
    upload("sites.csv", f"key,x\nA,{cell}\nB,{cell}\n", plain)
    assert misread != records("site")["A"]
    assert records("site") == records("site", plain)
    assert changes(feed(f"id,x\nA,{cell}\nB,{cell}\n")) == (0, 0, 0)


def test_a_setting_that_bears_on_no_column_loads_nothing_again(feed, configure):
    feed(sites(2))
    configure(declared('kind = "date"', date_order="dmy", time_zone="Asia/Tokyo"))
    assert changes(feed(sites(2))) == (0, 0, 0)


def test_a_sites_corrected_time_zone_reaches_its_events(feed, configure, upload, records):
    configure('[feeds.events]\nentity = "event"\nkey = ["id"]')
    upload("sites.csv", "key\nA\nB\n")
    events = "id,site,start\nE1,A,2026-01-01 12:00\nE2,B,2026-01-01 12:00\n"
    feed(events, "events")
    upload("sites.csv", "key,time_zone\nA,Asia/Tokyo\n")
    assert changes(feed(events, "events")) == (0, 1, 0)
    upload("events.csv", "key,site,start\nE3,A,2026-01-01 12:00\n")
    assert records("event")["E1"]["start"] == records("event")["E3"]["start"]


def test_a_decimal_comma_changes_what_the_dots_of_other_rows_mean(feed, configure, records):
    configure(declared('kind = "decimal"'))
    feed("id,x\nA,1.234\nB,2.5\n")
    feed('id,x\nA,1.234\nB,"2,5"\n')
    assert float(records("site")["A"]["attributes"]["x"]) == 1234


@pytest.mark.parametrize("seed", range(int(os.environ.get("SERIES", "8"))))
def test_any_series_of_a_flat_list_ends_as_its_last_file_alone_would(
    feed, configure, upload, location, new_location, records, seed
):
    chance = random.Random(seed)
    mapping = MAPPING.format(repeats=["reject", "reject", "last"][seed % 3])
    configure(mapping + FEED.format(*[("source", "Meter"), ("site", "Building")][seed % 2]))
    columns, as_json = ["unit", "floor", "installed"], chance.random() < 0.3

    def file(is_sound):
        names = {site: chance.choice(["North", "North", "South", ""]) for site in ("B1", "B2", "B3")}
        sent, rows = [name for name in columns if chance.random() < 0.8], []
        for number in sorted(chance.sample(range(6), chance.randint(1, 6))):
            site = f"B{number % 3 + 1}" if chance.random() < 0.8 else chance.choice(list(names))
            row = {"Meter": f"M{number}", "Building": site, "Building name": names[site]}
            cells = {"unit": "kWh", "floor": chance.choice(["1", "1", "1", ""]), "installed": "03/04/2026"}
            row |= {name: cells[name] for name in sent if not as_json or chance.random() < 0.8}
            if "last" in mapping and chance.random() < 0.3:
                row["Building name"] = f"Named by {number}"
            if not is_sound and chance.random() < 0.3:
                row |= chance.choice([{"Building name": "TYPO"}, {"Meter": "M0"}, {"Building": ""}, {"Meter": ""}])
            rows.append(row)
        if as_json:
            return "meters.json", json.dumps(rows)
        return "meters.csv", "".join(",".join(cells) + "\n" for cells in [rows[0], *map(dict.values, rows)])

    def deliver(name, content, approves):
        result = feed(content, "meters", name)
        assert "internal_error" not in codes(result)
        return approve(location, result) if result["status"] == "held" and approves else result

    standing, settings = [], ""
    for step in range(5):
        if step == 0 or chance.random() < 0.3:
            configure(settings := f'[location]\ndate_order = "{chance.choice(["dmy", "mdy"])}"\n')
        if (result := deliver(*file(chance.random() < 0.5), chance.random() < 0.8))["status"] in ("done", "warning"):
            standing.append(result)
        if standing and chance.random() < 0.25:
            standing.append(undo(location, standing.pop(chance.choice([0, -1]))))
    last = file(is_sound=True)
    result = deliver(*last, approves=True)
    assert result["status"] != "held" and codes(result) <= {"column_dropped"}
    configure(mapping + settings, plain := new_location())
    assert upload(*last, plain, mapping="flat")["status"] == "done"
    for entity in ("site", "source"):
        assert records(entity) == records(entity, plain)
