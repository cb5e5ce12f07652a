"""Pushing from a real worker to a real HTTP server, and files through OpenSSH. All on loopback."""

import json
import statistics
import tempfile
import threading
import time

from benchmarks.channels import Customers
from benchmarks.harness import benchmark
from hub.edits import submit_edit
from hub.golden.channels.outbox import backlog
from hub.models import Link
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from portal.runtime.program import ASSAY
from tests.partners import SIGNING_SECRET, ssh_server, web_server
from tests.processes import eventually, running
from uploads.connections.opening import open_folder
from uploads.connections.secrets import set_secret
from uploads.models import Delivery

CHANNEL = "domains.customer.publishers.crm"


def push_to(location, web):
    publishers = f'erp = {{ channel = true }}\ncrm = {{ channel = true, push = "{web.url}" }}'
    configure(location, f"[domains.customer.publishers]\n{publishers}", "benchmark")
    set_secret(location, CHANNEL, SIGNING_SECRET)


def commit_to_receiver(web, change):
    """From the batch's `finished_at`, which is taken just before its commit."""
    seconds, arrived = [], threading.Event()
    web.answer = lambda call, handler: (arrived.set(), handler.reply())
    for number in range(41):
        time.sleep(0.1)
        arrived.clear()
        batch = change(number)
        assert arrived.wait(30)
        seconds.append(web.calls[-1].time - work_until(batch).finished_at.timestamp())
    return 1000 * statistics.median(seconds)


@benchmark
def latency(bench):
    customers, location = Customers(bench, 1000), bench.location()
    customers.drain("crm")
    with web_server() as web, running([*ASSAY, "worker"]):
        configure(location, f'[webhooks.copy]\nurl = "{web.url}"\nevents = ["records.changed"]', "benchmark")
        set_secret(location, "webhooks.copy", SIGNING_SECRET)
        push_to(customers.location, web)

        def edit(location, entity, **row):
            return lambda number: submit_edit(location, entity, [row | {"name": f"Name {number}"}], "benchmark")

        hook = commit_to_receiver(web, edit(location, "site", key="A"))
        bench.record("from a batch's commit to a webhook's receiver", hook, "ms", at_most=200)
        row = {"key": customers.records["key"][0], "publisher": "erp"}
        pushed = commit_to_receiver(web, edit(customers.location, "customer", **row))
        bench.record("from a batch's commit to a pushed channel's receiver", pushed, "ms", at_most=200)


@benchmark
def backlogs(bench):
    def work():
        customers = Customers(bench, bench.rows(50_000))
        with web_server() as web:
            push_to(customers.location, web)
            creates = push_backlog(bench, customers.location, web)
            assert Link.objects.of(customers.location).filter(publisher="crm").count() == creates[0]
            customers.upload("erp", customers.records.with_columns(name=customers.records["name"] + " Jr"))
            return [*creates, *push_backlog(bench, customers.location, web)]

    creates, creating, updates, updating = bench.medians(work)
    for requests, what, seconds in (
        (creates, "creates pushed, and linked to the answer's keys", creating),
        (updates, "updates pushed and acked", updating),
    ):
        bench.record(f"{requests:,} {what}", seconds, against=("20,000 a second", requests / 20_000), at_most=1)


def push_backlog(bench, location, web):
    """How many requests a worker pushed, and the seconds from its first call until the last ack is stored."""
    on_channel = backlog(location, "customer", "crm")
    waiting, received, has_all = on_channel.count(), [], threading.Event()

    def answer_with_keys(call, handler):
        requests = json.loads(call.body)["data"]["requests"]
        acks = [{"id": each["id"], "key": f"C{each['id']}"} for each in requests if not each["key"]]
        handler.reply(200, {"requests": acks})
        received.extend(each["id"] for each in requests)
        if len(received) >= waiting:
            has_all.set()

    bench.settle()
    web.calls, web.answer = [], answer_with_keys
    with running([*ASSAY, "worker"]):
        assert has_all.wait(600)
        eventually(lambda: not Delivery.objects.of(location).filter(ended_at=None).exists())
        seconds = time.time() - web.calls[0].time
    assert received == sorted(set(received)) and len(received) == waiting and not on_channel.exists()
    return waiting, seconds


@benchmark
def transfers(bench):
    path, location = bench.sites(bench.rows(500_000)), bench.location()
    size = f"{path.stat().st_size / 1e6:.0f} MB"
    with ssh_server(bench.folder / "sshd") as server, tempfile.TemporaryFile() as copy:
        configure(location, f'[connections.partner]\nurl = "{server.url}{path.parent}"', "benchmark")
        set_secret(location, "connections.partner", server.private_key)

        def fetch():
            with open_folder(location, "partner") as folder:
                (listed,) = (entry for entry in folder.entries("") if entry.path == path.name)
                copy.seek(0)
                copy.writelines(folder.read(listed))

        def deliver():
            with open_folder(location, "partner") as folder, path.open("rb") as file:
                folder.write("copy.csv", file)

        bench.record(f"{size} fetched by SFTP", bench.median(fetch, 3))
        bench.record(f"{size} delivered by SFTP", bench.median(deliver, 3))
