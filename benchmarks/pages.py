"""Each page of a huge location, beside the same page of the demo."""

import polars as pl
from django.test import Client

from benchmarks.harness import benchmark
from benchmarks.mastering import located, upload
from hub.db.statements import execute
from hub.models import Batch, Site
from hub.schema.entities import BUILT_IN
from hub.upkeep.locations import get_location
from portal.access import accounts
from portal.management import demo

QUICK_SECONDS = 0.3
SCAN_SECONDS = 2

COPY_BATCHES = """
WITH loads AS (
    INSERT INTO hub_load (location_id, kind, status, actor, description)
    SELECT %(location)s, 'rows', 'submitted', 'token etl', 'Delivery ' || n FROM generate_series(1, %(count)s) AS n
    RETURNING id
)
INSERT INTO hub_batch (location_id, load_id, queue_id, job, status, actor, finished_at, counts, timings, parts)
SELECT location_id, loads.id, queue_id, job, CASE WHEN loads.id %% 500 = 0 THEN 'failed' ELSE 'done' END,
       actor, finished_at, counts, timings, parts
FROM loads, hub_batch WHERE hub_batch.id = %(batch)s
"""
COPY_GOLDEN = """
INSERT INTO hub_goldenrecord (location_id, domain, first_batch, "values")
SELECT location_id, domain, first_batch, "values" FROM generate_series(2, %(copies)s), hub_goldenrecord
WHERE location_id = %(location)s
"""


def addresses(location):
    batch = Batch.objects.of(location).order_by("pk").first()
    site = Site.objects.of(location).order_by("key").last()
    return {
        "home": "",
        "sites": "records/site/",
        "sites, a common word": "records/site/?q=e",
        "sites, by key*": f"records/site/?q={site.key}",
        "sites, a word that none has*": "records/site/?q=zzyzx",
        "sites, a rare country*": "records/site/?is.country=Tuvalu",
        "sites, last key first": "records/site/?sort=-key",
        "sites, total": "count/site/",
        "sites, total of a search*": "count/site/?q=liege",
        "sites, a city in small letters": "records/site/?is.city=lodz",
        "sites, sorted by name*": "records/site/?sort=name",
        "sites, sorted by city*": "records/site/?sort=-city",
        "sites, sorted by latitude*": "records/site/?sort=latitude",
        "map": "records/site/?view=map",
        "its extent*": "records/site/places/",
        "its clusters, of the world*": "records/site/places/?box=-85,-180,85,180,2",
        "its clusters, of a city*": "records/site/places/?box=50.8,4.2,50.9,4.5,12",
        "suggestions for the start of a key": f"suggest/site/?q={site.key[:-2]}",
        "suggestions for a word that none has*": "suggest/site/?q=zzyzx&search=1",
        "one site": f"records/site/record/?key={site.key}",
        "its form": f"records/site/edit/?key={site.key}",
        "batches": "batches/",
        "batches, undecided": "batches/?status=undecided",
        "batches, a word that none has*": "batches/?q=zzyzx",
        "the batch that created the sites": f"batches/{batch.pk}/",
        "its changes": f"batches/{batch.pk}/changes/",
        "loads": "loads/",
        "loads, forgotten": "loads/?status=forgotten",
        "loads, a word that none has*": "loads/?q=zzyzx",
        "one load": f"loads/{batch.load_id}/",
        "queues": "queues/",
    }


def times(bench, location, account, paths):
    client = Client(headers={"Host": "localhost"})
    client.force_login(account)

    def get(path):
        assert client.get(f"/admin/{location}/{path}").status_code == 200, path

    bench.settle()
    return {name: bench.median(lambda path=path: get(path), 5) for name, path in paths.items()}


def admin_of(location):
    return accounts.create_account(location.tenant, "timer", "admin", None, actor="benchmark")


@benchmark
def pages(bench):
    """A star marks what has no index, and so reads every row."""
    demo.prepare_demo()
    shown = get_location(demo.LOCATION)
    small = times(bench, shown, accounts.get_account(demo.ACCOUNT), addresses(shown))

    location, sites, batches = bench.location(), bench.rows(1_000_000), bench.rows(100_000)
    first = bench.assay("upload", bench.sites(sites), "--location", location, "--json").json["batch"]
    execute(COPY_BATCHES, {"location": location.pk, "count": batches, "batch": first})
    large = times(bench, location, admin_of(location), addresses(location))

    for name, seconds in large.items():
        allowed = round(1000 * max(3 * small[name], SCAN_SECONDS if name.endswith("*") else QUICK_SECONDS))
        bench.record(f"{name} ({1000 * small[name]:.0f} ms on the demo)", 1000 * seconds, "ms", at_most=allowed)


def many_golden(bench, rows, copies=50):
    """A location with a hierarchy of golden records. Most are copies, as loading them all would take a minute."""
    fields = {field.name: {"kind": field.matched_as or field.kind} for field in BUILT_IN[0].fields[1:]}
    fields["parent"] = {"kind": "reference", "entity": "building"}
    location = located(bench, domains={"building": {"match": "key", "fields": fields}})
    sites, position = pl.read_csv(bench.sites(max(10, rows // copies)), infer_schema=False), pl.int_range(pl.len())
    path = bench.folder / "buildings.csv"
    sites.with_columns(parent=pl.when(position > 0).then(pl.col("key").gather(position // 10))).write_csv(path)
    upload(bench, location, path, "building")
    assert execute(COPY_GOLDEN, {"location": location.pk, "copies": copies}).rowcount == sites.height * (copies - 1)
    return location


@benchmark
def golden_pages(bench):
    rows = bench.rows(1_000_000)
    location = many_golden(bench, rows)
    paths = {
        "a word that none has*": "golden/building/?q=zzyzx",
        "the map's clusters, of the world*": "records/building/places/?box=-85,-180,85,180,2",
    }
    for name, seconds in times(bench, location, admin_of(location), paths).items():
        work = f"{rows:,} golden records with a hierarchy: {name}"
        bench.record(work, 1000 * seconds, "ms", at_most=1000 * SCAN_SECONDS)
