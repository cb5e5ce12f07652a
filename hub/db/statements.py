"""Runs the SQL that lives in `.sql` files beside its callers."""

import json
import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast
from uuid import uuid4
from weakref import WeakKeyDictionary

import psycopg
from django.db import connection
from psycopg.sql import SQL, Composable

logger = logging.getLogger(__name__)

MAX_PREPARED = 300
"""How many statements a session keeps prepared. Their texts vary with the configuration and the input's columns."""
PLANS_KEEP_SECONDS = 3

_PARAMETER = re.compile(r"%\((\w+)\)s")
_prepared: WeakKeyDictionary[psycopg.Connection[Any], dict[str, str]] = WeakKeyDictionary()
"""For each session, the EXECUTE of each statement that it has prepared."""
_planned_since: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


def database() -> psycopg.Connection[Any]:
    """The psycopg connection below Django's, in the same transaction."""
    connection.ensure_connection()
    return cast(psycopg.Connection[Any], connection.connection)


def execute(statement: Composable | str, values: Mapping[str, Any] | None = None, *, prepare: bool = False) -> Any:
    """Run one statement through Django, which counts it, and give its cursor. `jsonb` comes back as text.

    `prepare` keeps its plan for the session. That is for a text that runs often, and reads few rows.
    """
    cursor = connection.cursor()
    session = cursor.cursor.connection
    text = statement if isinstance(statement, str) else statement.as_string(session)
    cursor.execute(_execute_of(text, session) if prepare else text, values)
    return cursor


def _execute_of(text: str, session: psycopg.Connection[Any]) -> str:
    """The EXECUTE for this statement, which is prepared on first use.

    That is done by hand, because Django binds values in the client, and psycopg then prepares nothing.
    """
    known = _prepared.setdefault(session, {})
    if text not in known:
        name, parameters = f"s{uuid4().hex}", list(dict.fromkeys(_PARAMETER.findall(text)))
        numbered = _PARAMETER.sub(lambda found: f"${parameters.index(found[1]) + 1}", text)
        with connection.wrap_database_errors:
            if len(known) >= MAX_PREPARED:
                known.clear()
                session.execute("DEALLOCATE ALL")
            session.execute(f"PREPARE {name} AS {numbered}", ())
        arguments = ", ".join(f"%({parameter})s" for parameter in parameters)
        known[text] = f"EXECUTE {name}({arguments})" if parameters else f"EXECUTE {name}"
    return known[text]


def forget_old_plans() -> None:
    """A kept plan may read a whole table because it was small. It may have grown since, so plans are kept briefly."""
    session, now = database(), time.monotonic()
    if now - _planned_since.setdefault(session, now) > PLANS_KEEP_SECONDS:
        with connection.wrap_database_errors:
            session.execute("DISCARD PLANS")
        _planned_since[session] = now


def rendered(statement: Composable) -> SQL:
    """As one piece of text, for a cache. Rendering many small pieces takes longer than running a small statement."""
    return SQL(statement.as_string(database()))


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
        return _read(self.folder, name).format(**parts)

    def run(
        self, name: str, values: Mapping[str, Any] | None = None, prepare: bool = False, /, **parts: Composable
    ) -> Any:
        started = time.perf_counter()
        cursor = execute(self.compose(name, **parts), values, prepare=prepare)
        logger.debug("%s took %.3f s", name, time.perf_counter() - started)
        return cursor

    def run_prepared(self, name: str, values: Mapping[str, Any] | None = None) -> Any:
        """For a file with nothing to compose; see `execute`."""
        return execute(_whole(self.folder, name), values, prepare=True)


_statements = Statements(__file__)


@contextmanager
def planner(**switches: bool | float) -> Iterator[None]:
    """Set some of PostgreSQL's planner settings for a part of the transaction."""
    (earlier,) = _statements.run_prepared("switch_planner", {"settings": json.dumps(switches)}).fetchone()
    yield
    _statements.run_prepared("switch_planner", {"settings": earlier})


@cache
def _read(folder: Path, name: str) -> SQL:
    return SQL((folder / f"{name}.sql").read_text(encoding="utf-8"))


@cache
def _whole(folder: Path, name: str) -> str:
    return _read(folder, name).format().as_string()
