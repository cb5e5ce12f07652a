import csv
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from hub.errors import NotFound, Refused
from tests.uploads.helpers import column, exported, outcome
from uploads.writers.export import FORMATS, export

ENTITIES = ("site", "source", "event", "user")
CONFIGURATION = """
location = { time_zone = "Europe/Brussels", date_order = "mdy", decimal_mark = "," }
[entities.site.attributes]
area = { kind = "decimal" }
floors = { kind = "integer" }
opened = { kind = "date" }
checked = { kind = "datetime" }
listed = { kind = "boolean" }
"""
AWKWARD = [
    *("+32 2 555 01 00", "-12.5", "=A1", "'=A1", "''@x", "'", "007", "1,234", "1e5", "NA", "null", "TRUE", "03/04/26"),
    *(
        "_x0041_",
        "_x005F_x000D_",
        "<a>&amp;",
        '"',
        'a"b;c',
        "a;b",
        "\\N",
        "\\.",
        "x^",
        "{a}",
        "%s",
        "sep=;",
        "😀",
        "key",
    ),
]
CONTROLS = ["a\r\nb", "a\rb", "a\n\nb,c", "a\tb", "\x01\x1f", "a\x1ab", "\ufffe", "a\u2028b"]

names = st.sampled_from(AWKWARD) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)
texts = names | st.sampled_from(CONTROLS) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
moments = st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)).map(datetime.isoformat)
attribute_names = names | st.sampled_from(
    ["name", "Site Name", "operation", "attributes", "attributes.x", "Area", "line"]
)
site_values = st.fixed_dictionaries(
    {},
    optional={
        "name": texts,
        "postal_code": texts,
        "latitude": st.floats(-90, 90, width=32) | st.sampled_from([1.234, -12.5, 1e-7]),
        "area": st.decimals(-(10**20), 10**20, places=5).map(str) | st.just(1.234),
        "floors": st.integers(-(10**20), 10**20),
        "opened": st.dates().map(str),
        "checked": moments,
        "listed": st.booleans(),
        "attributes": st.dictionaries(attribute_names, texts, max_size=3),
    },
)


@st.composite
def estates(draw):
    site_keys, source_keys = (draw(st.lists(names, min_size=3, max_size=8, unique=True)) for _ in range(2))
    sources = st.lists(st.sampled_from(source_keys), max_size=3)
    return {
        "sites": [{"key": key, **draw(site_values)} for key in site_keys],
        "sources": [
            {"key": key, "site": site_keys[0], "tags": draw(st.lists(names, max_size=3))} for key in source_keys
        ],
        "events": [{"key": draw(names), "site": site_keys[0], "sources": draw(sources), "start": draw(moments)}],
        "users": [{"key": draw(names), "email": "A@example.org", "phone": draw(texts), "sites": site_keys}],
    }


def check_round_trips(new_location, configure, upload, estate):
    origin = new_location()
    configure(CONFIGURATION, location=origin)
    assert upload("estate.json", json.dumps(estate), location=origin)["status"] in ("done", "warning")
    expected = {entity: exported(origin, entity, "jsonl") for entity in ENTITIES}
    for format in FORMATS:
        copy = new_location()
        configure(CONFIGURATION, location=copy)
        for entity in filter(expected.get, ENTITIES):
            file = (f"{entity}s.{format}", exported(origin, entity, format))
            report = upload(*file, location=origin)
            assert outcome(report) == {entity: {"unchanged": expected[entity].count(b"\n")}}, (file, report["messages"])
            upload(*file, location=copy)
            assert exported(copy, entity, "jsonl") == expected[entity], format
    return expected


@settings(
    derandomize=True, deadline=None, max_examples=4, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
@given(estate=estates())
def test_any_records_come_back_unchanged_from_any_format(new_location, configure, upload, estate):
    check_round_trips(new_location, configure, upload, estate)


def test_awkward_texts_come_back_unchanged_from_any_format(new_location, configure, upload):
    sites = [{"key": text, "name": text, "attributes": {text: text}} for text in AWKWARD]
    sites += [{"key": f"C{number}", "name": text} for number, text in enumerate(CONTROLS)]
    sources = [{"key": "M", "site": "=A1", "tags": AWKWARD}]
    stored = check_round_trips(new_location, configure, upload, {"sites": sites, "sources": sources})
    assert {json.loads(line)["name"] for line in stored["site"].splitlines()} == {*AWKWARD, *CONTROLS}
    assert json.loads(stored["source"])["tags"] == sorted(AWKWARD)


def test_a_spreadsheet_runs_nothing_from_an_export(location, upload):
    upload("sites.json", json.dumps([{"key": "@A", "name": "=A1", "latitude": -12.5, "=B1": "+32 2"}]))
    [row] = csv.DictReader(io.StringIO(exported(location, "site").decode()))
    assert (row["key"], row["name"], row["latitude"], row["'=B1"]) == ("'@A", "'=A1", "-12.5", "'+32 2")
    sheet = openpyxl.load_workbook(io.BytesIO(exported(location, "site", "xlsx")))["Sites"]
    assert {cell.value: cell.data_type for cell in sheet[2] if cell.value} == {
        "@A": "s",
        "=A1": "s",
        -12.5: "n",
        "+32 2": "s",
    }


def test_json_lines_are_the_records_in_key_order(location, configure, upload, records):
    configure(CONFIGURATION)
    upload("sites.csv", "key,area,listed,floors,Note\nb,1.5,yes,2,x\nB,0.12345678901234567891,,,\né,,no,,\n")
    assert list(map(json.loads, exported(location, "sites", "jsonl").splitlines())) == list(records("site").values())


def test_an_export_as_of_a_batch_has_the_columns_of_that_time(location, upload):
    first = upload("sites.csv", "key,name\nA,old\n")
    before = exported(location, "site")
    upload("sites.csv", "key,name,Note\nA,new,x\nB,new,x\n")
    assert exported(location, "site", as_of=first["batch"]) == before != exported(location, "site")


def test_a_wrong_call_is_refused_before_anything_is_written(location, new_location, upload):
    elsewhere = upload("sites.csv", "key\nA\n", location=new_location())
    with pytest.raises(NotFound):
        export(location, "site", as_of=elsewhere["batch"])
    with pytest.raises(Refused, match="domain"):
        export(location, "site", links=True)


def test_an_export_that_is_given_up_frees_the_connection(location, upload, records, monkeypatch):
    monkeypatch.setattr("uploads.writers.export._BLOCK_BYTES", 10)
    upload("sites.csv", "key\n" + "".join(f"S{number}\n" for number in range(5000)))
    blocks = export(location, "site")
    assert next(blocks).startswith(b"key,") and next(blocks).startswith(b"S0,")
    blocks.close()
    assert len(column(records("site"), "key")) == 5000


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_without_records_loads_again(location, upload, format):
    report = upload(f"events.{format}", exported(location, "event", format))
    assert report["counts"]["event"]["rows"] == 0
    assert [(message["level"], message["code"]) for message in report["messages"]] == (
        [("warning", "empty_file")] if format == "jsonl" else []
    )
