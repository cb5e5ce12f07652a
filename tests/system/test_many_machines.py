"""Web servers and workers that share nothing but a database and an S3 store."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import httpx
import psycopg
import pytest

from portal.runtime.program import ASSAY
from tests.processes import eventually, running, serving

TENANTS = ("north", "south", "west")


def send(servers, tenant, token, number):
    """Uploads 100 sites of its own and one that all uploads share. If a server is gone, it tries the other."""
    rows = "".join(f"{number}-{row},\n" for row in range(100))
    request = {
        "files": {"file": ("sites.csv", f"key,name\nSHARED,{number}\n{rows}")},
        "headers": {"Authorization": f"Bearer {token}", "Idempotency-Key": str(number)},
        "timeout": 60,
    }
    in_turn = itertools.cycle(servers[:: 1 if number % 2 else -1])
    while True:
        with suppress(httpx.TransportError):
            answer = httpx.post(f"{next(in_turn).url}/api/v1/{tenant}/main/uploads", **request)
            if answer.status_code != 409:  # The dead server's call still holds the key.
                return answer.raise_for_status().json()["batch"]


@dataclass
class Hub:
    environment: dict
    tokens: dict
    servers: list
    workers: list
    database: psycopg.Connection

    def count(self, rows):
        return self.database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


@pytest.fixture(scope="module")
def hub(s3, outside_database, succeed, tmp_path_factory):
    shared = outside_database() | s3.environment | {"ASSAY_WORKERS": "1"}

    def machine():
        return shared | {"ASSAY_HOME": str(tmp_path_factory.mktemp("machine"))}

    set_up = f"""
from hub.upkeep.locations import create_location
from portal.access.accounts import create_account, create_token
for tenant in {TENANTS}:
    location = create_location(f"{{tenant}}/main")
    print(create_token(location, "publisher", actor="")[1])
create_account(location.tenant, "viewer", "viewer", "a long pass phrase", actor="")
"""
    tokens = succeed("shell", "--no-imports", "--command", set_up, env=machine()).split()
    with ExitStack() as stack:
        workers = [stack.enter_context(running([*ASSAY, "worker"], machine()))[0] for _ in range(3)]
        servers = [stack.enter_context(serving("web", machine())) for _ in range(2)]
        database = stack.enter_context(psycopg.connect(shared["DATABASE_URL"], autocommit=True))
        yield Hub(shared, dict(zip(TENANTS, tokens, strict=True)), servers, workers, database)


def test_a_sign_in_holds_on_every_web_server(hub):
    first, second = (server.url for server in hub.servers)
    with httpx.Client(follow_redirects=True, timeout=60) as browser:
        form = browser.get(first)
        fields = {"login": "viewer", "password": "a long pass phrase"}
        browser.post(form.url, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        assert "/west/main/" in browser.get(second).raise_for_status().url.path


def test_nothing_is_lost_or_applied_twice_when_a_web_server_and_a_worker_are_killed(hub, s3, tmp_path_factory):
    enough = threading.Event()

    def keep_sending(tenant):
        batches = []
        while not enough.is_set():
            batches.append(send(hub.servers, tenant, hub.tokens[tenant], len(batches)))
        return batches

    with ThreadPoolExecutor() as pool:
        sent = pool.map(keep_sending, TENANTS)
        try:
            eventually(lambda: hub.count("hub_batch WHERE status = 'done'") >= 3)
            with psycopg.connect(hub.environment["DATABASE_URL"]) as blocker:
                # Holds all three workers in the middle of a batch.
                blocker.execute("LOCK TABLE hub_site IN EXCLUSIVE MODE")
                eventually(lambda: hub.count("pg_locks WHERE relation = 'hub_site'::regclass AND NOT granted") == 3)
                for process in (hub.workers[0], hub.servers[0].process):
                    os.killpg(process.pid, signal.SIGKILL)
            at_the_kill = hub.count("hub_batch")
            eventually(lambda: hub.count("hub_batch") >= at_the_kill + 6)
        finally:
            enough.set()
        sent = dict(zip(TENANTS, sent, strict=True))

    eventually(lambda: not hub.count("hub_batch WHERE status IN ('queued', 'running')"))
    ended = dict(hub.database.execute("SELECT id, status FROM hub_batch").fetchall())
    assert ended == {batch: "done" for batches in sent.values() for batch in batches}
    assert hub.count("hub_batch WHERE attempts > 1") == 1
    assert hub.count("hub_site") == 100 * len(ended) + len(TENANTS)
    last = hub.database.execute("SELECT name FROM hub_site WHERE key = 'SHARED' ORDER BY location_id")
    assert [int(name) for (name,) in last] == [len(batches) - 1 for batches in sent.values()]
    assert s3.client.list_objects_v2(Bucket="assay")["KeyCount"] >= len(ended)
    assert not list(tmp_path_factory.getbasetemp().glob("machine*/files"))


def test_a_backup_carries_the_files_from_one_store_to_another(hub, s3, succeed, outside_database, tmp_path):
    send(hub.servers, "north", hub.tokens["north"], -1)
    succeed("backup", tmp_path / "hub.zip", env=hub.environment)
    succeed("restore", tmp_path / "hub.zip", env=outside_database() | s3.environment | {"ASSAY_S3_PREFIX": "copy"})
    for (name,) in hub.database.execute("SELECT content FROM uploads_storedfile"):
        old, new = (s3.client.get_object(Bucket="assay", Key=key)["Body"].read() for key in (name, f"copy/{name}"))
        assert old == new
