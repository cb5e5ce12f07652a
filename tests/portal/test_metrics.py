import re

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from hub.batches.loads import open_load, submit_load
from hub.queues.queue import get_queue, pause_queue
from tests.hub.golden.hub import Hub
from tests.paths import ROOT
from tests.portal.admin.estate import DOMAIN, FEED, send, send_customers
from uploads.feeds.schedule import feed_states

WEBHOOK = '[webhooks.ops]\nurl = "https://ops.example/assay"\nevents = ["batch.held"]\n'


@pytest.fixture
def scrape(database, settings):
    settings.ASSAY_METRICS_TOKEN = "sesame"
    return lambda token="sesame": Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_only_the_token_opens_it(scrape, settings):
    assert [scrape(token).status_code for token in ("sesame", "", "sésame")] == [200, 401, 401]
    settings.ASSAY_METRICS_TOKEN = ""
    assert scrape("").status_code == 404


def test_it_counts_what_waits_and_what_ran(scrape, location, configure):
    configure(FEED + DOMAIN)
    Hub(location).open("erp")
    send_customers(location, 2)
    Hub(location).put("crm", "only", name="Cedar")
    send(location, "sites.csv", "no key\n1\n")
    configure(WEBHOOK + '[jobs.sites]\nentities = ["site"]\napproval = true')
    send(location, "sites.csv", "key\nA\n")
    feed_states(location).update(late_since=timezone.now())
    pause_queue(get_queue(location, "default"))
    submit_load(open_load(location, actor="test"), actor="test")

    families = list(text_string_to_metric_families(scrape().text))
    samples = (sample for family in families for sample in family.samples)
    ours = {
        (sample.name.removeprefix("assay_"), *sample.labels.values()): sample.value
        for sample in samples
        if sample.labels.pop("location", None) == str(location)
    }
    expected = {
        ("queue_depth", "default"): 1,
        ("queue_paused", "default"): 1,
        ("batches_total", "failed"): 1,
        ("batches_total", "cancelled"): 0,
        ("held_batches",): 1,
        ("quarantine_cases", "customer"): 2,
        ("channel_backlog", "customer", "erp"): 3,
        ("webhook_backlog", "webhooks.ops"): 1,
        ("feed_late", "estate"): 1,
    }
    assert {name: ours.get(name) for name in expected} == expected
    assert ours["queue_age_seconds", "default"] > 0 and ours["batch_duration_seconds_sum",] > 0
    assert ours["batch_duration_seconds_count",] == ours["batches_total", "done"] + ours["batches_total", "warning"]

    documented = set(re.findall(r"assay_\w+", (ROOT / "docs/how-to/monitor.md").read_text()))
    assert {name.removesuffix("_total") for name in documented} == {family.name for family in families}
