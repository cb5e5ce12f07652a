"""Many locations on one hub, by REST."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait

import httpx

from benchmarks.harness import benchmark
from hub.db.statements import execute
from hub.models import Batch
from portal.access.accounts import create_token
from tests.processes import eventually, serving

CLIENTS = 16
ROUNDS = 2


class Tenant:
    def __init__(self, bench):
        self.location = bench.location()
        self.headers = {"Authorization": f"Bearer {create_token(self.location, 'publisher', actor='')[1]}"}

    def post(self, client, path, **request):
        return client.post(f"/api/v1/{self.location}/{path}", headers=self.headers, **request).raise_for_status().json()

    def small_batch(self, client):
        """The seconds from sending ten changed sites until they are applied."""
        started = time.perf_counter()
        records = [{"key": f"S-{row}", "name": str(started)} for row in range(10)]
        assert self.post(client, "records/site?wait=60", json={"records": records})["status"] == "done"
        return time.perf_counter() - started


@benchmark
def many_locations(bench):
    tenants = [Tenant(bench) for _ in range(200)]
    with serving() as server, httpx.Client(base_url=server.url, timeout=120) as client:
        work = f"{len(tenants)} locations, {CLIENTS} clients, 10 sites a batch"
        # A location's first call makes its landing tables.
        first, _, _ = send_all(client, tenants)
        bench.record(f"{work}: each location's first", first, "batches/s")
        idle = statistics.median(tenant.small_batch(client) for tenant in tenants[:20])

        rate, waits, most = sorted(send_all(client, tenants * ROUNDS) for _ in range(3))[1]
        bench.record(f"{work}: throughput", rate, "batches/s")
        bench.record(f"{work}: median wait", statistics.median(waits) * 1000, "ms")
        bench.record(f"{work}: 99th percentile", statistics.quantiles(waits, n=100)[-1] * 1000, "ms")
        bench.record(f"{work}: most at once", most, "connections")

        rows = bench.rows(1_000_000)
        with bench.sites(rows).open("rb") as file:
            huge = Batch.unscoped.filter(pk=tenants[0].post(client, "uploads", files={"file": file})["batch"])
        eventually(huge.exclude(status="queued").exists)
        beside = [tenants[1].small_batch(client)]
        while huge.filter(status="running").exists():
            beside.append(tenants[1].small_batch(client))
        work, against = f"A small batch beside another tenant's {rows:,} rows", ("on an idle hub", idle * 1000)
        bench.record(f"{work}: median", statistics.median(beside) * 1000, "ms", against=against)
        bench.record(f"{work}: worst", max(beside) * 1000, "ms", against=against)


def send_all(client, tenants):
    """A batch for each. Gives the batches a second, each one's wait, and the most connections at once."""
    started, most = time.monotonic(), 0
    with ThreadPoolExecutor(CLIENTS) as pool:
        sent = [pool.submit(tenant.small_batch, client) for tenant in tenants]
        while wait(sent, timeout=0.2).not_done:
            most = max(most, connections())
    return len(sent) / (time.monotonic() - started), [each.result() for each in sent], most


def connections():
    others = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    return execute(f"SELECT count(*) FROM pg_stat_activity WHERE {others}").fetchone()[0]
