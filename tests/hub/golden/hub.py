"""Drives a location's domains as their publishers and stewards would."""

import json

from hub.batches.loads import get_batch, open_load, submit_load
from hub.batches.report import report
from hub.config.document import get_configuration
from hub.golden.channels import outbox
from hub.golden.channels.acks import acknowledge
from hub.golden.channels.initial_load import finish_initial_load, start_initial_load
from hub.golden.reading.find import find_golden, golden_json
from hub.golden.stewardship import steward, tuning
from hub.golden.stewardship.duplicates import find_duplicates
from hub.golden.stewardship.quarantine import cases_json, quarantined
from hub.lists.filters import filtered
from hub.lists.listing import Listing
from hub.lists.words import searched
from hub.models import Link
from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from uploads.loading.json_rows import add_records
from uploads.writers.export import export

CUSTOMERS = """
[location]
country = "BE"

[domains.customer.fields]
name = { kind = "organisation", required = true }
email = { kind = "email" }
phone = { kind = "phone" }
city = { kind = "text" }
founded = { kind = "date" }

[[domains.customer.rules]]
exact = ["email"]

[domains.customer.publishers]
erp = { channel = true }
crm = { channel = true }
shop = { channel = true, deletes = true }
"""


def ended(batch):
    result = report(work_until(batch))
    assert "internal_error" not in codes(result)
    return result


def codes(result):
    return [message["code"] for message in result["messages"]]


class Hub:
    def __init__(self, location, domain="customer"):
        self.location, self.domain = location, domain
        self.at = (location, domain)

    def send(self, publisher, *records, **options):
        load = open_load(self.location, actor="test")
        add_records(load, self.domain, publisher, list(records))
        return ended(submit_load(load, actor="test", **options))

    def put(self, publisher, key, **fields):
        return self.send(publisher, {"key": key, **fields})

    def delete(self, publisher, key):
        return self.put(publisher, key, operation="delete")

    def open(self, *publishers):
        for publisher in publishers:
            start_initial_load(*self.at, publisher)
            assert ended(finish_initial_load(*self.at, publisher, "test"))["status"] == "done"
        return self

    def goldens(self, values=(), search="", **named):
        location, domain = self.at
        configuration = get_configuration(location)
        listing = Listing(location, configuration, configuration.entity(domain).input)
        wanted = filtered(listing, {name: [text] for name, text in dict(values).items()}) & searched(listing, search)
        return golden_json(*self.at, find_golden(*self.at, **named).filter(wanted))

    def golden(self, key):
        (golden,) = self.goldens(key=key)
        return golden

    def id(self, key):
        return self.golden(key)["golden_id"]

    def groups(self):
        return sorted(sorted(link["key"] for link in golden["links"]) for golden in self.goldens())

    def cases(self):
        return {case["key"]: case for case in cases_json(*self.at, quarantined(*self.at))}

    def causes(self):
        return {key: case["cause"] for key, case in self.cases().items()}

    def read(self, publisher):
        return outbox.read_channel(*self.at, publisher)

    def news(self, publisher):
        """Each request as its operation, key and changed values."""
        return [
            (request["operation"], request["key"], {name: request["fields"][name] for name in request["changed"]})
            for request in self.read(publisher)
        ]

    def ack(self, publisher, *requests, **extra):
        acks = [{"id": request["id"], **extra} for request in requests]
        acknowledged = acknowledge(*self.at, publisher, acks, "test")
        if acknowledged.batch:
            assert ended(acknowledged.batch)["status"] != "failed"
        return acknowledged

    def take(self, publisher, key=None):
        """Apply the channel's only request as a publisher does: ack it, and publish the result."""
        (request,) = self.read(publisher)
        self.ack(publisher, request, key=key)
        return self.put(publisher, key or request["key"], **request["fields"])

    def decide(self, action, *arguments, **options):
        return ended(getattr(steward, action)(*self.at, *arguments, actor="test", **options))

    def tune(self, action, *arguments, **options):
        return ended(getattr(tuning, action)(*self.at, *arguments, actor="test", **options))

    def answer(self, *answers, **options):
        """Each is two keys, which no two publishers share, and whether they are the same."""
        publisher = dict(Link.objects.of(self.location).filter(domain=self.domain).values_list("key", "publisher"))
        named = [((publisher[one], one), (publisher[other], other), same) for one, other, same in answers]
        return self.tune("answer", named, **options)

    def duplicates(self):
        return [pair["golden_ids"] for pair in find_duplicates(*self.at, limit=1000).results]

    def undo(self, result, **options):
        return ended(undo_batch(get_batch(self.location, result["batch"]), "test", **options))

    def export(self, **options):
        return [json.loads(line) for line in b"".join(export(*self.at, "jsonl", **options)).splitlines()]
