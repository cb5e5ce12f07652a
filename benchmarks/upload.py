"""The whole `assay upload` and `assay export` process: beside the peers, and on other shapes of data."""

import gzip
import os
import statistics
import sys
from functools import cache
from unittest import mock

import polars as pl
from django.core.files.base import ContentFile

from benchmarks.harness import HERE, benchmark
from hub.queues.queue import work_until
from uploads.loading.upload import submit_upload

MILLION = 1_000_000
NOISE = 1.1
"""Two timings of the same work differ by about this much."""

ROW = pl.int_range(pl.len())


def upload(bench, path, *options, status=0, **expected):
    """The run, once its report is seen to have the expected counts."""
    run = bench.assay("upload", path, "--json", *options, status=status)
    (counts,) = run.json["counts"].values()
    assert expected.items() <= counts.items(), counts
    return run


def first_and_changed(bench, rows, peers):
    """Assay and each peer on a first load, then on the same file with 1% changed. Each starts on an empty database."""
    files = {"first load": bench.sites(rows), "1% changed": bench.sites(rows, changed=0.01)}
    runs = {work: {} for work in files}
    for name in ["Assay", *peers]:
        bench.reset()
        for work, path in files.items():
            ours = name == "Assay"
            runs[work][name] = upload(bench, path, rows=rows) if ours else bench.peer(PEERS[name], bench.url, path)
    return runs


PEERS = {"dlt": "load_dlt", "bare COPY and merge": "load_bare", "django-import-export": "load_import_export"}


def compare(bench, rows, targets):
    for work, runs in first_and_changed(bench, rows, targets["first load"]).items():
        for peer, target in targets[work].items():
            against = (peer, runs[peer].seconds)
            bench.record(f"{rows:,} sites, {work}", runs["Assay"].seconds, against=against, **target)


@benchmark
def million_sites(bench):
    """Tidy ones: sorted keys, no repeat and no fault."""
    first = {"dlt": {"faster": 3}, "bare COPY and merge": {"at_most": 1.5}}
    changed = {"dlt": {"faster": 4}, "bare COPY and merge": {}}
    compare(bench, bench.rows(MILLION), {"first load": first, "1% changed": changed})


@benchmark
def fewer_sites(bench):
    for rows, target in ((bench.rows(100_000), {"faster": 5}), (bench.rows(10_000), {}), (10, {})):
        targets = {"dlt": {}, "django-import-export": target}
        compare(bench, rows, {"first load": targets, "1% changed": targets})


@benchmark
def start(bench):
    files = [bench.sites(10), bench.sites(10, changed=0.5)]
    upload(bench, files[0], created=10)
    ours, imports = [], []
    for turn in range(1, 8):
        ours.append(bench.assay("upload", files[turn % 2], settle=False).seconds)
        imports.append(
            bench.run(sys.executable, "-c", "import django.db.models, polars, psycopg", settle=False).seconds
        )
    against = ("importing Django, Polars and psycopg", statistics.median(imports))
    bench.record("10 sites", statistics.median(ours), against=against, at_most=2.5)


@cache
def plain_sites(bench):
    """The first load of a million sites, which other work is compared with."""
    bench.reset()
    run = upload(bench, bench.sites(bench.rows(MILLION)), created=bench.rows(MILLION))
    bench.reset()
    return run


def per_cell(bench, work, run, table):
    """At most three times what as many cells of sites take."""
    share = table.height * table.width / (bench.rows(MILLION) * 10)
    against = ("as many cells of sites", plain_sites(bench).seconds * share)
    bench.record(f"{table.height:,} {work}", run.seconds, against=against, at_most=3)


def read_sites(bench, rows=MILLION, **options):
    plain_sites(bench)
    return pl.read_csv(bench.sites(bench.rows(rows), **options), infer_schema=False)


def save(bench, table, name):
    path = bench.folder / name
    writers = {".csv": table.write_csv, ".json": table.write_json, ".jsonl": table.write_ndjson}
    writers[".parquet"] = table.write_parquet
    writers[".gz"] = lambda path: path.write_bytes(gzip.compress(table.write_csv().encode(), compresslevel=1))
    writers[path.suffix](path)
    return path


def repeated(sites, times):
    """As many estates, each with keys of its own. That is far quicker than generating them."""
    return pl.concat(sites.with_columns(key=str(number) + pl.col("key")) for number in range(times))


def numbered(prefix, number):
    return prefix + number.cast(pl.String).str.zfill(10)


@benchmark
def entities(bench):
    sites = read_sites(bench)
    rows = sites.height
    site, first_source = numbered("S-", ROW // 5), ROW // 5 * 5
    two_sources = numbered("M-", first_source) + ";" + numbered("M-", first_source + 1 + ROW % 4)
    start = pl.datetime(2026, 1, 1, 8) + pl.duration(days=ROW % 300, minutes=ROW % 480)
    sources = sites.select(
        "name",
        "type",
        "time_zone",
        key=numbered("M-", ROW),
        site=site,
        energy_type=pl.lit("electricity"),
        unit=pl.lit("kWh"),
        serial_number="postal_code",
        ean=numbered("54144882", ROW),
        tags=pl.format("{};{}", "type", "city"),
    )
    events = sites.select(
        "name",
        "type",
        key=numbered("E-", ROW),
        site=site,
        sources=two_sources,
        start=start.dt.strftime("%Y-%m-%d %H:%M"),
        end=(start + pl.duration(hours=2)).dt.strftime("%Y-%m-%d %H:%M"),
        description="street",
    )
    users = sites.select(
        email=numbered("user", ROW) + "@example.com",
        first_name="type",
        last_name="city",
        language=pl.lit("en"),
        phone=numbered("+32", ROW),
        role=pl.lit("user"),
        sites=site + ";" + numbered("S-", (ROW // 5 + 1) % (rows // 5)),
        sources=two_sources,
    )
    upload(bench, save(bench, sites.head(rows // 5), "sites.csv"))
    for name, work, table in (
        ("sources", "sources", sources),
        ("events", "events, each on two sources, in local time", events),
        ("users", "users, each with two sites and two sources", users),
    ):
        run = upload(bench, save(bench, table, f"{name}.csv"), created=rows)
        per_cell(bench, work, run, table)
        bench.record(f"{rows:,} {name}: peak memory", run.megabytes, "MB", at_most=400)
    moved = sources.with_columns(site=numbered("S-", (ROW // 5 + (ROW % 10 == 0)) % (rows // 5)))
    run = bench.assay("upload", save(bench, moved, "moved.csv"), "--entity", "source")
    bench.record(f"10% of those sources moved, and so taken off {rows // 2:,} events", run.seconds)

    bench.reset()
    upload(bench, "sites.csv")
    upload(bench, "sources.csv")
    per_cell(bench, "sources, 10% moved", upload(bench, "moved.csv", "--entity", "source", moved=rows // 10), moved)

    bench.reset()
    upload(bench, "sites.csv")
    some = save(bench, sources.head(rows // 5), "sources.csv")
    plain = upload(bench, some)
    bench.assay("undo", plain.json["batch"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(HERE.parent / "examples"), ASSAY_HOOKS="hooks"):
        hooked = upload(bench, some, created=rows // 5)
    work = f"{rows // 5:,} sources through the example's hooks"
    bench.record(work, hooked.seconds, against=("with no hook", plain.seconds))


@benchmark
def formats(bench):
    sites = read_sites(bench)
    for name, suffix in (("gzipped CSV", "csv.gz"), ("JSON Lines", "jsonl")):
        bench.reset()
        run = upload(bench, save(bench, sites, f"sites.{suffix}"), created=sites.height)
        per_cell(bench, f"sites from {name}", run, sites)
    for name, suffix in (("CSV", "csv"), ("JSON Lines", "jsonl"), ("a workbook", "xlsx")):
        run = bench.assay("export", "site", "--format", suffix, "--output", f"exported.{suffix}")
        per_cell(bench, f"sites exported to {name}", run, sites)
    bench.reset()
    run = upload(bench, "exported.xlsx", "--entity", "site", created=sites.height)
    per_cell(bench, "sites from a workbook", run, sites)


@benchmark
def shapes(bench):
    sites = read_sites(bench)
    extra = {f"note {number}": pl.nth(1 + number % 9) for number in range(190)}
    shapes = {
        "sites, 200 columns wide": sites.head(sites.height // 20).with_columns(**extra),
        "sites in Greek and Japanese, accents decomposed": sites.with_columns(
            name="Αποθη\u0301κη " + pl.col("name"), street="東京都港区 " + pl.col("street")
        ),
    }
    for work, table in shapes.items():
        bench.reset()
        per_cell(bench, work, upload(bench, save(bench, table, "sites.csv"), created=table.height), table)
    bench.reset()
    upload(bench, save(bench, sites.head(1).with_columns(key=pl.lit("Earlier")), "sites.csv"))
    added = upload(bench, bench.sites(sites.height), created=sites.height)
    per_cell(bench, "new sites, in a location that has others", added, sites)
    bench.reset()
    wrong = sites.with_columns(country=pl.when(ROW % 2 == 0).then(pl.lit("Belgum")).otherwise("country"))
    run = upload(bench, save(bench, wrong, "sites.csv"), status=3, rejected=sites.height // 2)
    per_cell(bench, "sites, half of them rejected", run, wrong)


@benchmark
def ten_million(bench):
    for name, suffix in (("CSV", "csv"), ("JSON", "json")):
        runs = []
        for times in (1, 10):
            path = save(bench, repeated(read_sites(bench), times), f"sites.{suffix}")
            bench.reset()
            runs.append(upload(bench, path, created=bench.rows(MILLION) * times))
            path.unlink()
        work = f"{bench.rows(10 * MILLION):,} sites from {name}"
        bench.record(work, runs[1].seconds, against=("a tenth as many", runs[0].seconds), at_most=12)
        bench.record(f"{work}: peak memory", runs[1].megabytes, "MB", at_most=400)


@benchmark
def bloat(bench):
    """Nothing is vacuumed here but by the server itself."""
    location, batches = bench.location(), iter(range(10**6))

    def small_batch():
        number = next(batches)
        text = "key,name\n" + "".join(f"S-{row},Name {number}\n" for row in range(10))
        assert work_until(submit_upload(location, ContentFile(text.encode(), "sites.csv"), actor="")).status == "done"

    count = max(100, bench.rows(1000))
    first = bench.median(small_batch, 50)
    bench.median(small_batch, count - 100 or 1)
    last = bench.median(small_batch, 50)
    bench.record(f"The {count:,}th small batch", last * 1000, "ms", against=("the first", first * 1000), at_most=NOISE)

    path = bench.sites(bench.rows(100_000))
    bench.reset()
    first = upload(bench, path)
    bench.reset()
    for _ in range(50):
        bench.assay("upload", path, "--preview", settle=False)
    work = f"{bench.rows(100_000):,} sites after 50 previews"
    late = bench.assay("upload", path, settle=False)
    bench.record(work, late.seconds, against=("after none", first.seconds), at_most=NOISE)
