import csv
import io
import json
import struct
from unittest import mock

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xxhash import xxh3_128_digest

from hub.errors import Refused
from tests.uploads.readers.helpers import workbook
from uploads.diff import comparison, delta
from uploads.diff.files import Options, diff_files
from uploads.diff.fingerprints import fingerprints
from uploads.readers import text


@pytest.fixture
def diff(database, tmp_path):
    """Gives the result, and the delta's rows."""

    def run(old, new, key=("id",), **options):
        paths = [tmp_path / "old", tmp_path / "new"]
        for path, content in zip(paths, (old, new), strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = diff_files(*paths, Options(key, **options), out := io.BytesIO())
        return result, list(csv.reader(io.StringIO(out.getvalue().decode(), newline="")))

    return run


def test_the_command(assay, tmp_path):
    (tmp_path / "old.csv").write_text("id,name,size\n1,a,1\n2,b,2\n3,c,3\n")
    (tmp_path / "new.csv").write_text("id,name,size\n4, =d ,007\n2,b,2.0\n1,a,1\n")
    ended = assay("diff", "old.csv", "new.csv", "--key", "id", cwd=tmp_path)
    assert (ended.returncode, ended.stdout.split()[-6:-4]) == (0, ["1", "size"])
    written = "id,name,size,il_modification_status\n2,b,2.0,updated\n3,c,3,removed\n4, =d ,007,new\n"
    assert (tmp_path / "source_delta.csv").read_text() == written
    assert (tmp_path / "source_stat.csv").read_text() == "old,new,added,updated,deleted\n3,3,1,1,1\n"

    ended = assay("diff", "old.csv", "new.csv", "--key", "code", cwd=tmp_path)
    assert (ended.returncode, "no key column 'code'" in ended.stderr) == (1, True)
    assert (tmp_path / "source_delta.csv").read_text() == written

    (tmp_path / "new.csv").write_text("id,name\n1,a\n,b\n")
    ended = assay("diff", "-", "new.csv", "--key", "id", "--delta", "d.csv", "--json", cwd=tmp_path)
    assert (ended.returncode, json.loads(ended.stdout)["added"]) == (3, 1)


@pytest.mark.parametrize(
    "new",
    [
        'Size;"name";ID\r\n;x;2\r\n1.5;Liège;1\r\n'.encode("utf-16"),
        "id,name,size,\n1,Liège,1.5,\n2,x,,\n",
        '{"rows": [{"id": 2, "name": "x"}, {"id": "1", "name": "Liège", "size": 1.5}]}',
        workbook([["Title"], [], ["id", "name", "size"], [1, "Liège", 1.5], [2, "x"]]),
    ],
    ids=["csv", "empty column", "json", "xlsx"],
)
def test_the_form_of_a_file_is_no_difference(diff, new):
    result, rows = diff("id,name,size\n1,Liège,1.5\n2,x,\n", new)
    assert (rows[1:], result.added_columns, result.dropped_columns, result.left_out) == ([], [], [], 0)


def test_only_the_shared_columns_that_are_not_ignored_are_compared(diff):
    result, rows = diff("id,at,a,gone\n1,9,x,g\n2,9,x,g\n", "id,at,a,more\n1,10,x,m\n3,10,x,m\n", ignore=["at"])
    assert (result.added_columns, result.dropped_columns) == (["more"], ["gone"])
    assert rows[1:] == [["2", "9", "x", "", "g", "removed"], ["3", "10", "x", "m", "", "new"]]
    with pytest.raises(Refused, match="to ignore"):
        diff("id\n1\n", "id\n1\n", ignore=["at"])


def test_rows_in_doubt_are_left_out_on_both_sides(diff):
    result, rows = diff("id,a\n1,x\n2,x\n3,x\n4,x\n", "id,a\n1,x\n1,y\n2,y\n2,y\n ,z\n3\n4,x\n")
    assert rows[1:] == [["2", "y", "updated"]]
    assert (result.repeats, result.left_out) == (1, 4)
    found = sorted((message.line, message.code) for message in result.messages)
    assert found == [(2, "repeated_key"), (3, "repeated_key"), (6, "missing_key"), (7, "short_row")]


def test_several_sheets_with_the_key_need_a_choice(diff):
    two = '{"a": [{"id": 1}], "b": [{"id": 2}]}'
    with pytest.raises(Refused, match="--sheet"):
        diff("id\n2\n", two)
    assert diff("id\n2\n", two, sheet="b")[1][1:] == []


def test_the_fingerprint_that_feeds_have_stored_stays_the_same():
    digest = xxh3_128_digest("é\x1f\x1f\x1d\x1fa\x1b4".encode(), 7)
    cells = pl.DataFrame([("é", "", None, "a\x1f")], dict.fromkeys("abcd", pl.String), orient="row")
    assert fingerprints(cells, 7).row(0) == struct.unpack(">qq", digest)


CELL = st.text(st.sampled_from('ab"\n\r,\0\x1b\x1f4'), max_size=2)
TABLE = st.dictionaries(st.tuples(CELL.map("k{}".format), CELL), st.tuples(CELL, CELL), max_size=12)


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TABLE, TABLE, st.randoms(use_true_random=False))
def test_any_two_tables_give_what_plain_python_finds(diff, old, changes, chance):
    new = {key: chance.choice([values, values, values[::-1]]) for key, values in old.items() if chance.random() < 0.8}
    new |= changes

    def written(table):
        rows = [[*key, *values] for key, values in table.items()]
        csv.writer(file := io.StringIO()).writerows([["k1", "k2", "a", "b"], *chance.sample(rows, len(rows))])
        return file.getvalue()

    # Small enough for every file to take several chunks, passes and sorted runs.
    with (
        mock.patch.object(text, "BLOCK_BYTES", 50),
        mock.patch.object(delta, "CELLS_IN_MEMORY", 30),
        mock.patch.object(comparison, "HASHES_IN_MEMORY", 4),
    ):
        result, rows = diff(written(old), written(new), key=["k1", "k2"])
    updated = [key for key in new.keys() & old.keys() if new[key] != old[key]]
    assert sorted(rows[1:]) == sorted(
        [[*key, *new[key], "updated"] for key in updated]
        + [[*key, *new[key], "new"] for key in new.keys() - old.keys()]
        + [[*key, *old[key], "removed"] for key in old.keys() - new.keys()]
    )
    assert rows == diff(written(old), written(new), key=["k1", "k2"])[1]
    for position, name in enumerate("ab"):
        assert result.changed_columns.get(name, 0) == sum(old[key][position] != new[key][position] for key in updated)
