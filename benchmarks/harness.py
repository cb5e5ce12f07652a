"""What each area measures with. An area is a module of this package, with functions like this one:

@benchmark
def first_load(bench):
    rows = bench.rows(1_000_000)
    ours = bench.assay("upload", bench.sites(rows))
    dlt = bench.peer("load_dlt", bench.url, bench.sites(rows))
    bench.record(f"{rows:,} sites", ours.seconds, against=("dlt", dlt.seconds), faster=3, peer=True)
    bench.record("its peak memory", ours.megabytes, "MB", at_most=400)

Each starts on an empty database, with Django set up. `tests.processes.serving()` gives it a server.
"""

import csv
import json
import os
import secrets
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psycopg
from django.conf import settings
from django.db import connection

from benchmarks import make_sites
from benchmarks.results import Result
from hub.db.side_connection import close_side_connection
from hub.db.statements import execute
from hub.upkeep.locations import create_location
from portal.db import database
from portal.db.embedded import EmbeddedServer

HERE = Path(__file__).parent
SEED = int(os.environ.get("BENCHMARK_SEED", "1"))
RUNS = 3
WORK_MEM = "192MB"
"""What a batch gives itself, and so what each peer gets."""
BENCHMARKS = defaultdict(list)


def benchmark(function):
    BENCHMARKS[function.__module__.rpartition(".")[2]].append(function)
    return function


@dataclass
class Run:
    """A whole process, from start to exit."""

    seconds: float
    megabytes: float
    stdout: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Bench:
    def __init__(self, scale):
        self.scale = scale
        self.results = []
        self.folder = settings.ASSAY_HOME / "benchmarks"
        self.folder.mkdir()
        database.prepare()
        self.url = EmbeddedServer(settings.ASSAY_HOME).url
        execute("CREATE DATABASE empty TEMPLATE assay")

    def reset(self):
        """Back to an empty database, with its schema."""
        connection.close()
        close_side_connection()
        with psycopg.connect(self.url, dbname="empty", autocommit=True) as other:
            # WITH (FORCE) is refused while autovacuum is at work, which a plain DROP stops by itself.
            other.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'assay' AND usename = user"
            )
            other.execute("DROP DATABASE assay")
            other.execute("CREATE DATABASE assay TEMPLATE empty")

    def settle(self):
        """Finish what earlier work left to the background, so that the next figure does not pay for it."""
        execute("SET client_min_messages = error")
        execute("VACUUM ANALYZE")
        execute("CHECKPOINT")
        os.sync()

    def rows(self, full_size):
        return max(10, round(full_size * self.scale))

    def location(self):
        return create_location(f"t{secrets.token_hex(4)}/main")

    def sites(self, rows, changed=0.0, shuffle=False):
        """A CSV file of ten-column sites. `changed` renames that share of the same estate."""
        path = self.folder / f"{rows}-{changed}-{shuffle}" / "sites.csv"
        if not path.exists():
            path.parent.mkdir()
            with path.open("w", newline="", encoding="utf-8") as file:
                writer = csv.writer(file)
                writer.writerow(make_sites.HEADER)
                writer.writerows(make_sites.sites(rows, SEED, changed, shuffle))
        return path

    def run(self, *command, status=0, settle=True):
        if settle:
            self.settle()
        figures = self.folder / "figures"
        timed = [sys.executable, "-S", HERE / "stopwatch.py", figures, *map(str, command)]
        ended = subprocess.run(timed, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert ended.returncode in (status if isinstance(status, tuple) else [status]), (
            f"{command} ended with {ended.returncode}:\n{ended.stdout}{ended.stderr}"
        )
        return Run(*map(float, figures.read_text().split()), ended.stdout)

    def assay(self, *arguments, **options):
        return self.run(Path(sys.executable).with_name("assay"), *arguments, **options)

    def peer(self, script, *arguments, **options):
        """A script of peers/, in an environment of its own that is installed before the clock starts."""
        path = HERE / "peers" / f"{script}.py"
        execute(f"ALTER DATABASE assay SET work_mem = '{WORK_MEM}'")
        run = self.run(_python_for(path), path, *arguments, **options)
        execute("ALTER DATABASE assay RESET work_mem")
        return run

    def median(self, call, times=9):
        """The seconds that a call in this process takes."""
        seconds = []
        for _ in range(times):
            started = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - started)
        return statistics.median(seconds)

    def medians(self, work):
        """Do the work three times, each on an empty database. It gives a list of runs or of numbers.

        Returns the median of each place in that list.
        """
        rounds = []
        for _ in range(RUNS):
            self.reset()
            rounds.append(work())
            print(*(f"{_size(figure):.2f}" for figure in rounds[-1]), sep=" | ", file=sys.stderr, flush=True)
        return [sorted(figures, key=_size)[RUNS // 2] for figures in zip(*rounds, strict=True)]

    def record(
        self, work, value, unit="s", *, against=(None, None), faster=None, at_most=None, at_least=None, peer=False
    ):
        """One line of the table.

        `against` is (label, value) in the same unit. `faster=3` wants the value to be a third of that or less.
        `at_most` is a multiple of it or, with nothing to compare, a value. `at_least` is a value.
        `peer` also puts the line in the chart.
        """
        result = Result(work, value, unit, *against, faster, at_most, peer, at_least)
        self.results.append(result)
        print(*result.cells(), sep=" | ", file=sys.stderr, flush=True)


def _size(figure):
    return figure.seconds if isinstance(figure, Run) else figure


@cache
def _python_for(script):
    subprocess.run(["uv", "sync", "--quiet", "--compile-bytecode", "--script", script], check=True)
    return subprocess.check_output(["uv", "python", "find", "--script", script], text=True).strip()
