import json

from hub.batches.loads import open_load, submit_load
from hub.batches.report import report
from hub.models import Batch
from hub.queues.queue import work_until
from hub.upkeep.record_history import all_changes
from uploads.loading.json_rows import add_records


def counts(report, entity):
    """The counts that are not zero, without `rows`."""
    return {name: count for name, count in report["counts"][entity].items() if count and name != "rows"}


def faults(report, level="error"):
    return [(m["line"], m["column"], m["code"]) for m in report["messages"] if m["level"] == level]


def batch_of(report):
    return Batch.unscoped.get(pk=report["batch"])


def changes(report):
    return sorted(all_changes(batch_of(report)), key=lambda change: (change["entity"], change["key"]))


def document(**entities):
    return json.dumps(entities)


def send(location, entity, rows, details=None, publisher="erp"):
    """Load rows as REST does, and give the report."""
    load = open_load(location, details, actor="test")
    add_records(load, entity, publisher, rows)
    return report(work_until(submit_load(load, actor="test")))


ESTATE = document(
    users=[{"email": "Ann@Example.org", "sites": ["A"], "sources": ["M1", "M2"]}],
    events=[{"key": "E1", "site": "A", "sources": ["M1"], "start": "2026-07-01 08:00", "end": "2026-07-01 09:00"}],
    sources=[{"key": "M1", "site": "A", "energy_type": "Gas", "tags": ["b", "a"]}, {"key": "M2", "site": "A"}],
    sites=[
        {"key": "A", "name": "Head office", "time_zone": "Europe/Brussels", "latitude": 50.85, "floor": "3"},
        {"key": "B", "name": "Depot"},
    ],
)
