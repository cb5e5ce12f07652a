"""Tuning through REST: what 200 simulated answers and a rematch gain, and how soon candidates are given."""

import io

import polars as pl
import tomli_w

from benchmarks import matching_sets as sets
from benchmarks.harness import benchmark
from hub.queues.queue import live_workers
from hub.upkeep.configure import configure
from tests.portal.api.helpers import Api
from tests.processes import eventually, serving

ANSWERS, AT_ONCE = 200, 10
DEDUPE_F1 = {
    "places_pittsburgh": (0.84, 200),
    "locu_foursquare": (0.97, 200),
    "patent_holders": (0.85, 100),
    "abt_buy": (0.70, 200),
    "amazon_google": (0.22, 200),
    "dblp_acm": (0.98, 200),
    "fodors_zagats": (0.96, 200),
}
"""With so many labels. These were measured once with dedupe on the same records; this benchmark does not run it."""


class Tuned:
    """A domain that is told nothing but its fields' kinds, with a steward who knows the truth."""

    def __init__(self, bench, labelled):
        self.labelled, self.location = labelled, bench.location()
        fields = {name: {"kind": kind} for name, kind in labelled.kinds.items()}
        configure(self.location, tomli_w.dumps({"domains": {"thing": {"fields": fields}}}), "benchmark")
        records = labelled.records.select("key", "^publisher$", *labelled.kinds)
        records.write_csv(path := bench.folder / "thing.csv")
        publisher = () if "publisher" in records else ("--publisher", "erp")
        bench.assay("upload", path, "--entity", "thing", *publisher, "--location", self.location, status=(0, 3))

    def teach(self, api, count):
        """Gives the number of answers. A pair that the set's labels leave open is answered "cannot tell"."""
        cluster, listed = dict(self.labelled.records["key", "cluster"].rows()), self.labelled.listed
        known = None if listed is None else set(map(frozenset, listed["a", "b"].rows()))

        def truth(one, other):
            if cluster[one] == cluster[other]:
                return True
            return False if known is None or {one, other} in known else None

        given = 0
        while given < count and (asked := api.results("training/thing", limit=min(AT_ONCE, count - given))):
            answers = [pair | {"same": truth(pair["a"]["key"], pair["b"]["key"])} for pair in asked]
            _applied(api, "training/thing", {"answers": answers})
            given += len(answers)
        return given

    def accuracy(self, api):
        links = pl.read_csv(io.BytesIO(api.get("exports/thing?links=true&format=csv").content), infer_schema=False)
        return self.labelled.accuracy(dict(links.select("key", "golden_id").drop_nulls().rows()))


def _applied(api, path, body):
    report = api.post(f"{path}?wait=60", json=body).json()
    assert report["status"] in ("done", "warning"), report


def answered(bench, api_of, name):
    tuned = Tuned(bench, sets.public(name))
    api, (peer_f1, labels) = api_of(tuned.location), DEDUPE_F1.get(name, (None, ANSWERS))
    before = tuned.accuracy(api)
    given = tuned.teach(api, labels)
    _applied(api, "rematch/thing", {})
    after = tuned.accuracy(api)
    work = (
        f"{name}: 1 - F1 after {given} answers (before: {100 * (1 - before.f1):.1f}%; precision: {after.precision:.3f})"
    )
    peer = {"against": ("dedupe", 100 * (1 - peer_f1)), "at_most": 0.5} if peer_f1 else {}
    bench.record(work, 100 * (1 - after.f1), "%", **peer)


@benchmark
def answers(bench):
    with serving() as server:
        eventually(live_workers)
        for name in sets.THINGS:
            answered(bench, lambda location: Api(location, server=server), name)


@benchmark
def candidates(bench):
    rows = bench.rows(1_000_000)
    labelled = sets.companies(rows)
    tuned = Tuned(bench, labelled)
    asked = iter(labelled.records.select(*labelled.kinds).sample(100, with_replacement=True, seed=0).to_dicts())
    bench.settle()
    with serving() as server:
        api = Api(tuned.location, server=server)

        def ask():
            api.post("match/thing", json={"records": [next(asked)]}).raise_for_status()

        bench.median(ask)  # Each process has then made its imports.
        bench.record(f"one record's candidates among {rows:,}", bench.median(ask, 41) * 1000, "ms", at_most=50)
