"""A POST with an Idempotency-Key is done once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

from django.db import connection, transaction
from django.utils import timezone

from hub.batches.maintenance import set_maintenance
from hub.upkeep.erase import erase_record
from portal.api.models import StoredAnswer
from tests.portal.api.helpers import Api, in_thread, refusal

KEY = {"Idempotency-Key": "first"}
BODY = {"records": [{"key": "A", "latitude": 1.5}]}


def test_a_repeat_gets_the_first_answer_even_in_maintenance(api, location):
    first = api.post("records/site", json=BODY, headers=KEY)
    api.finish(first)
    set_maintenance(location, True)
    repeat = api.post("records/site", json=BODY, headers=KEY)
    assert (repeat.status_code, repeat.content) == (first.status_code, first.content)
    assert (first.headers.get("Idempotent-Replayed"), repeat.headers["Idempotent-Replayed"]) == (None, "true")
    assert len(api.results("batches")) == 1


def test_repeated_records_are_added_once(api):
    [load] = {api.post("loads", headers=KEY).json()["id"] for _ in range(2)}
    for _ in range(2):
        api.post(f"loads/{load}/records", json={"entity": "site", **BODY}, headers={"Idempotency-Key": "second"})
    assert api.finish(api.post(f"loads/{load}/submit"))["counts"]["site"]["rows"] == 1


def test_an_upload_is_known_by_its_content(api):
    first, repeat, other = (
        api.post("uploads", files={"file": ("sites.csv", text)}, headers=KEY)
        for text in (b"key\nA", b"key\nA", b"key\nB")
    )
    assert first.json() == repeat.json()
    assert refusal(other) == (409, "idempotency_key_reused")
    api.finish(first)
    assert api.keys("site") == ["A"]


def test_a_key_serves_one_request_of_one_token(api, location):
    first = api.post("records/site", json=BODY, headers=KEY)
    for path, body in (("records/source", BODY), ("records/site", {"records": [{"key": "A", "latitude": 1.6}]})):
        assert refusal(api.post(path, json=body, headers=KEY)) == (409, "idempotency_key_reused")
    assert Api(location).post("records/site", json=BODY, headers=KEY).json()["batch"] != first.json()["batch"]
    assert refusal(api.post("loads", headers={"Idempotency-Key": "k" * 256})) == (400, "invalid_idempotency_key")


def test_a_refusal_does_not_use_up_the_key(api, location):
    set_maintenance(location, True)
    assert api.post("records/site", json=BODY, headers=KEY).status_code == 503
    set_maintenance(location, False)
    assert api.post("records/site", json=BODY, headers=KEY).status_code == 202


def test_a_crash_before_the_answer_is_stored_takes_the_batch_along(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("portal.api.idempotency.remember", lambda *arguments: 1 / 0)
        assert api.post("records/site", json=BODY, headers=KEY).status_code == 500
    assert api.post("records/site", json=BODY, headers=KEY).status_code == 202
    assert len(api.results("batches")) == 1


def test_a_repeat_of_a_call_that_takes_long_is_told_to_come_back(api, monkeypatch):
    monkeypatch.setattr("hub.db.refusals.PATIENCE", "50ms")
    assert api.results("loads") == []  # Also notes the token's first use, which would lock its row below.
    with ThreadPoolExecutor() as pool, transaction.atomic():
        # The test's transaction keeps the first call from committing.
        with monkeypatch.context() as patch:
            patch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
            first = api.post("loads", headers=KEY)
        early = in_thread(pool, lambda: api.post("loads", headers=KEY)).result()
    assert refusal(early) == (409, "in_progress")
    assert "Retry-After" in early.headers
    assert api.post("loads", headers=KEY).json() == first.json()


def test_old_answers_are_swept(api, location):
    api.post("loads", headers=KEY)
    StoredAnswer.objects.of(location).update(created_at=timezone.now() - timedelta(days=8))
    api.post("loads", headers={"Idempotency-Key": "second"})
    assert StoredAnswer.objects.of(location).count() == 1


def test_a_stored_answer_keeps_nothing_of_an_erased_person(api, location):
    address = "marie@example.com"
    api.publish("user", {"email": address})
    ended = api.publish("user", {"email": address, "role": "Marie's boss"})
    submit = {"url": f"loads/{ended['load']}/submit", "headers": {"Idempotency-Key": address}}
    assert "Marie" in api.post(**submit).text
    assert "marie" not in str(list(StoredAnswer.objects.of(location).values())).lower()
    erase_record(location, "user", address, "test")
    repeat = api.post(**submit)
    assert repeat.headers["Idempotent-Replayed"] == "true"
    assert "marie" not in repeat.text.lower()


def test_simultaneous_repeats_make_one_batch(live):
    start = Barrier(12)

    def send(_):
        start.wait()
        return live.post("records/site?wait=60", json=BODY, headers=KEY)

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(send, range(12)))
    answers.append(live.post("records/site", json=BODY, headers=KEY))
    assert {(answer.status_code, answer.text) for answer in answers} == {(200, answers[0].text)}
    assert len(live.results("batches")) == 1
