"""Channels: an initial load, reading and acking, echoes, preview and undo."""

import time
from statistics import median

import polars as pl
import tomli_w

from benchmarks import matching_sets as sets
from benchmarks.golden import with_changes
from benchmarks.harness import benchmark
from hub.edits import submit_edit
from hub.golden.channels.acks import acknowledge
from hub.golden.channels.outbox import read_channel
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from tests.portal.api.helpers import Api
from tests.processes import serving

PAGE = 1000


class Customers:
    """erp has loaded them, and crm, which has none, has finished its initial load."""

    def __init__(self, bench, rows):
        self.bench, self.location = bench, bench.location()
        labelled = sets.customers(rows)
        self.records = labelled.records.drop("cluster")
        domain = {
            "fields": {name: {"kind": kind} for name, kind in labelled.kinds.items()},
            "rules": [{"exact": ["email"]}],
            "publishers": {"erp": {"channel": True}, "crm": {"channel": True}},
        }
        configure(self.location, tomli_w.dumps({"domains": {"customer": domain}}), "benchmark")
        self.assay("initial-load", "start", "customer", "erp")
        self.loaded = self.upload("erp", self.records)
        self.assay("initial-load", "finish", "customer", "erp")
        self.assay("initial-load", "start", "customer", "crm")
        self.opened = self.assay("initial-load", "finish", "customer", "crm")

    def assay(self, *arguments):
        return self.bench.assay(*arguments, "--json", "--location", self.location, status=(0, 3))

    def upload(self, publisher, records, *options):
        path = self.bench.folder / "customers.csv"
        records.write_csv(path)
        return self.assay("upload", path, "--publisher", publisher, *options)

    def drain(self, publisher):
        """Read and ack every request in this process, and give their number."""
        channel, count = (self.location, "customer", publisher), 0
        while requests := read_channel(*channel, limit=PAGE):
            count += acknowledge(*channel, acks_of(requests), "benchmark").acked
        return count

    def drain_by_rest(self, publisher):
        """Gives the seconds that each page took, and the records that the publisher then has."""
        path, seconds, pages = f"channels/customer/{publisher}", [], []
        with serving("web") as server:
            api = Api(self.location, server=server)
            self.bench.settle()
            while True:
                started = time.perf_counter()
                if not (requests := api.read(path, limit=PAGE)["results"]):
                    return seconds, pl.concat(pages)
                acks = acks_of(requests)
                assert api.post(f"{path}/ack", json={"requests": acks}).json()["acked"] == len(acks)
                seconds.append(time.perf_counter() - started)
                rows = [{"key": ack["key"], **request["fields"]} for ack, request in zip(acks, requests, strict=True)]
                pages.append(pl.DataFrame(rows, schema=self.records.schema))

    def one_change(self):
        """From one publisher's change to the other's ack."""
        row = {"key": self.records["key"][0], "publisher": "erp", "name": f"Name {time.time()}"}
        work_until(submit_edit(self.location, "customer", [row], "benchmark"))
        assert self.drain("crm") == 1


def acks_of(requests):
    return [{"id": request["id"], "key": request["key"] or f"new-{request['id']}"} for request in requests]


@benchmark
def round_trip(bench):
    rows = bench.rows(250_000)

    def work():
        many = Customers(bench, rows)
        pages, copies = many.drain_by_rest("crm")
        assert copies["key"].n_unique() == many.opened.json["backlog"]
        echoed = many.upload("crm", copies)
        assert not any(count for counts in echoed.json["requests"]["customer"].values() for count in counts.values())
        assert echoed.json["counts"]["customer"]["created"] == copies.height
        assert not any(echoed.json["golden"]["customer"].values())
        tenth = max(len(pages) // 10, 1)
        return [many.loaded, many.opened, sum(pages), median(pages[:tenth]), median(pages[-tenth:]), echoed]

    loaded, opened, drained, first_pages, last_pages, echoed = bench.medians(work)
    first = ("its first load", loaded.seconds)
    bench.record(f"{rows:,} contributions certified by one rule", loaded.seconds)
    bench.record("its peak memory", loaded.megabytes, "MB", at_most=2000)
    bench.record(f"a channel opened with {opened.json['backlog']:,} creates", opened.seconds, against=first)
    bench.record(f"those read and acked by REST, {PAGE:,} a call", drained, against=first, at_most=1)
    early = ("the first tenth", 1000 * first_pages)
    bench.record("a page in the last tenth of those", 1000 * last_pages, "ms", against=early, at_most=1.25)
    bench.record("those published back, causing no request", echoed.seconds, against=first, at_most=1)


@benchmark
def changes(bench):
    few = Customers(bench, 1000)
    few.drain("crm")
    one_in_few = bench.median(few.one_change)

    rows = bench.rows(250_000)
    many = Customers(bench, rows)
    first = ("its first load", many.loaded.seconds)
    many.drain("crm")
    bench.settle()
    work = f"one change among {rows:,}, up to its ack"
    bench.record(work, bench.median(many.one_change), against=("among 1,000", one_in_few), at_most=2)

    renamed = with_changes(many.records, "name")
    preview, changed = many.upload("erp", renamed, "--preview"), many.upload("erp", renamed)
    real = ("the real run", changed.seconds)
    bench.record("the first file with 1% changed", changed.seconds, against=first)
    bench.record("its preview", preview.seconds, against=real, at_most=1.5)
    bench.record("its undo", many.assay("undo", changed.json["batch"]).seconds, against=real, at_most=1.5)
