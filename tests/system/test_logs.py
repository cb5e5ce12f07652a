import logging

import pytest
from django.core.files.base import ContentFile
from django.http import HttpResponseServerError
from django.urls import path

from hub.db.statements import execute
from hub.queues.queue import work_until
from portal.runtime.logs import DiscreetFormatter
from uploads.loading.upload import submit_upload

VALUE = "Secret Street 1"

urlpatterns = [
    path("<tenant>/<location>/fault/<key>", lambda request, key, **_: execute("SELECT %(key)s::int", {"key": key})),
    path("<tenant>/<location>/answer/<key>", lambda request, **_: HttpResponseServerError()),
]


@pytest.fixture
def log(caplog, settings):
    settings.ASSAY_LOG_VALUES = False
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": urlpatterns})
    caplog.handler.setFormatter(DiscreetFormatter())
    return caplog


@pytest.mark.parametrize("view", ["fault", "answer"])
def test_a_failed_request_names_its_location_and_route_but_not_its_values(database, client, log, view):
    client.raise_request_exception = False
    assert client.get(f"/acme/main/{view}/{VALUE}").status_code == 500
    assert f"location=acme/main: 500 for GET <tenant>/<location>/{view}/<key>" in log.text
    assert ("SQLSTATE 22P02" in log.text) == (view == "fault")
    assert "Secret" not in log.text


def test_a_batch_that_meets_a_bug_is_logged_with_its_location_but_not_its_values(location, log, monkeypatch):
    monkeypatch.setattr("uploads.loading.upload.stage", lambda *_: int(VALUE))
    log.set_level(logging.INFO, "hub")
    batch = work_until(submit_upload(location, ContentFile(b"key\nA\n", "sites.csv"), actor="test"))
    assert f"location={location} batch={batch.pk}" in log.text
    assert "ValueError" in log.text
    assert "Secret" not in log.text
