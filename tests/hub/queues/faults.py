"""An installation of its own, whose processes are killed while clients submit. The benchmarks run it for longer."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

from portal.db.embedded import EmbeddedServer, free_port
from portal.runtime.program import ASSAY
from tests.processes import eventually, running

needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finds child processes through /proc")

ROWS = 300
"""In each load, so that a kill often meets a running batch."""


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if int(parent) == pid and state != "Z":
                found.append(int(stat.parent.name))
    return found


def workers_of(process):
    """They are the children of its fork server."""
    return [worker for child in children(process.pid) for worker in children(child)]


def kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Installation:
    """`assay web` and `assay worker` on an embedded database."""

    def __init__(self, home, stack):
        self.database, self.stack, port = EmbeddedServer(home), stack, free_port()
        stack.callback(self.database.stop)
        self.environment = {"ASSAY_HOME": str(home), "DATABASE_URL": "", "ASSAY_WORKERS": "2"}
        self.sql_url = self.assay("sql-access")
        self.commands = {"web": ["web", "--port", str(port)], "worker": ["worker"]}
        self.processes, self.logs = {}, []
        for name in self.commands:
            self.start(name)
        token = self.assay("token", "create", "--role", "publisher")
        rest = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api/v1/default/main/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )
        self.rest = stack.enter_context(rest)

    def assay(self, *arguments):
        return subprocess.check_output([*ASSAY, *arguments], env=os.environ | self.environment, text=True).strip()

    def start(self, name):
        self.processes[name], log = self.stack.enter_context(running([*ASSAY, *self.commands[name]], self.environment))
        self.logs.append(log)

    def kill(self, what):
        """Then start the process again, which is all that an operator may have to do."""
        if what == "database":
            with suppress(FileNotFoundError, IndexError):
                postmaster = int((self.database.data / "postmaster.pid").read_text().split()[0])
                kill(postmaster, *children(postmaster))
        elif what == "batch":
            kill(*workers_of(self.processes["worker"]))
        else:
            process = self.processes[what]
            kill(*workers_of(process), process.pid)
            process.wait()
            if what == "web":
                eventually(self._web_is_gone)
            self.start(what)

    def query(self, statement):
        """As the hub's own role, once the database answers."""

        def rows():
            with suppress(psycopg.OperationalError), psycopg.connect(self.database.url) as connection:
                return [connection.execute(statement).fetchall()]

        return eventually(rows)[0]

    def wait_until_idle(self):
        eventually(lambda: not self.query("SELECT FROM hub_batch WHERE status IN ('queued', 'running')"), 120)

    def by_rest(self, name):
        """The batch's id, or None without an acknowledgement."""
        body = {"publisher": "erp", "records": [{"key": key, "name": name} for key in keys_of(name)]}
        with suppress(httpx.TransportError):
            answer = self.rest.post("records/site", json=body, headers={"Idempotency-Key": name})
            assert answer.status_code in (202, 409, 503), answer.text
            return answer.json().get("batch")

    def by_sql(self, name):
        with suppress(psycopg.OperationalError), psycopg.connect(self.sql_url, autocommit=True) as client:
            with client.transaction():
                # After a commit that went unanswered, the load is there already.
                found = client.execute("SELECT id FROM loads WHERE program = %s", [name]).fetchone()
                [load] = found or client.execute("SELECT new_load(%s)", [name]).fetchone()
                if not found:
                    insert = "INSERT INTO landing_site (load_id, name, key) SELECT %s, %s, unnest(%s::text[])"
                    client.execute(insert, [load, name, keys_of(name)])
            return client.execute("SELECT submit_load(%s)", [load]).fetchone()[0]

    def check(self, acknowledged):
        """Each load, by its name with its batch, was applied once and in order. Gives how many were given up."""
        self.wait_until_idle()
        given_up = {batch for (batch,) in self.query("SELECT batch_id FROM hub_message WHERE code = 'worker_died'")}
        expected = {batch: "failed" if batch in given_up else "done" for batch in acknowledged.values()}
        assert dict(self.query("SELECT id, status FROM hub_batch")) == expected
        applied = sorted((batch, name) for name, batch in acknowledged.items() if batch not in given_up)
        created = self.query(
            "SELECT created_batch_id, name, count(*) FROM hub_site WHERE key <> 'shared' GROUP BY 1, 2 ORDER BY 1"
        )
        assert created == [(batch, name, ROWS) for batch, name in applied]
        renamed = self.query("SELECT before ->> 'name', after ->> 'name' FROM hub_change ORDER BY batch_id")
        assert renamed == list(itertools.pairwise(name for _, name in applied))
        assert self.query("SELECT count(DISTINCT load_id) FROM loc_1.landing_site") == [(len(given_up),)]
        return len(given_up)

    def _web_is_gone(self):
        try:
            self.rest.get("batches")
        except httpx.TransportError as error:
            return isinstance(error, httpx.ConnectError)


def keys_of(name):
    """Its own sites, and one that every load renames, whose history therefore shows their order."""
    return ["shared", *(f"{name}/{row}" for row in range(ROWS))]


@contextmanager
def installation(home):
    with ExitStack() as stack:
        installed = Installation(home, stack)
        try:
            yield installed
        except BaseException:
            print(*(log.read_text()[-5000:] for log in installed.logs), sep="\n")
            raise


def survive(hub, seed, rounds):
    """Kill each kind of process that many times, at random moments and in random order, while clients submit."""
    chance, acknowledged, enough = random.Random(seed), {}, threading.Event()

    def submit(client, send):
        for number in itertools.takewhile(lambda _: not enough.wait(0.3), itertools.count()):
            name = f"{client}-{number}"
            acknowledged[name] = eventually(lambda name=name: send(name), 120)

    def count(condition):
        return hub.query(f"SELECT count(*) FROM hub_batch WHERE {condition}")[0][0]

    kills = ["batch", "worker", "web", "database"] * rounds
    chance.shuffle(kills)
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(submit, *client) for client in enumerate([hub.by_rest, hub.by_rest, hub.by_sql])]
        try:
            for what in kills:
                before = count("status = 'done'")
                eventually(lambda before=before: count("status = 'done'") > before, 120)
                time.sleep(chance.random() / 2)
                if chance.random() < 0.7:
                    eventually(lambda: count("status = 'running'"))
                hub.kill(what)
        finally:
            enough.set()
    for client in clients:
        client.result()
    given_up = hub.check(acknowledged)
    return Counter(kills=len(kills), loads=len(acknowledged), given_up=given_up, rerun=count("attempts > 1"))
