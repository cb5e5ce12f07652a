"""Copies the database to a file and back, with PostgreSQL's own programs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from django.db import connection
from psycopg import pq
from psycopg.conninfo import make_conninfo

from hub.db.statements import execute
from hub.errors import Refused
from portal.db.database import server_major
from portal.db.programs import find_program

# A backup leaves out their rows: sign-ins, waiting tasks, workers' heartbeats, rate limits and the secret key.
TRANSIENT_TABLES = (
    "django_session",
    "django_q_ormq",
    "hub_heartbeat",
    "portal_cache",
    "portal_sentform",
    "portal_sharedsecret",
)

# The database role that restores may have another name. `migrate` grants the rights again.
PORTABLE = ("--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments")


def dump(snapshot: str, out: IO[bytes]) -> int:
    """Write the database as an exported snapshot sees it. Gives the version of the programs that can read it."""
    pg_dump = find_program("pg_dump", server_major(), or_newer=True)
    options = [f"--exclude-table-data={table}" for table in TRANSIENT_TABLES]
    target, environment = _target()
    with tempfile.TemporaryFile() as errors:
        command = [str(pg_dump.path), "--format=custom", "--compress=1", f"--snapshot={snapshot}", *options, *target]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout
            shutil.copyfileobj(process.stdout, out)
        _check(process.returncode, errors, "backup_failed", "The database could not be dumped")
    return pg_dump.major


def load(path: Path, major: int) -> None:
    """Load a dump in one transaction."""
    pg_restore = find_program("pg_restore", major, or_newer=True).path
    target, environment = _target()
    run_script = [str(pg_restore.with_name("psql")), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *target]
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile() as wanted:
        listed = subprocess.run([pg_restore, "--list", path], stdout=subprocess.PIPE, stderr=errors)
        _check(listed.returncode, errors, "restore_failed", "The dump could not be read")
        wanted.write(b"\n".join(_without_additions(listed.stdout.splitlines())))
        wanted.flush()
        options = ["--single-transaction", "--file=-", f"--use-list={wanted.name}", *PORTABLE]
        with (
            suppress(BrokenPipeError),
            subprocess.Popen([pg_restore, *options, path], stdout=subprocess.PIPE, stderr=errors) as writer,
            subprocess.Popen(
                run_script, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors
            ) as runner,
        ):
            assert writer.stdout and runner.stdin
            _copy_for_any_version(writer.stdout, runner.stdin)
        _check(writer.returncode or runner.returncode, errors, "restore_failed", "The dump could not be loaded")


def _without_additions(contents: list[bytes]) -> Iterator[bytes]:
    """Leaves out what an administrator added to the old database, and only a superuser could make again.

    A line of the contents reads `215; 1259 16386 TABLE public hub_site assay`.
    """
    trusted = {name for (name,) in execute("SELECT name FROM pg_available_extension_versions WHERE trusted")}
    entries = {line: line.decode(errors="replace").split()[3:] for line in contents if not line.startswith(b";")}
    tables = {tuple(words[1:]) for words in entries.values() if words[:1] == ["TABLE"]}
    for line, words in entries.items():
        match words:
            case ["EXTENSION", _, name, *_] if name not in trusted:
                continue
            case ["TABLE", "DATA", *table] if tuple(table) not in tables:  # The rows of an extension's own table.
                continue
            case ["EVENT", "TRIGGER", *_] | ["PUBLICATION" | "SUBSCRIPTION", *_]:
                continue
        yield line


def _copy_for_any_version(script: IO[bytes], out: IO[bytes]) -> None:
    """`transaction_timeout` came with PostgreSQL 17. An older server refuses it, and an older script lacks it."""
    if server_major() >= 17:
        out.write(b"SET transaction_timeout = 0;\n")
    for line in script:
        if not line.startswith(b"SET transaction_timeout"):
            out.write(line)
        if line.startswith(b"CREATE"):
            break
    shutil.copyfileobj(script, out)


def _target() -> tuple[list[str], dict[str, str]]:
    """Django's database, as arguments and an environment. Other users can read arguments, so no password is there."""
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    parameters = {name: value for name, value in connection.get_connection_params().items() if name in known}
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    return ["--no-password", f"--dbname={make_conninfo(**parameters)}"], {**os.environ, **password}


def _check(status: int, errors: IO[bytes], code: str, what: str) -> None:
    if status:
        errors.seek(0)
        raise Refused(code, f"{what}: {errors.read().decode(errors='replace').strip()}")
