"""Finds PostgreSQL's programs, and installs conda-forge's where the machine has none."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hub.errors import Unavailable

OLDEST_MAJOR = 15
INSTALLED_MAJOR = 17
"""The version that is downloaded for a machine with no PostgreSQL: the newest that the tests have run on."""

SYSTEM_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")

COMPANIONS = {"postgres": ("initdb", "pg_ctl"), "pg_restore": ("psql",)}
"""What must lie beside a program. Client packages, such as Homebrew's libpq, have only some of them."""


class Program(NamedTuple):
    major: int
    path: Path


def newest_major() -> int:
    """The version for a new embedded database."""
    return max(
        (found.major for found in _installed("postgres") if found.major >= OLDEST_MAJOR), default=INSTALLED_MAJOR
    )


def find_program(name: str, major: int, or_newer: bool = False) -> Program:
    for found in _installed(name):
        if found.major == major or (or_newer and found.major > major):
            return found
    return Program(major, _install(major) / "bin" / name)


def is_root() -> bool:
    return os.geteuid() == 0


@cache
def _installed(name: str) -> list[Program]:
    """Oldest first."""
    paths = {path for folder in SYSTEM_FOLDERS for path in Path("/").glob(f"{folder}/{name}")}
    paths |= {marker.parent / "bin" / name for marker in _downloads().glob("*/.complete")}
    # On Debian the PATH has only links to a wrapper script. The real programs are in the folders above.
    if (on_path := shutil.which(name)) and (target := Path(on_path).resolve()).stem == name:
        paths.add(target)
    paths = {path for path in paths if all(path.with_name(other).exists() for other in COMPANIONS.get(name, ()))}
    versions = {path: subprocess.run([path, "--version"], capture_output=True, text=True).stdout for path in paths}
    return sorted(Program(int(major[0]), path) for path, text in versions.items() if (major := re.search(r"\d+", text)))


def _downloads() -> Path:
    import platformdirs

    # Root's server runs as `nobody`, who cannot read root's home.
    return Path("/opt/assay-postgresql") if is_root() else platformdirs.user_data_path("assay-postgresql", False)


def _install(major: int) -> Path:
    import asyncio

    import rattler
    from filelock import FileLock

    prefix = _downloads() / str(major)

    async def download() -> None:
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"postgresql {major}.*"], virtual_packages=virtual)
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix / ".lock"):
            if not (prefix / ".complete").exists():
                print(f"Installing PostgreSQL {major} from conda-forge into {prefix}", file=sys.stderr)
                asyncio.run(download())
                (prefix / ".complete").touch()
    except Exception as error:  # rattler's errors have no common base
        raise Unavailable(
            "no_postgresql",
            f"PostgreSQL {major} is not installed, and could not be downloaded ({str(error).strip()}). "
            "Install it with your package manager, or name a running server in DATABASE_URL.",
        ) from None
    _installed.cache_clear()
    return prefix
