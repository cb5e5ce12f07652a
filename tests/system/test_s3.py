"""A file store that is busy, away or set up wrongly."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client

from hub.batches.report import report
from hub.errors import StorageAway, Unavailable
from hub.queues.queue import work_until
from hub.queues.turns import MAX_ATTEMPTS
from portal.access.accounts import create_token
from portal.db.embedded import free_port
from portal.runtime.s3 import BucketStorage
from uploads.feeds.inbox import Inbox
from uploads.loading.upload import submit_upload


@pytest.fixture
def use_store(s3, monkeypatch):
    """Points this process at the local store."""
    for name, value in (s3.environment | {"AWS_MAX_ATTEMPTS": "1"}).items():
        monkeypatch.setenv(name, value)

    def use(bucket_name="assay", endpoint_url=s3.environment["ASSAY_S3_ENDPOINT_URL"]):
        store = BucketStorage(bucket_name=bucket_name, endpoint_url=endpoint_url)
        monkeypatch.setattr(default_storage, "_wrapped", store)

    use()
    yield use
    s3.faults.clear()


def submit(location):
    return submit_upload(location, ContentFile(b"key\nA\n", "sites.csv"), actor="test")


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_an_accepted_batch_outlasts_a_busy_store(use_store, s3, location, records, method):
    batch = submit(location)
    s3.faults[method] = (503, "SlowDown")
    for _ in range(MAX_ATTEMPTS + 1):
        with pytest.raises(Unavailable, match="keeps its place"):
            work_until(batch)
    s3.faults.clear()
    assert (work_until(batch).status, list(records("site"))) == ("done", ["A"])


def test_a_batch_that_the_store_refuses_names_the_cause(use_store, s3, location):
    batch = submit(location)
    s3.faults["GET"] = (403, "AccessDenied")
    (message,) = report(work_until(batch))["messages"]
    assert (message["code"], "AccessDenied" in message["message"]) == ("storage_refused", True)


def test_an_upload_to_a_busy_store_is_told_to_come_back(use_store, s3, location):
    s3.faults["PUT"] = (503, "SlowDown")
    headers = {"Authorization": f"Bearer {create_token(location, 'publisher', actor='test')[1]}", "Host": "localhost"}
    answer = Client(headers=headers).post(
        f"/api/v1/{location}/uploads", {"file": ContentFile(b"key\nA\n", "sites.csv")}
    )
    assert (answer.status_code, answer.json()["code"], "Retry-After" in answer) == (503, "storage", True)


def test_a_store_that_does_not_answer_is_a_passing_fault(use_store, location):
    use_store(endpoint_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StorageAway):
        submit(location)


@pytest.mark.parametrize("question", ["exists", "open", "delete", "listdir", "size"])
def test_a_wrong_bucket_never_looks_like_a_deleted_file(use_store, question):
    use_store("mistyped")
    with pytest.raises(Unavailable, match=r"NoSuchBucket.*ASSAY_S3_BUCKET"):
        getattr(default_storage, question)("uploads/1/a")


def test_a_file_that_another_run_has_taken_is_no_longer_waiting(use_store, s3, location):
    s3.client.put_object(Bucket="assay", Key=f"inbox/{location}/sites.csv", Body=b"key\nA\n")
    first, second = Inbox(location), Inbox(location)
    (arrival,) = second.waiting("*.csv")
    first.remove(arrival)
    assert not second.is_complete(arrival, 0)
    second.remove(arrival)
    assert second.waiting("*.csv") == []
