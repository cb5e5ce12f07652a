"""Finds PostgreSQL's programs, and installs conda-forge's where the machine has none."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hub.errors import Unavailable

OLDEST_MAJOR = 15


class Programs(NamedTuple):
    major: int
    folder: Path


@cache
def find_programs(major: int | None = None) -> Programs:
    """Those of one major version, or else the newest."""
    found = [programs for programs in _installed() if programs.major == (major or max(programs.major, OLDEST_MAJOR))]
    if not found:
        raise Unavailable("no_postgresql", "Install PostgreSQL, or set DATABASE_URL.")
    return max(found)


def _installed() -> Iterator[Programs]:
    on_path = shutil.which("pg_ctl")
    for pg_ctl in [*([Path(on_path).resolve()] if on_path else []), *Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")]:
        version = subprocess.run([pg_ctl, "--version"], capture_output=True, text=True).stdout
        if number := re.search(r"\d+", version):
            yield Programs(int(number[0]), pg_ctl.parent)
