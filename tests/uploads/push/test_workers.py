"""The real `assay worker`, on the tests' database."""

import os
import signal
import threading

from portal.runtime.program import ASSAY
from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.hub.queues.helpers import ended, submitted
from tests.partners import SIGNING_SECRET
from tests.processes import eventually, running
from uploads.connections.secrets import set_secret
from uploads.push.endpoints import backlog, get_endpoint


def test_a_stuck_receiver_holds_up_no_batch_and_kill_9_loses_nothing(location, webhook, web, configure):
    channel = "domains.customer.publishers.crm"
    configure(CUSTOMERS.replace("crm = { ", f'crm = {{ push = "{web.url}/channel", '))
    hub = Hub(location).open("crm")
    hub.put("erp", "E1", name="Acme")
    set_secret(location, channel, SIGNING_SECRET)
    endpoint, released = webhook('events = ["batch.applied"]'), threading.Event()

    def answer(call, handler):
        released.wait(120)
        requests = call.verified()["data"].get("requests", [])
        handler.reply(
            200, {"requests": [{"id": each["id"], "key": "C1"} for each in requests] if call.path == "/channel" else []}
        )

    web.answer, environment = answer, {"ASSAY_WORKERS": "1", "ASSAY_PUSH_SECONDS": "120"}
    with running([*ASSAY, "worker"], environment) as (process, _):
        batches = [submitted(location, [{"key": "A"}])]
        eventually(lambda: len(web.calls) == 2)
        batches += [submitted(location, [{"key": key}]) for key in "BC"]
        assert set(map(ended, batches)) == {"done"}
        os.killpg(process.pid, signal.SIGKILL)
    released.set()
    # Two supervisors, of which only one may call an endpoint at a time.
    with running([*ASSAY, "worker"], environment), running([*ASSAY, "worker"], environment):
        eventually(lambda: not (backlog(endpoint) or backlog(get_endpoint(location, channel))))
    hooks, pushes = ([call for call in web.calls if call.path == path] for path in ("/hook", "/channel"))
    assert [call.verified()["data"]["batch"] for call in hooks] == [batch.pk for batch in (batches[0], *batches)]
    for first, again in (hooks[:2], pushes):
        assert first.headers["webhook-id"] == again.headers["webhook-id"]
    assert hub.groups() == [["C1", "E1"]]
