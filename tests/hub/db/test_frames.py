import polars as pl
import psycopg
import pytest
from django.db import transaction
from psycopg.sql import SQL

from hub.db.frames import read_frame, read_frames
from hub.db.statements import database, execute


@pytest.mark.parametrize("count", [0, 1, 3, 100_000])
def test_all_rows_arrive_and_the_connection_is_free_again(location, count):
    query = SQL("SELECT n, repeat(E'a\\n', n % 20) FROM generate_series(1, {}) AS n").format(count)
    schema = {"n": pl.Int64, "text": pl.String}
    rows = [(n, "a\n" * (n % 20)) for n in range(1, count + 1)]
    assert read_frame(database(), query, schema).rows() == rows
    assert [row for frame in read_frames(query, schema) for row in frame.rows()] == rows
    assert execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize("failing", [1, 3, 50_000])
def test_a_query_that_fails_after_some_rows_raises(location, failing):
    query = SQL("SELECT 1 / ({} - n) FROM generate_series(1, 100000) AS n").format(failing)
    with pytest.raises(psycopg.errors.DivisionByZero), transaction.atomic():
        read_frame(database(), query, {"n": pl.Int64})
    assert execute("SELECT 1").fetchone() == (1,)
