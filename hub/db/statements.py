"""Runs the SQL that lives in `.sql` files beside its callers."""

import json
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import psycopg
from django.db import connection
from psycopg.sql import SQL, Composable

logger = logging.getLogger(__name__)


def database() -> psycopg.Connection[Any]:
    """The psycopg connection below Django's, in the same transaction."""
    connection.ensure_connection()
    return cast(psycopg.Connection[Any], connection.connection)


def execute(statement: Composable | str, values: Mapping[str, Any] | None = None) -> Any:
    """Run one statement through Django, which counts it, and give its cursor. `jsonb` comes back as text."""
    cursor = connection.cursor()
    cursor.execute(statement if isinstance(statement, str) else statement.as_string(database()), values)
    return cursor


def commas(parts: Iterable[Composable]) -> Composable:
    return SQL(", ").join(parts)


def id_array(ids: Iterable[int]) -> str:
    """The text of a `bigint[]`. psycopg takes ten times as long over a list."""
    return f"{{{','.join(map(str, ids))}}}"


class Statements:
    """The `.sql` files of one folder. `{name}` is composed and `%(name)s` is bound."""

    def __init__(self, caller: str) -> None:
        self.folder = Path(caller).parent / "sql"

    def compose(self, name: str, /, **parts: Composable) -> Composable:
        return _read(self.folder / f"{name}.sql").format(**parts)

    def run(self, name: str, values: Mapping[str, Any] | None = None, /, **parts: Composable) -> Any:
        started = time.perf_counter()
        cursor = execute(self.compose(name, **parts), values)
        logger.debug("%s took %.3f s", name, time.perf_counter() - started)
        return cursor


@contextmanager
def planner(**switches: bool) -> Iterator[None]:
    """Set some of PostgreSQL's planner settings for a part of the transaction."""
    statements = Statements(__file__)
    (earlier,) = statements.run("switch_planner", {"settings": json.dumps(switches)}).fetchone()
    yield
    statements.run("switch_planner", {"settings": earlier})


@cache
def _read(path: Path) -> SQL:
    return SQL(path.read_text(encoding="utf-8"))
