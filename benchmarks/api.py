"""REST, from the client's side of a real server."""

import csv
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.harness import benchmark
from benchmarks.light_client import Publisher, connection_to
from hub.models import Batch, Site
from hub.queues.queue import live_workers
from hub.upkeep.configure import configure
from tests.portal.api.helpers import Api
from tests.processes import eventually, serving

JSON = {"Content-Type": "application/json"}
RECORDS_A_CALL = 10_000
CLIENTS = 16
RUNS = 3


@benchmark
def one_record(bench):
    rows = bench.rows(1_000_000)
    empty, full = bench.location(), bench.location()
    bench.assay("upload", bench.sites(rows), "--location", full)
    bench.settle()
    with serving() as server:
        eventually(live_workers)
        _round_trip(bench, Api(bench.location(), server=server))  # Each process has then made its imports.
        in_empty, in_full = (_round_trip(bench, Api(location, server=server)) for location in (empty, full))
    bench.record("one record by REST, from request to applied", in_empty, "ms", at_most=150)
    bench.record(
        f"the same among {rows:,} records", in_full, "ms", against=("an empty location", in_empty), at_most=1.5
    )


def _round_trip(bench, api):
    numbers = itertools.count()

    def send():
        report = api.post("records/site?wait=60", json={"records": [{"key": f"NEW-{next(numbers)}", "name": "Depot"}]})
        assert report.json()["counts"]["site"]["created"] == 1

    return bench.median(send, times=41) * 1000


@benchmark
def bulk(bench):
    rows = bench.rows(1_000_000)
    bodies = list(_bodies(bench.sites(rows)))

    def runs():
        upload = bench.assay("upload", bench.sites(rows)).seconds
        bench.reset()
        return [upload, _send_in_calls(bench, bodies, rows)]

    upload, sending = bench.medians(runs)
    work = f"{rows:,} sites by REST, {RECORDS_A_CALL:,} a call"
    bench.record(work, sending, against=("assay upload", upload), at_most=3)


def _send_in_calls(bench, bodies, rows):
    with serving() as server:
        eventually(live_workers)
        api = Api(bench.location(), server=server)
        bench.settle()
        started = time.perf_counter()
        load = api.post("loads").json()["id"]
        for body in bodies:
            api.post(f"loads/{load}/records", content=body, headers=JSON).raise_for_status()
        report = _ended(api, api.post(f"loads/{load}/submit").json())
        seconds = time.perf_counter() - started
    assert report["counts"]["site"]["created"] == rows
    return seconds


@benchmark
def file(bench):
    """The browser's form stores and queues a file by the same function."""
    rows = bench.rows(1_000_000)
    upload = bench.assay("upload", bench.sites(rows))
    bench.reset()
    with serving() as server, bench.sites(rows).open("rb") as content:
        eventually(live_workers)
        api = Api(bench.location(), server=server)
        bench.settle()
        started = time.perf_counter()
        report = _ended(api, api.post("uploads", files={"file": ("sites.csv", content)}).json())
        seconds = time.perf_counter() - started
    assert report["counts"]["site"]["created"] == rows
    bench.record(f"{rows:,} sites as a file by REST", seconds, against=("assay upload", upload.seconds), at_most=3)


def _ended(api, report):
    while report["status"] in Batch.UNFINISHED:
        report = api.read(f"batches/{report['batch']}", wait=60)
    return report


def _bodies(path):
    """Writing JSON is the client's own work, so it is done before the clock starts."""
    with path.open(newline="", encoding="utf-8") as file:
        sites = (row | {name: float(row[name]) for name in ("latitude", "longitude")} for row in csv.DictReader(file))
        while records := list(itertools.islice(sites, RECORDS_A_CALL)):
            yield json.dumps({"entity": "site", "records": records}).encode()


@benchmark
def continuous(bench):
    location, seconds = bench.location(), max(8, 30 * bench.scale)
    configure(location, "[continuous_loads.stream]\nevery_seconds = 1", "benchmark")
    sites = Site.objects.of(location)
    sent = [0] * CLIENTS

    def send(client):
        with connection_to(server) as connection:
            while time.perf_counter() < deadline:
                body = {"entity": "site", "records": [{"key": f"S-{client}-{sent[client]}", "name": "Depot"}]}
                sent[client] += publisher.post(connection, "loads/stream/records", body)["added"]

    with serving() as server, ThreadPoolExecutor(CLIENTS) as pool:
        publisher = Publisher(location)
        _round_trip(bench, Api(bench.location(), server=server))
        deadline = time.perf_counter() + seconds
        clients = [pool.submit(send, client) for client in range(CLIENTS)]
        backlog, marks = [], [(time.perf_counter(), 0)]
        while time.perf_counter() < deadline:
            time.sleep(0.2)
            backlog.append(sum(sent) - sites.count())
            marks.append((time.perf_counter(), sum(sent)))
        for client in clients:
            client.result()
        eventually(lambda: sites.count() == sum(sent))
    half = len(backlog) // 2
    thirds = itertools.pairwise(marks[:: (len(marks) - 1) // RUNS])
    rate = median((later - earlier) / (end - start) for (start, earlier), (end, later) in thirds)
    bench.record(f"{CLIENTS} clients, single records to a continuous load; none lost", rate, "records/s", at_least=600)
    early = ("the first half", max(backlog[:half]))
    bench.record("its largest backlog in the second half", max(backlog[half:]), "records", against=early, at_most=1.5)
