"""Loads by SQL, and what survives killed processes and a full disk."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from benchmarks import make_sites
from benchmarks.harness import benchmark
from hub.landing.access import sql_access
from hub.queues.queue import live_workers
from portal.runtime.program import ASSAY
from tests.hub.queues.faults import installation, survive
from tests.hub.queues.helpers import one
from tests.processes import eventually, running


@benchmark
def copy_and_submit(bench):
    rows = bench.rows(1_000_000)
    files = {"first load": bench.sites(rows), "1% changed": bench.sites(rows, changed=0.01)}

    def runs():
        seconds = [bench.assay("upload", path).seconds for path in files.values()]
        bench.reset()
        with running([*ASSAY, "worker"]), psycopg.connect(sql_access(bench.location()), autocommit=True) as client:
            eventually(live_workers)
            for path in files.values():
                bench.settle()
                seconds.append(_copy_and_submit(client, path, rows))
        return seconds

    seconds = bench.medians(runs)
    for work, upload, copied in zip(files, seconds[:2], seconds[2:], strict=True):
        bench.record(f"{rows:,} sites by COPY, {work}", copied, against=("assay upload", upload), at_most=1.5)


def _copy_and_submit(client, path, rows):
    """The seconds from opening the load until its batch is done."""
    columns = ", ".join(make_sites.HEADER)
    load = one(client, "SELECT new_load()")
    # Writing the load's id into each line is the client's own work.
    lines = f"{load},".encode().join([b"", *path.read_bytes().splitlines(keepends=True)])
    started = time.perf_counter()
    with client.cursor().copy(f"COPY landing_site (load_id, {columns}) FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(lines)
    batch = one(client, "SELECT submit_load(%s)", load)
    eventually(lambda: one(client, "SELECT finished_at FROM batches WHERE id = %s", batch), 600)
    seconds = time.perf_counter() - started
    status, counts = client.execute("SELECT status, counts FROM batches WHERE id = %s", [batch]).fetchone()
    assert (status, counts["site"]["rows"]) == ("done", rows)
    return seconds


@benchmark
def faults(bench):
    with installation(bench.folder / "faults") as hub:
        counts = survive(hub, seed=2, rounds=max(1, round(20 * bench.scale)))
    bench.record(
        f"loads applied once and in order through {counts['kills']} kills",
        counts["loads"] - counts["given_up"],
        "loads",
    )
    bench.record("of these, batches whose worker was killed under them", counts["rerun"], "batches")
    bench.record("given up after three deaths of their worker", counts["given_up"], "batches")


@benchmark
def full_disk(bench):
    """Needs SMALL_DISK, a folder on a file system that it may fill, such as a tmpfs of 300 MB."""
    if "SMALL_DISK" not in os.environ:
        print("full_disk is skipped: SMALL_DISK names no folder.", file=sys.stderr)
        return
    with (
        tempfile.TemporaryDirectory(dir=os.environ["SMALL_DISK"]) as folder,
        installation(Path(folder) / "home") as hub,
    ):
        acknowledged = {"first": eventually(lambda: hub.by_rest("first"))}
        filler = Path(folder) / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(folder).free - 2**21))
        refused = []
        while len(refused) < 20:
            name = f"load-{len(acknowledged) + len(refused)}"
            if batch := hub.by_rest(name):
                acknowledged[name] = batch
            else:
                refused.append(name)
        filler.unlink()
        acknowledged |= {name: eventually(lambda name=name: hub.by_rest(name)) for name in refused}
        assert hub.check(acknowledged) == 0
    bench.record("loads applied once and in order through a full disk", len(acknowledged), "loads")
