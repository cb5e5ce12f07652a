"""Channels: an initial load, reading and acking, echoes, preview and undo."""

import time

import polars as pl
import tomli_w

from benchmarks import matching_sets as sets
from benchmarks.golden import with_changes
from benchmarks.harness import benchmark
from hub.edits import submit_edit
from hub.golden.channels.outbox import acknowledge, read_channel
from hub.queues.queue import work_until
from hub.upkeep.configure import configure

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
        """Read and ack every request, and give the records that the publisher then has."""
        pages = []
        while requests := read_channel(self.location, "customer", publisher, limit=PAGE):
            acks = [{"id": request["id"], "key": request["key"] or f"new-{request['id']}"} for request in requests]
            acknowledge(self.location, "customer", publisher, acks, "benchmark")
            rows = [{"key": ack["key"], **request["fields"]} for ack, request in zip(acks, requests, strict=True)]
            pages.append(pl.DataFrame(rows, schema=self.records.schema))
        return pl.concat(pages) if pages else self.records.clear()

    def one_change(self):
        """From one publisher's change to the other's ack."""
        row = {"key": self.records["key"][0], "publisher": "erp", "name": f"Name {time.time()}"}
        work_until(submit_edit(self.location, "customer", [row], "benchmark"))
        assert len(self.drain("crm")) == 1


@benchmark
def certification_and_channels(bench):
    few = Customers(bench, 1000)
    few.drain("crm")
    one_in_few = bench.median(few.one_change)

    rows = bench.rows(250_000)
    many = Customers(bench, rows)
    first = ("its first load", many.loaded.seconds)
    bench.record(f"{rows:,} contributions certified by one rule", many.loaded.seconds)
    bench.record("its peak memory", many.loaded.megabytes, "MB", at_most=2000)
    bench.record(f"a channel opened with {many.opened.json['backlog']:,} creates", many.opened.seconds, against=first)

    started = time.perf_counter()
    copies = many.drain("crm")
    bench.record(f"those read and acked, {PAGE:,} a call", time.perf_counter() - started, against=first)
    echoed = many.upload("crm", copies)
    assert not any(count for counts in echoed.json["requests"]["customer"].values() for count in counts.values())
    bench.record("those published back, causing no request", echoed.seconds, against=first, at_most=1)

    bench.settle()
    work = f"one change among {rows:,}, up to its ack"
    bench.record(work, bench.median(many.one_change), against=("among 1,000", one_in_few), at_most=2)

    renamed = with_changes(many.records, "name")
    preview, changed = many.upload("erp", renamed, "--preview"), many.upload("erp", renamed)
    real = ("the real run", changed.seconds)
    bench.record("the first file with 1% changed", changed.seconds, against=first)
    bench.record("its preview", preview.seconds, against=real, at_most=1.5)
    bench.record("its undo", many.assay("undo", changed.json["batch"]).seconds, against=real, at_most=1.5)
