import json
import random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.errors import Refused
from tests.uploads.readers.helpers import read, read_all, refusal
from uploads.readers import json_flat, text


def cell(value):
    table = read(f'[{{"value": {value}}}]', "a.json")
    return table.faults.get(1) or table.rows[0][0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("541448820000000123", "541448820000000123"),
        ("0.1234567890123456789012", "0.1234567890123456789012"),
        ("1001.0", "1001"),
        ("1.50", "1.50"),
        ("5.085E1", "50.85"),
        ("1e-7", "0.0000001"),
        ("5.41449e17", "lost_digits"),
        ("1e999999999", "not_a_number"),
        ("NaN", "not_a_number"),
        ("false", "false"),
        ('" NA "', " NA "),
        ('["a;b", 2, null]', '"a;b";2'),
        ('[{"a": 1}]', "nested_value"),
        ('"\\ud83d"', "broken_text"),
        ('1, "value": 2', "repeated_name"),
    ],
)
def test_values(value, expected):
    assert cell(value) == expected


def test_null_is_empty_and_what_is_left_out_is_absent():
    table = read('[{"key": 1, "name": null}, {"key": "2", "attributes": {"floor": null, "wing": "B"}}]', "a.json")
    assert table.headers == ["key", "name", "attributes.floor", "attributes.wing"]
    assert table.by_line == {1: ["1", "", None, None], 2: ["2", None, "", "B"]}
    assert table.typed == {(1, 0)}


def test_each_list_is_a_table_and_nested_sources_get_their_site():
    sites = [{"key": "A", "sources": [{"key": "m1"}, {"key": "m2", "site": "B"}]}, {"key": "B", "sources": []}]
    content = json.dumps({"version": 1, "sites": sites, "users": [{"email": "a@example.org", "sources": ["m1"]}]})
    sites, sources, users, version = read_all(content, "a.json")
    assert (sites.headers, sites.rows) == (["key"], [["A"], ["B"]])
    assert (sources.sheet, sources.rows, sources.faults) == ("sources", [["m1", "A"]], {2: "two_sites"})
    assert users.rows == [["a@example.org", "m1"]]
    assert list(version.notes) == ["not_a_list"]


def test_one_record_alone():
    assert read('{\n"key": "A", "tags": ["x"], "attributes": {"b": 1}}', "a.json").rows == [["A", "x", "1"]]


def test_a_bad_line_of_json_lines_is_a_bad_row():
    table = read('{"key": "A"}\n\n{"key": \n7\n{"key": "B"}\n{"key": "C', "a.jsonl")
    assert table.rows == [["A"], ["B"]]
    assert table.faults == {3: "invalid_json", 4: "not_a_record", 6: "invalid_json"}


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ('[{"key": "A"}, {"key": "B', "damaged_file", "cut off"),
        ('{"sites": [{"key": "A"}]', "damaged_file", "cut off"),
        ('[{"key": "A"},\n{key: "B"}]', "invalid_json", "line 2"),
        ('// sites\n[{"key": "A"}]', "invalid_json", "comments"),
        ('[{"key": "A"}] [{"key": "B"}]', "invalid_json", "More follows"),
        ('[{"a": ' + "[" * 40 + "]" * 40 + "}]", "too_deep", "32"),
        ('[{"a": ' + '{"a": ' * 40 + "1" + "}" * 41 + "]", "too_deep", "32"),
        ('[{"a": ' + "[" * 100_000, "too_deep", "32"),
        (json.dumps([{f"c{n}": 1} for n in range(1001)]), "too_many_columns", "1,000"),
    ],
    ids=range(9),
)
def test_a_bad_document_is_refused_with_its_cause(content, code, words):
    refused = refusal(content, "a.json")
    assert refused.code == code
    assert words in refused.message


VALUE = st.none() | st.integers() | st.booleans() | st.text(st.sampled_from('a é😀"\\\n{}[],:'), max_size=6)
RECORD = st.dictionaries(st.sampled_from(["name", 'ci"ty', "é"]), VALUE).map(lambda record: {"key": "k", **record})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(RECORD, min_size=1, max_size=8),
    st.sampled_from(["list", "indented", "object", "lines"]),
    st.booleans(),
    st.sampled_from([17, 60, 1 << 20]),
)
def test_what_the_json_module_writes_is_read_back_wherever_a_block_ends(records, form, escaped, block_bytes):
    def written(value):
        return json.dumps(value, ensure_ascii=escaped, indent=2 if form == "indented" else None)

    def as_text(value):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)

    content = (
        "\n".join(map(written, records))
        if form == "lines"
        else written({"a": records} if form == "object" else records)
    )
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        table = read(content, "a.jsonl" if form == "lines" else "a.json", encoding="utf-8")
    found = [
        {name: value for name, value in zip(table.headers, row, strict=True) if value is not None} for row in table.rows
    ]
    assert found == [{name: as_text(value) for name, value in record.items()} for record in records]


PLAIN_VALUES = [
    *('"Gent"', '"Li\\u00e8ge \\ud83d\\ude00 é"', '"a\\"b\\": 1\\\\"', '":1"', '""', '"null"', '"1.0"', '"\\n"'),
    *("0", "-0.0", "1.50", "10.0", "0.1234567890123456789012", "true", "false", "null"),
]
ODD_VALUES = [
    "1e3",
    "541448820000000123.0",
    '"\\ud83d"',
    '"\\u0001x"',
    '"\\u0000"',
    "[1]",
    '{"x": 1}',
    '1, "b": 2',
    "NaN",
]
NO_JSON = ["1,", '1 "b": 2', "01", "1}}"]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_polars_reads_flat_records_as_python_does(monkeypatch, name, seed):
    chance = random.Random(seed)
    names = ["a", "b", "^.*$", "é"]
    rows = [{name: chance.choice(PLAIN_VALUES) for name in names if chance.random() < 0.9} for _ in range(60)]
    odd = [*ODD_VALUES, *NO_JSON]
    rows[50] = {"a": odd[seed] if seed < len(odd) else "1"}
    records = ["{" + ", ".join(f'"{name}": {value}' for name, value in row.items()) + "}" for row in rows]
    content = "\r\n".join(records) if name.endswith("l") else "[" + ",\n ".join(records) + "]"

    def outcome(fewest):
        monkeypatch.setattr(json_flat, "FEWEST_CHARACTERS", fewest)
        try:
            table = read(content, name)
        except Refused as refused:
            return refused.message
        cells = {line: dict(zip(table.headers, row, strict=True)) for line, row in table.by_line.items()}
        return cells, table.faults, {(line, table.headers[column]) for line, column in table.typed}

    with mock.patch("uploads.readers.json_records.as_cells", wraps=json_flat.as_cells) as by_polars:
        assert outcome(10) == outcome(10**9)
    assert by_polars.called or rows[50]["a"] in NO_JSON
