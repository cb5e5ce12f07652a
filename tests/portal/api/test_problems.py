"""Every error is a problem with a code, and bad input is never taken for something else."""

import errno
import json
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from hub.errors import TooLarge
from hub.upkeep.locations import create_location
from portal.access.accounts import revoke_token
from portal.api.bodies import check_structure
from tests.portal.api.helpers import Api, refusal

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("", "missing_token"),
        ("Bearer", "missing_token"),
        ("Basic YTpi", "missing_token"),
        ("Bearer x", "invalid_token"),
    ],
)
def test_a_call_needs_a_token(api, header, code):
    response = api.get("loads", headers={"Authorization": header})
    assert refusal(response) == (401, code)
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_revoked_or_expired_token_opens_nothing(location):
    revoked, expired = Api(location, name="old"), Api(location, expires_at=timezone.now() - timedelta(seconds=1))
    assert revoked.get("loads").status_code == 200
    revoke_token(location, "old", actor="test")
    assert refusal(revoked.get("loads")) == refusal(expired.get("loads")) == (401, "invalid_token")


def test_another_location_looks_like_none_at_all(api, location):
    create_location(f"{location.tenant}/test")
    other, none = (api.get(f"http://localhost/api/v1/{location.tenant}/{name}/loads") for name in ("test", "none"))
    assert refusal(other) == (404, "unknown_location")
    assert other.json() == none.json()


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
@pytest.mark.parametrize(
    "path", ["nothing", "loads/", "batches/x", "http://localhost/api/", "http://localhost/api/v2/schema"]
)
def test_an_unknown_address_is_a_problem(api, method, path):
    assert refusal(api.request(method, path)) == (404, "unknown_address")


@pytest.mark.parametrize("path", ["batches/" + "9" * 30, "loads/" + "9" * 30, "loads/%C2%B2", "records/%00"])
def test_an_impossible_name_is_not_found(api, path):
    assert refusal(api.get(path))[0] == 404


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("DELETE", "loads", "GET, HEAD, POST"),
        ("GET", "uploads", "POST"),
        ("POST", "http://localhost/api/v1/schema", "GET, HEAD"),
    ],
)
def test_a_wrong_method_is_a_problem(api, method, path, allowed):
    response = api.request(method, path)
    assert (*refusal(response), response.headers["Allow"]) == (405, "method_not_allowed", allowed)


def test_a_wrong_host_is_a_problem(api):
    assert refusal(api.get("loads", headers={"Host": "elsewhere.test"})) == (400, "bad_request")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ZeroDivisionError("a secret"), (500, "internal_error")),
        (OperationalError("a secret"), (503, "database_unavailable")),
        (OSError(errno.ENOSPC, "a secret"), (503, "disk_full")),
    ],
)
def test_a_crash_is_a_problem_that_shows_nothing_and_keeps_nothing(api, monkeypatch, error, expected):
    def crash(*arguments, **options):
        raise error

    monkeypatch.setattr("hub.batches.loads.submit_load", crash)
    response = api.post("records/site", json={"records": [{"key": "A"}]})
    assert refusal(response) == expected
    assert "secret" not in response.text
    assert api.results("loads") == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"records": [', (400, "invalid_json")),
        (b'{"records": ["\xe9"]}', (400, "invalid_json")),
        (b"[]", (400, "invalid_input")),
        (b"null", (400, "invalid_input")),
        (b'{"records": {"key": "A"}}', (400, "invalid_input")),
        (b'{"records": [], "preveiw": true}', (400, "invalid_input")),
        (b'{"records": [], "preview": "no"}', (400, "invalid_input")),
        (b'{"records": [], "preview": true, "preview": false}', (400, "invalid_input")),
        (b'{"records": [], "\\ud800": 1}', (400, "invalid_input")),
        (b'{"records": [], "publisher": "\\u0000"}', (400, "invalid_input")),
        (b'{"records": ' + b"[" * 32 + b"]" * 32 + b"}", (413, "too_deep")),
        (b'{"records": [' + b"1," * 10_000_001 + b"1]}", (413, "body_too_large")),
        (b"[" * 100_000, (413, "too_deep")),
        (b'{"records": [' + b"{}," * 3_000_000 + b"{}]}", (413, "body_too_large")),
    ],
    ids=lambda value: str(value[:50]),
)
def test_a_bad_body_is_refused(api, body, expected):
    assert refusal(api.post("records/site", content=body, headers=JSON)) == expected
    assert api.results("loads") == []


def test_a_misplaced_option_is_refused_and_named(api):
    in_query = api.post("records/site?preview=true", json={"records": [{"key": "A"}]})
    assert [fault["field"] for fault in in_query.json()["errors"]] == ["preview"]
    for data in ({"preveiw": "true"}, {"preview": ""}, {"preview": ["true", "false"]}, {"map": "key"}):
        assert refusal(api.post("uploads", files={"file": ("sites.csv", b"key\nA\n")}, data=data))[0] == 400
    assert (
        refusal(api.post("uploads", files=[("file", ("a.csv", b"key\nA\n")), ("file", ("b.csv", b"key\nB\n"))]))[0]
        == 400
    )
    assert api.results("loads") == []


@pytest.mark.parametrize("wait", ["61", "-1", "nan", "soon"])
def test_a_bad_wait_is_refused_before_anything_is_done(api, wait):
    assert refusal(api.post(f"records/site?wait={wait}", json={"records": []})) == (400, "invalid_input")
    assert api.results("loads") == []


def test_another_content_type_is_refused_with_the_right_one(api):
    for response, right in (
        (api.post("loads", data={"program": "x"}), "application/json"),
        (api.post("uploads", json={}), "multipart/form-data"),
    ):
        assert refusal(response) == (415, "unsupported_media_type")
        assert right in response.json()["detail"]


def test_each_limit_applies_to_its_kind_of_body(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE, settings.ASSAY_MAX_UPLOAD_BYTES = 1000, 5000
    assert refusal(api.post("records/site", json={"records": [{"key": "A" * 1000}]})) == (413, "body_too_large")
    assert api.post("uploads", files={"file": ("sites.csv", b"key\n" + b"A\n" * 1000)}).status_code == 202
    assert refusal(api.post("uploads", files={"file": ("sites.csv", b"A\n" * 3000)})) == (413, "body_too_large")


def test_the_rate_is_limited_for_each_token(api, location, settings):
    settings.ASSAY_API_RATE = "3/min"
    assert [api.get("loads").status_code for _ in range(3)] == [200] * 3
    limited = api.get("loads")
    assert refusal(limited) == (429, "throttled")
    assert 0 < int(limited.headers["Retry-After"]) <= 60
    assert Api(location).get("loads").status_code == 200


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inner), default=0) if isinstance(value, dict | list) else 0


TRICKY = st.text('[]{}"\\, a', max_size=6)


@hypothesis_settings(derandomize=True, deadline=None, database=None)
@given(
    st.recursive(TRICKY, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3)),
    st.integers(28, 32),
)
def test_depth_is_counted_outside_strings_only(value, wrapping):
    body = ("[" * wrapping + json.dumps(value) + "]" * wrapping).encode()
    if wrapping + depth(value) > 32:
        with pytest.raises(TooLarge):
            check_structure(body)
    else:
        check_structure(body)
