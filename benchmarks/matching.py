"""Matching with no rules, beside Splink: its errors on labelled sets, look-alikes, and a million contributions."""

import io
import os
import statistics
from pathlib import Path

import polars as pl
import tomli_w

from benchmarks import matching_sets as sets
from benchmarks.harness import benchmark
from hub.batches.loads import open_load, submit_load
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from uploads.loading.json_rows import add_records

SAMPLES = Path(os.environ.get("SAMPLE_DATA") or Path(__file__).parents[2] / "shared" / "data") / "matching"


class Domain:
    """A location with one domain that is told nothing but its fields' kinds."""

    def __init__(self, bench, labelled, rules=()):
        self.bench, self.location = bench, bench.location()
        fields = {name: {"kind": kind} for name, kind in labelled.kinds.items()}
        thing = {"fields": fields, "rules": list(rules), "publishers": {"erp": {}}}
        configure(self.location, tomli_w.dumps({"domains": {"thing": thing}}), "benchmark")

    def upload(self, records):
        where = ("--entity", "thing", "--publisher", "erp", "--location", self.location)
        return self.bench.assay("upload", _file(self.bench, records), *where, status=(0, 3))

    def send(self, records):
        load = open_load(self.location, actor="benchmark")
        add_records(load, "thing", "erp", records.drop("cluster").to_dicts())
        assert work_until(submit_load(load, actor="benchmark")).status in ("done", "warning")

    def links(self):
        return _links(io.StringIO(self.bench.assay("export", "thing", "--links", "--location", self.location).stdout))


def _file(bench, records):
    path = bench.folder / "thing.csv"
    records.drop("cluster").write_csv(path)
    return path


def _links(source):
    return dict(pl.read_csv(source, infer_schema=False).select("key", "golden_id").drop_nulls().rows())


def _ours(bench, labelled, batches=1):
    domain = Domain(bench, labelled)
    for batch in labelled.records.iter_slices(-(-len(labelled.records) // batches)):
        domain.send(batch)
    return domain.links()


def _splink(bench, labelled):
    models = {"soc_sec_id": "febrl", "suburb": "febrl_names_and_addresses", "dob": "fake_1000", "addr": "fodors_zagats"}
    model = next((model for field, model in models.items() if field in labelled.kinds), "people")
    out = bench.folder / "clusters.csv"
    run = bench.peer("match_splink", model, _file(bench, labelled.records), out)
    return _links(out), run


@benchmark
def labelled_sets(bench):
    for name in sets.PUBLIC:
        labelled = sets.public(name, SAMPLES)
        ours, theirs = labelled.accuracy(_ours(bench, labelled)), labelled.accuracy(_splink(bench, labelled)[0])
        error, their_error = 100 * (1 - ours.f1), 100 * (1 - theirs.f1)
        allowed = round(their_error / 2 if name == "fake_1000" else their_error + 1, 2)
        bench.record(f"{name}: 1 - F1 (Splink: {their_error:.2f}%)", error, "%", at_most=allowed)
        most = None if name == "fodors_zagats" else 1.5
        wrong = f"{name}: wrong pairs (Splink: {100 * (1 - theirs.precision):.2f}%)"
        bench.record(wrong, 100 * (1 - ours.precision), "%", at_most=most)
        # What early batches could not yet link depends on the order, so one order would say little.
        lost = [ours.f1 - labelled.accuracy(_ours(bench, labelled.shuffled(seed), 10)).f1 for seed in range(3)]
        work = f"{name}: F1 lost in ten batches, mean of 3 orders (worst: {100 * max(lost):.2f}%)"
        bench.record(work, 100 * statistics.mean(lost), "%", at_most=2)


@benchmark
def look_alikes(bench):
    for planted, labelled in sets.look_alikes(SAMPLES).items():
        count = labelled.records["key"].str.starts_with("planted").sum()
        ours, theirs = (
            labelled.planted_merged(links) for links in (_ours(bench, labelled), _splink(bench, labelled)[0])
        )
        bench.record(f"{planted}: merged (Splink: {theirs / count:.0%})", 100 * ours / count, "%", at_most=1)


@benchmark
def scale(bench):
    def loaded(rows):
        labelled = sets.people(rows + 9)
        domain = Domain(bench, labelled)
        run, later = domain.upload(labelled.records[:rows]), labelled.records[rows:].iter_slices(1)
        return labelled, domain, run, bench.median(lambda: domain.send(next(later)))

    rows = bench.rows(1_000_000)
    *_, one_in_few = loaded(1000)
    _, _, tenth, _ = loaded(rows // 10)
    labelled, domain, whole, one_in_many = loaded(rows)
    work = f"{rows:,} contributions certified"
    bench.record(work, whole.seconds, against=("a tenth of them", tenth.seconds), at_most=12)
    bench.record("its peak memory", whole.megabytes, "MB", at_most=2000)
    bench.record(f"one new record against {rows:,}", one_in_many, against=("against 1,000", one_in_few), at_most=2)

    links, splink = _splink(bench, labelled)
    bench.record(f"{work} and stored", whole.seconds, against=("Splink, clusters only", splink.seconds))
    ours, theirs = (100 * (1 - labelled.accuracy(each).f1) for each in (domain.links(), links))
    bench.record(f"its 1 - F1 (Splink: {theirs:.2f}%)", ours, "%")


@benchmark
def shared_value(bench):
    rows = bench.rows(100_000)
    labelled = sets.customers(rows)
    shared = labelled.records.with_columns(email=pl.lit("none@example.com"), postcode=pl.lit("1000"))
    rules = [{"exact": ["email"]}, {"exact": ["postcode"], "similar": {"name": 0.9}}]
    for method, given in (("learned", []), ("rules", rules)):
        plain, crowded = (Domain(bench, labelled, given).upload(records) for records in (labelled.records, shared))
        work = f"{rows:,} records with one e-mail address and postcode, {method}"
        bench.record(work, crowded.seconds, against=("with their own", plain.seconds), at_most=3)
