"""The headline: sites as users have them. Keys are in no order, 1 row in 1,000 is there twice, and 1 in 200 is faulty.

Each figure is the median of three runs.
"""

import zipfile
from functools import cache

import polars as pl

from benchmarks.feeds import run_feed
from benchmarks.harness import SEED, benchmark
from benchmarks.upload import MILLION, ROW, save
from hub.db.statements import execute

FAULTY = "Belgum"
IS_CHANGED = pl.col("name").str.ends_with("(renovated)")


@cache
def estates(bench):
    """The estate, and the same with 1% of its names changed."""
    rows = bench.rows(MILLION)
    later = pl.read_csv(bench.sites(rows, changed=0.01, shuffle=True), infer_schema=False)
    later = later.with_columns(country=pl.when(ROW.hash(SEED) % 200 == 0).then(pl.lit(FAULTY)).otherwise("country"))
    twice = later.sample(rows // 1000, seed=SEED)
    later = pl.concat([later, twice]).sample(fraction=1, shuffle=True, seed=SEED)
    return later.with_columns(pl.col("name").str.strip_suffix(" (renovated)")), later


def files(bench):
    return [save(bench, estate, f"night-{number}.csv") for number, estate in enumerate(estates(bench))]


def check(table, sites):
    """The table has each of these sites, and the changed ones have their new names."""
    query = f"SELECT count(*), count(*) FILTER (WHERE name ~ 'renovated') FROM {table}"
    assert execute(query).fetchone() == (sites["key"].n_unique(), sites.filter(IS_CHANGED)["key"].n_unique())


def upload(bench, path, *options):
    return bench.assay("upload", path, "--entity", "site", *options, status=3)


@benchmark
def beside_sling(bench):
    paths, later = files(bench), estates(bench)[1]
    # Sling fails on a key that is there twice, so its files have each once.
    for_sling = [
        save(bench, each.unique("key", maintain_order=True), f"once-{at}.csv") for at, each in enumerate(estates(bench))
    ]
    sound = later.filter(pl.col("country") != FAULTY)

    def each_in_turn():
        runs = [upload(bench, path) for path in paths]
        check("hub_site", sound)
        bench.reset()
        runs += run_feed(bench, paths, status=3)
        check("hub_site", sound)
        bench.reset()
        runs += [bench.peer("load_sling", bench.url, path) for path in for_sling]
        check("peer_sling", later)  # It checks no values, so it stores the faulty rows too.
        return runs

    first, again, first_night, next_night, sling_first, sling_again = bench.medians(each_in_turn)
    sites = f"{bench.rows(MILLION):,} untidy sites"
    for work, ours, sling, faster in (
        ("first load", first, sling_first, 1.5),
        ("1% changed", again, sling_again, 5),
        ("1% changed, as a nightly feed", next_night, sling_again, 5),
        ("a feed's first night", first_night, sling_first, None),
    ):
        bench.record(
            f"{sites}, {work}", ours.seconds, against=("Sling", sling.seconds), faster=faster, peer=bool(faster)
        )
    bench.record(f"{sites}: peak memory", max(first.megabytes, again.megabytes), "MB", at_most=400)


@benchmark
def odd_rows(bench):
    """No kind of row may slow the others down."""
    sites = estates(bench)[0]
    one_in = ROW.hash(SEED) % 1000
    conflicts = pl.concat([sites, sites.filter(one_in == 0).with_columns(name=pl.lit("Another name"))])
    edits = sites.with_columns(
        operation=pl.when(one_in == 1).then(pl.lit("delete")), new_key=pl.when(one_in == 2).then("N" + pl.col("key"))
    )
    paths = [save(bench, table, f"odd-{number}.csv") for number, table in enumerate((sites, edits, conflicts))]

    def each_in_turn():
        runs = [upload(bench, path) for path in (paths[0], paths[0], paths[1])]
        bench.reset()
        return [*runs, upload(bench, paths[2])]

    first, again, edited, conflicting = bench.medians(each_in_turn)
    for work, ours, plain in (
        ("1 key in 1,000 on two rows that differ", conflicting, first),
        ("again, 1 row in 1,000 a rename and 1 a delete", edited, again),
    ):
        bench.record(
            f"{sites.height:,} rows, {work}", ours.seconds, against=("without those", plain.seconds), at_most=1.5
        )


@benchmark
def sites_with_meters(bench):
    sites = estates(bench)[0]
    meters = sites.select("name", key="M" + pl.col("key"), site=pl.col("key").gather(ROW // 5))
    sites = sites.head(sites.height // 5 + 1)
    apart, together = [save(bench, sites, "sites.csv"), save(bench, meters, "sources.csv")], bench.folder / "estate.zip"
    with zipfile.ZipFile(together, "w") as archive:
        for path in apart:
            archive.write(path, path.name)

    def each_in_turn():
        runs = [bench.assay("upload", path, status=3) for path in apart]
        bench.reset()
        return [*runs, bench.assay("upload", together, status=3)]

    *alone, ours = bench.medians(each_in_turn)
    against = ("one after the other", sum(run.seconds for run in alone))
    bench.record(
        f"{sites.height:,} sites and {meters.height:,} meters in one batch", ours.seconds, against=against, at_most=1.5
    )


def as_saved_in_europe(sites, path):
    """With semicolons, decimal commas, names of countries, stray spaces, and a street of two lines now and then."""
    one_in = pl.col("key").hash(SEED) % 500
    sites.with_columns(
        pl.col("latitude", "longitude").str.replace(".", ",", literal=True),
        pl.col("country").replace({"BE": "België", "FR": "France", "DE": "germany", "PL": "Polska", "GB": "UK"}),
        name=pl.when(one_in < 50).then(pl.col("name") + " ").otherwise("name"),
        street=pl.when(one_in == 0).then("Unit 2\n" + pl.col("street")).otherwise("street"),
    ).write_csv(path, separator=";", line_terminator="\r\n", include_bom=True)
    return path


@benchmark
def formats(bench):
    sites = estates(bench)[0]
    degrees = sites.with_columns(pl.col("latitude", "longitude").cast(pl.Float64))
    paths = {"CSV": save(bench, sites, "sites.csv"), "JSON": save(bench, degrees, "sites.json")}
    paths["Parquet"] = save(bench, degrees, "sites.parquet")
    paths["a European spreadsheet"] = as_saved_in_europe(sites, bench.folder / "europe.csv")

    def each_in_turn():
        return [bench.reset() or upload(bench, path) for path in paths.values()]

    csv, *others = bench.medians(each_in_turn)
    for name, run, at_most in zip(list(paths)[1:], others, (1.5, 1, 1.5), strict=True):
        bench.record(f"{sites.height:,} rows from {name}", run.seconds, against=("CSV", csv.seconds), at_most=at_most)
