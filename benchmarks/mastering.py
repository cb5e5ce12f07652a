"""Entities of one's own, hierarchies and mastered sites, each against the same rows without that feature."""

from functools import partial

import polars as pl
import tomli_w

from benchmarks.harness import benchmark
from hub.schema.entities import BUILT_IN
from hub.upkeep.configure import configure

RULES = [{"exact": ["street", "postal_code", "name"]}]


def located(bench, **tables):
    location = bench.location()
    configure(location, tomli_w.dumps(tables), "benchmark")
    return location


def upload(bench, location, path, entity, publisher="crm"):
    options = ("--entity", entity, "--publisher", publisher, "--location", location)
    return bench.assay("upload", path, *options, status=(0, 3))


@benchmark
def own_entity(bench):
    rows = bench.rows(1_000_000)
    fields = {field.name: {"kind": field.kind} for field in BUILT_IN[0].fields[1:]}
    sites = upload(bench, bench.location(), bench.sites(rows), "site").seconds
    bench.reset()
    ours = upload(bench, located(bench, entities={"building": {"fields": fields}}), bench.sites(rows), "building")
    against = ("as many cells of sites", sites)
    bench.record(f"{rows:,} records of an entity of one's own", ours.seconds, against=against, at_most=2)


@benchmark
def hierarchy(bench):
    rows = bench.rows(1_000_000)
    entities = {"site": {"attributes": {"parent": {"kind": "reference", "entity": "site"}}}}
    flat = upload(bench, located(bench, entities=entities), bench.sites(rows), "site").seconds
    sites, position = pl.read_csv(bench.sites(rows), infer_schema=False), pl.int_range(pl.len())
    for shape, parent in (("ten children each", (position - 1) // 10), ("in one chain", position - 1)):
        path = bench.folder / "hierarchy.csv"
        parents = pl.when(position > 0).then(pl.col("key").gather(parent.clip(0)))
        sites.with_columns(parent=parents).reverse().write_csv(path)
        bench.reset()
        ours = upload(bench, located(bench, entities=entities), path, "site").seconds
        work = f"{rows:,} sites, {shape}, children first"
        bench.record(work, ours, against=("without parents", flat), at_most=2)


@benchmark
def mastered_sites(bench):
    rows = bench.rows(1_000_000)
    sites, changed = bench.sites(rows), bench.sites(rows, changed=0.01)
    fields = {field.name: {"kind": field.matched_as or field.kind} for field in BUILT_IN[0].fields[1:]}

    def work(matching):
        domain = located(bench, domains={"building": {"fields": fields, **matching}})
        plain = [upload(bench, domain, path, "building").seconds for path in (sites, changed)]
        bench.reset()
        mastered = located(bench, domains={"site": matching})
        return *plain, *(upload(bench, mastered, path, "site").seconds for path in (sites, changed))

    for how, matching in (("by one rule", {"rules": RULES}), ("with no configuration", {})):
        first, again, ours, ours_again = bench.medians(partial(work, matching))
        bench.record(f"{rows:,} mastered sites, matched {how}", ours, against=("in a domain", first), at_most=1.3)
        bench.record("the same with 1% changed", ours_again, against=("in a domain", again), at_most=1.3)


@benchmark
def meters_and_switching_on(bench):
    rows = bench.rows(250_000)
    sites, meters = bench.sites(rows), bench.folder / "sources.csv"
    pl.read_csv(sites).select(pl.col("key") + "-E", site="key", unit=pl.lit("kWh")).write_csv(meters)
    plain, mastered = bench.location(), located(bench, domains={"site": {"rules": RULES}})
    for location in (plain, mastered):
        upload(bench, location, sites, "site")
    at_plain, at_mastered = (upload(bench, location, meters, "source").seconds for location in (plain, mastered))
    bench.record(f"{rows:,} meters at mastered sites", at_mastered, against=("at plain sites", at_plain))
    table = bench.folder / "mastered.toml"
    table.write_text(tomli_w.dumps({"domains": {"site": {"rules": RULES}}}))
    switched = bench.assay("configure", table, "--location", plain)
    bench.record(f"mastering switched on for {rows:,} stored sites", switched.seconds)
