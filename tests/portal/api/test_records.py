"""Reading records: filters, search, pages, changes since a batch, and exports."""

import json
import random
import threading
from io import BytesIO

import openpyxl
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from hub.upkeep.configure import configure
from portal import downloads
from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api, counts, refusal


@pytest.fixture(scope="module")
def estate(new_location):
    api = Api(new_location(), hooks=[check_answer])
    text = '[location]\ntime_zone = "Europe/Brussels"\n[entities.site.attributes]\nfloors = { kind = "integer" }'
    configure(api.location, text, "test")
    api.publish(
        "site",
        {"key": "A", "name": "École 100%", "country": "BE", "latitude": 50.8, "floors": 2, "Owner": "Stad Gent"},
        {"key": "B/é", "name": "North depot", "country": "FR", "latitude": 45},
        {"key": "C", "name": "North school"},
    )
    api.publish("source", {"key": "M1", "site": "A", "tags": ["main", "roof"]}, {"key": "M2", "site": "C"})
    api.publish(
        "event",
        {"key": "E1", "site": "A", "sources": ["M1"], "start": "2026-01-01T00:30:00+01:00"},
        {"key": "E2", "site": "A", "start": "2025-12-31T23:30:00+01:00"},
    )
    return api


@pytest.mark.parametrize(
    ("entity", "query", "keys"),
    [
        ("sites", {"limit": 1}, ["A", "B/é", "C"]),
        ("site", {"key": " B/e\u0301 "}, ["B/é"]),
        ("site", {"key": ["C", "A", "Z"], "limit": 1}, ["A", "C"]),
        ("site", {"key": ""}, []),
        ("site", {"country": "belgium"}, ["A"]),
        ("site", {"country": ["BE", "FR"]}, ["A", "B/é"]),
        ("site", {"country": ""}, ["C"]),
        ("site", {"latitude.min": "46"}, ["A"]),
        ("site", {"floors": "2.0"}, ["A"]),
        ("site", {"attributes.floors": ""}, ["B/é", "C"]),
        ("site", {"attributes.Owner": "Stad Gent"}, ["A"]),
        ("site", {"search": "éCOLE"}, ["A"]),
        ("site", {"search": "school north"}, ["C"]),
        ("site", {"search": "%"}, ["A"]),
        ("site", {"search": "gent"}, ["A"]),
        ("site", {"search": "owner"}, []),
        ("site", {"search": "north", "country": "FR"}, ["B/é"]),
        ("source", {"site": "C"}, ["M2"]),
        ("source", {"site": "Z"}, []),
        ("source", {"tags": "roof"}, ["M1"]),
        ("source", {"search": "roof"}, ["M1"]),
        ("event", {"sources": "M1"}, ["E1"]),
        ("event", {"sources": "Z"}, []),
        ("event", {"start.min": "2026-01-01"}, ["E1"]),
        ("event", {"start.max": "2025-12-31T22:30:00Z"}, ["E2"]),
    ],
    ids=str,
)
def test_records_are_found(estate, entity, query, keys):
    assert estate.keys(entity, **query) == keys


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ({"contry": "BE"}, "unknown_filter"),
        ({"country": "Belgum"}, "unknown_code"),
        ({"search": "a\0"}, "invalid_input"),
        ({"attributes.a\0": "1"}, "bad_text"),
        ({"latitude.min": ""}, "empty_bound"),
        ({"limit": 0}, "invalid_input"),
        ({"cursor": "abc"}, "invalid_cursor"),
    ],
    ids=str,
)
def test_a_bad_query_is_refused_and_not_ignored(estate, query, code):
    assert refusal(estate.get("records/site", params=query)) == (400, code)


def test_a_cursor_serves_only_its_own_list(estate):
    following = estate.read("records/site", limit=1)["next"]
    assert refusal(estate.get(following.replace("records/site", "batches"))) == (400, "invalid_cursor")


@pytest.mark.parametrize("entity", ["site", "source", "event"])
def test_a_list_has_the_records_of_the_export(estate, entity):
    export = estate.get(f"exports/{entity}", params={"format": "jsonl"})
    assert [json.loads(line) for line in export.iter_lines()] == estate.results(f"records/{entity}")


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx", "parquet"])
def test_an_export_uploaded_again_changes_nothing(estate, format):
    export = estate.get("exports/site", params={"format": format})
    assert export.headers["Content-Disposition"] == f'attachment; filename="sites.{format}"'
    again = estate.finish(estate.post("uploads", files={"file": (f"sites.{format}", export.content)}))
    assert counts(again) == {"unchanged": 3}


def test_an_export_is_taken_as_of_a_batch(api):
    first = api.publish("site", {"key": "A", "name": "Old"})["batch"]
    then = api.get("exports/site").text
    api.publish("site", {"key": "A", "name": "New"})
    assert api.get("exports/site", params={"as_of": first}).text == then != api.get("exports/site").text


def test_the_template_has_a_sheet_for_each_entity(api):
    book = openpyxl.load_workbook(BytesIO(api.get("template").content))
    assert {"Sites", "Sources", "Events", "Users"} <= set(book.sheetnames)


def test_pages_neither_skip_nor_repeat_while_records_come_and_go(api):
    api.publish("site", *({"key": key} for key in "BCDE"))
    first = api.read("records/site", limit=2)
    api.publish("site", {"key": "A"}, {"key": "C", "operation": "delete"})
    assert [record["key"] for record in first["results"] + api.results(first["next"])] == list("BCDE")


def test_a_page_takes_as_many_queries_for_many_records_as_for_one(api):
    api.publish("site", *({"key": f"S{n}"} for n in range(50)))

    def queries(limit):
        with CaptureQueriesContext(connection) as captured:
            api.read("records/site", limit=limit)
        return len(captured)

    assert 0 < queries(1) == queries(50)


def test_changed_since_gives_changes_deletions_and_renames(api):
    since = api.publish("site", *({"key": key} for key in "ABCD"))["batch"]
    api.publish("site", {"key": "A"}, {"key": "B", "name": "New"}, {"key": "C", "operation": "delete"})
    last = api.publish("site", {"key": "D", "new_key": "E"}, {"key": "F"})["batch"]
    api.publish("site", {"key": "G"}, preview=True)
    page = api.read("records/site", changed_since=since)
    found = [(record["key"], record.get("operation")) for record in page["results"]]
    assert found == [("B", None), ("C", "delete"), ("D", "delete"), ("E", None), ("F", None)]
    assert page["up_to"] == last
    assert api.keys("site", changed_since=last) == []


def test_a_copy_that_is_ahead_of_the_hub_is_told_so(api):
    assert api.keys("site", changed_since=0) == []
    last = api.publish("site", {"key": "A"})["batch"]
    assert refusal(api.get(f"records/site?changed_since={last + 1}")) == (404, "unknown_batch")


@pytest.mark.parametrize(("seed", "listed_ids"), [(0, 0), (1, 1000)])
def test_a_copy_that_follows_changed_since_stays_equal(api, monkeypatch, seed, listed_ids):
    monkeypatch.setattr("hub.records.changed_since.LISTED_IDS", listed_ids)
    chance, applied = random.Random(seed), []
    copies, since = {"site": {}, "source": {}, "user": {}}, {}

    def key(entity):
        return f"{entity}-{chance.randrange(4)}"

    def row(entity):
        fields = {
            "site": {"name": key("name")},
            "source": {"site": key("site")},
            "user": {"email": "a@example.com", "sites": [key("site")], "sources": [key("source")]},
        }
        return {"key": key(entity)} | chance.choice(
            [*[fields[entity]] * 3, {"operation": "delete"}, {"new_key": key(entity)}]
        )

    for step in range(24):
        entity = list(copies)[step % 3]
        if step % 5 == 4:
            api.finish(api.post(f"batches/{applied.pop(chance.randrange(len(applied)))}/undo"))
        else:
            applied.append(api.publish(entity, *(row(entity) for _ in range(3)))["batch"])
        if chance.random() < 0.5:
            continue
        for name, copy in copies.items():
            path = f"records/{name}"
            for record in api.results(path, changed_since=since.get(name, 0), limit=2):
                copy[record["key"]] = record
            since[name] = api.read(path, changed_since=0, limit=1)["up_to"]
            assert [copy[key] for key in sorted(copy) if "operation" not in copy[key]] == api.results(path)


def test_downloads_take_turns_and_an_abandoned_one_frees_its_turn(estate, monkeypatch):
    monkeypatch.setattr(downloads, "_turns", threading.BoundedSemaphore(1))
    monkeypatch.setattr(downloads, "TURN_SECONDS", 0)
    with downloads._turns:
        assert refusal(estate.get("exports/site")) == (503, "busy")
    with estate.stream("GET", "exports/site"):
        assert not connection.in_atomic_block  # A slow client holds no transaction.
        assert not downloads._turns.acquire(blocking=False)
    assert estate.get("exports/site").status_code == 200
