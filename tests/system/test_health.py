from datetime import timedelta

import httpx
from django.db import connection, transaction
from django.utils import timezone

from hub.batches.loads import open_load, submit_load
from hub.models import Batch
from portal.db.embedded import free_port
from tests.processes import eventually


def test_it_tells_how_long_the_oldest_batch_has_waited(client, location):
    with transaction.atomic():
        batch = submit_load(open_load(location, actor="test"), actor="test")
        Batch.unscoped.filter(pk=batch.pk).update(submitted_at=timezone.now() - timedelta(days=400))
        health = client.get("/health").json()
        transaction.set_rollback(True)
    assert health["oldest_queued_seconds"] // 86400 == 400
    assert location.tenant.slug not in str(health)


def test_it_is_503_without_a_database(database, client, monkeypatch):
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "PORT", free_port())
    answer = client.get("/health")
    assert (answer.status_code, answer.json()["database"]) == (503, "down")


def test_it_counts_the_workers(server):
    assert eventually(lambda: httpx.get(f"{server.url}/health").json()["workers"]) >= 2
