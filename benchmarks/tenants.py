"""Many locations on one hub, by REST."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait

import httpx

from benchmarks.harness import RUNS, benchmark
from benchmarks.light_client import Publisher, connection_to
from hub.db.statements import execute
from hub.models import Batch
from tests.processes import eventually, serving

CLIENTS = 16
ROUNDS = 3


class Tenant(Publisher):
    def small_batch(self, connection):
        """The seconds from sending ten changed sites until they are applied."""
        started = time.perf_counter()
        records = [{"key": f"S-{row}", "name": str(started)} for row in range(10)]
        counts = self.post(connection, "records/site?wait=60", {"records": records})["counts"]["site"]
        assert counts["created"] + counts["updated"] == len(records)
        return time.perf_counter() - started


@benchmark
def many_locations(bench):
    tenants = [Tenant(bench.location()) for _ in range(200)]
    with serving() as server:
        work = f"{len(tenants)} locations, {CLIENTS} clients, 10 sites a batch"
        # A location's first call makes its landing tables.
        first, _, _ = send_all(server, tenants)
        bench.record(f"{work}: each location's first", first, "batches/s")
        bench.settle()
        with connection_to(server) as connection:
            idle = statistics.median(tenant.small_batch(connection) for tenant in tenants[:20])

        rate, waits, most = sorted(send_all(server, tenants * ROUNDS) for _ in range(RUNS))[RUNS // 2]
        bench.record(f"{work}: throughput", rate, "batches/s", at_least=80)
        bench.record(f"{work}: median wait", statistics.median(waits) * 1000, "ms")
        bench.record(f"{work}: 99th percentile", statistics.quantiles(waits, n=100)[-1] * 1000, "ms")
        bench.record(f"{work}: most at once", most, "connections")

        rows, large, small = bench.rows(1_000_000), *tenants[:2]
        with bench.sites(rows).open("rb") as file:
            sent = httpx.post(
                f"{server.url}{large.base}uploads", headers=large.headers, files={"file": file}, timeout=120
            )
        huge = Batch.unscoped.filter(pk=sent.raise_for_status().json()["batch"])
        eventually(huge.exclude(status="queued").exists)
        with connection_to(server) as connection:
            beside = [small.small_batch(connection)]
            while huge.filter(status="running").exists():
                beside.append(small.small_batch(connection))
        work, against = f"A small batch beside another tenant's {rows:,} rows", ("on an idle hub", idle * 1000)
        bench.record(f"{work}: median", statistics.median(beside) * 1000, "ms", against=against)
        bench.record(f"{work}: worst", max(beside) * 1000, "ms", against=against)


def send_all(server, tenants):
    """A batch for each. Gives the batches a second, each one's wait, and the most connections at once."""
    started, most, remaining = time.monotonic(), 0, iter(tenants)

    def send():
        with connection_to(server) as connection:
            return [tenant.small_batch(connection) for tenant in remaining]

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(send) for _ in range(CLIENTS)]
        while wait(clients, timeout=0.5).not_done:
            most = max(most, connections())
    seconds = time.monotonic() - started
    return len(tenants) / seconds, [each for client in clients for each in client.result()], most


def connections():
    others = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    return execute(f"SELECT count(*) FROM pg_stat_activity WHERE {others}").fetchone()[0]
