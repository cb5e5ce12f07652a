"""`assay diff` and the nightly run of a feed, on ten-column sites of which 1% change."""

import os
import shutil
from functools import cache

import polars as pl
from django.conf import settings

from benchmarks.harness import benchmark
from benchmarks.upload import MILLION, repeated, save

FEED = """
[feeds.estate]
path = "sites.csv"
entity = "site"
key = ["key"]
"""


@cache
def files(bench, rows):
    million = bench.rows(MILLION)
    estates = (pl.read_csv(bench.sites(million, changed=share), infer_schema=False) for share in (0.0, 0.01))
    return [save(bench, repeated(sites, rows // million), f"{rows}-{at}.csv") for at, sites in enumerate(estates)]


def run_diff(bench, rows):
    run = bench.assay("diff", *files(bench, rows), "--key", "key", "--json")
    assert run.json["new"] == rows and run.json["updated"] < rows / 10, run.json
    return run


def run_feed(bench, paths, status=0):
    """A run for each file, from the inbox to the applied batch."""
    (bench.folder / "feed.toml").write_text(FEED)
    bench.assay("configure", "feed.toml")
    arrival, runs = settings.ASSAY_HOME / "inbox/default/main/sites.csv", []
    arrival.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        shutil.copy(path, arrival)
        os.utime(arrival, (0, 0))  # A file that has only just arrived is first watched for a second.
        runs.append(bench.assay("feed", "run", "estate", "--json", status=status))
    return runs


def run_nightly(bench, rows):
    """The second run of a feed."""
    bench.reset()
    run = run_feed(bench, files(bench, rows))[-1]
    assert run.json["feed"]["old"] == rows and run.json["feed"]["updated"] == run.json["counts"]["site"]["updated"]
    return run


@benchmark
def diff(bench):
    rows = bench.rows(MILLION)
    ours, work, paths = run_diff(bench, rows), f"diff of {rows:,} rows", [*files(bench, rows), "delta"]
    csv_diff = bench.peer("diff_csv_diff", *paths)
    bench.record(work, ours.seconds, against=("csv-diff", csv_diff.seconds), faster=2.5, peer=True)
    bench.record(f"{work}: peak memory", ours.megabytes, "MB", against=("csv-diff", csv_diff.megabytes), faster=4)
    plain = bench.peer("diff_postgres", bench.url, *paths)
    bench.record(work, ours.seconds, against=("COPY and full join", plain.seconds), faster=1)
    bench.record(work, ours.seconds, against=("DuckDB", bench.peer("diff_duckdb", *paths).seconds), peer=True)


@benchmark
def ten_million(bench):
    rows = bench.rows(MILLION)
    for work, measure in (("diff", run_diff), ("nightly feed", run_nightly)):
        small, large, label = measure(bench, rows), measure(bench, 10 * rows), f"{rows:,} rows"
        work = f"{work} of {10 * rows:,} rows"
        bench.record(work, large.seconds, against=(label, small.seconds), at_most=12)
        bench.record(f"{work}: peak memory", large.megabytes, "MB", against=(label, small.megabytes), at_most=1.5)
