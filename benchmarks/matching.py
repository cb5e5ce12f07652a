"""Matching with no rules, beside Splink and GoldenMatch: labelled sets, look-alikes, and a million records."""

import io
from dataclasses import replace

import polars as pl
import tomli_w

from benchmarks import matching_fit
from benchmarks import matching_sets as sets
from benchmarks.harness import benchmark
from benchmarks.matching_memory import InMemory
from hub.batches.loads import open_load, submit_load
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from uploads.loading.json_rows import add_records


class Domain:
    """A location with one domain that is told nothing but its fields' kinds."""

    def __init__(self, bench, labelled, rules=(), name="thing"):
        self.bench, self.location, self.name = bench, bench.location(), name
        fields = {name: {"kind": kind} for name, kind in labelled.kinds.items()}
        thing = {"fields": fields, "rules": list(rules), "publishers": {"a": {}, "b": {}}}
        configure(self.location, tomli_w.dumps({"domains": {name: thing}}), "benchmark")

    def upload(self, records):
        """A file for each publisher, one after the other. Gives the last run."""
        for publisher, own in _by_publisher(records):
            where = ("--entity", self.name, "--publisher", publisher, "--location", self.location)
            run = self.bench.assay("upload", _file(self.bench, own), *where, status=(0, 3), settle=len(own) > 50_000)
        return run

    def send(self, records):
        for publisher, own in _by_publisher(records):
            load = open_load(self.location, actor="benchmark")
            add_records(load, self.name, publisher, own.to_dicts())
            assert work_until(submit_load(load, actor="benchmark")).status in ("done", "warning")

    def links(self):
        export = self.bench.assay("export", self.name, "--links", "--location", self.location, settle=False)
        return _links(io.StringIO(export.stdout))


def _by_publisher(records):
    publishers = records.get_column("publisher", default=pl.Series(["a"] * len(records)))
    return [(publisher, _bare(records.filter(publishers == publisher))) for publisher in sorted(set(publishers))]


def _bare(records):
    return records.drop("cluster", "publisher", "source", strict=False)


def _file(bench, records):
    path = bench.folder / "thing.csv"
    _bare(records).write_csv(path)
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
    models |= {"latitude": "places", "authors": "dblp_acm"}
    model = next((model for field, model in models.items() if field in labelled.kinds), "people")
    return _peer(bench, labelled, "match_splink", model)


def _peer(bench, labelled, script, *arguments):
    out = bench.folder / "clusters.csv"
    run = bench.peer(script, *arguments, _file(bench, labelled.records), out, settle=len(labelled.records) > 50_000)
    return _links(out), run


def _record_error(bench, work, f1, target=None):
    bench.record(f"{work}: 1 - F1", 100 * (1 - f1), "%", at_most=target and round(100 * (1 - target), 2))


@benchmark
def labelled_sets(bench):
    for name, target in sets.TARGETS.items():
        labelled = sets.public(name)
        domain = Domain(bench, labelled)
        domain.upload(labelled.records)
        ours = labelled.accuracy(domain.links())
        _record_error(bench, name, ours.f1, target)
        # The labels of Amazon-Google have gaps.
        most = None if name == "amazon_google" else 5
        bench.record(f"{name}: wrong pairs", 100 * (1 - ours.precision), "%", at_most=most)


@benchmark
def without_kinds(bench):
    """As a newcomer would start: on mastered sites, or with every field left as text."""
    places = sets.public("places_pittsburgh")
    sites = replace(places, records=places.records.rename({"address": "street", "postcode": "postal_code"}), kinds={})
    cases = {"places_pittsburgh, as mastered sites": ("site", sites)}
    for name, called in (("locu_foursquare", "venue"), ("patent_holders", "company"), ("abt_buy", "product")):
        labelled = sets.public(name)
        cases[f"{name}, all as text"] = called, replace(labelled, kinds=dict.fromkeys(labelled.kinds, "text"))
    for work, (called, labelled) in cases.items():
        domain = Domain(bench, labelled, name=called)
        domain.upload(labelled.records)
        _record_error(bench, work, labelled.accuracy(domain.links()).f1)


@benchmark
def peers(bench):
    """Splink learns each field from agreement in the others, so it has no model where a name is all there is."""
    for name in sets.TARGETS:
        labelled = sets.public(name)
        if name not in ("patent_holders", "abt_buy", "amazon_google"):
            _record_error(bench, f"{name}, Splink", labelled.accuracy(_splink(bench, labelled)[0]).f1)
        _record_error(
            bench, f"{name}, GoldenMatch", labelled.accuracy(_peer(bench, labelled, "match_goldenmatch")[0]).f1
        )


@benchmark
def left_out_of_the_fit(bench):
    cases = matching_fit.all_cases()
    for name in sets.THINGS:
        weights = matching_fit.fit(matching_fit.without(cases, name))
        _record_error(
            bench, f"{name}, left out", InMemory(sets.public(name), weights).accuracy().f1, sets.TARGETS[name]
        )


@benchmark
def sparse_people(bench):
    for name in sets.PEOPLE:
        labelled = sets.public(name).emptied(1 / 3)
        ours, theirs = (labelled.accuracy(links).f1 for links in (_ours(bench, labelled), _splink(bench, labelled)[0]))
        _record_error(bench, f"{name}, a third of the cells emptied (Splink: {100 * (1 - theirs):.1f}%)", ours, theirs)


@benchmark
def sparse_people_with_answers(bench):
    run = InMemory(sets.public("febrl4").emptied(1 / 3)).answer(200, at_once=40)
    _record_error(bench, "febrl4, a third of the cells emptied, 200 answers", run.accuracy().f1, 0.9)


@benchmark
def arrivals(bench):
    for name in sets.TARGETS:
        labelled = sets.public(name).shuffled()
        whole = labelled.accuracy(_ours(bench, labelled))
        ways = {"in ten batches": 10} | (
            {"one by one": len(labelled.records)} if len(labelled.records) <= bench.rows(1200) else {}
        )
        for way, batches in ways.items():
            found = labelled.accuracy(_ours(bench, labelled, batches))
            most = None if name in ("abt_buy", "amazon_google") else 2
            work = f"{name}: F1 lost {way} (precision {whole.precision:.3f}, then {found.precision:.3f})"
            bench.record(work, 100 * (whole.f1 - found.f1), "%", at_most=most)


@benchmark
def look_alikes(bench):
    for planted, labelled in sets.look_alikes().items():
        count = labelled.records["key"].str.starts_with("planted").sum()
        ours, theirs = (
            labelled.planted_merged(links) for links in (_ours(bench, labelled), _splink(bench, labelled)[0])
        )
        bench.record(f"{planted}: merged (Splink: {theirs / count:.0%})", 100 * ours / count, "%", at_most=1)


def _scale(bench, make):
    def loaded(rows):
        labelled = make(rows + 9)
        domain = Domain(bench, labelled)
        run, later = domain.upload(labelled.records[:rows]), labelled.records[rows:].iter_slices(1)
        return labelled, domain, run, bench.median(lambda: domain.send(next(later)))

    rows = bench.rows(1_000_000)
    *_, one_in_few = loaded(1000)
    _, _, tenth, _ = loaded(rows // 10)
    labelled, domain, whole, one_in_many = loaded(rows)
    work = f"{rows:,} {make.__name__} certified"
    bench.record(work, whole.seconds, against=("a tenth of them", tenth.seconds), at_most=12)
    bench.record("its peak memory", whole.megabytes, "MB", at_most=2000)
    bench.record(f"one new record against {rows:,}", one_in_many, against=("against 1,000", one_in_few), at_most=2)
    return labelled, domain, whole, work


@benchmark
def many_places_and_companies(bench):
    for make in (sets.places, sets.companies):
        labelled, domain, *_ = _scale(bench, make)
        _record_error(bench, f"generated {make.__name__}", labelled.accuracy(domain.links()).f1)


@benchmark
def many_people(bench):
    labelled, domain, whole, work = _scale(bench, sets.people)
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
