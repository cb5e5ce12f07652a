"""Bodies as they come over a real connection: in chunks, too large, or cut off."""

import json
import random
import socket
import tracemalloc
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from hub.errors import TooLarge
from portal.api import bodies
from tests.portal.api.helpers import refusal

FORM = "multipart/form-data; boundary=b"
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="sites.csv"\r\n\r\nkey\nA\n\r\n'
PREVIEW_PART = b'--b\r\nContent-Disposition: form-data; name="preview"\r\n\r\ntrue\r\n--b--\r\n'


def begin(live, path, *headers):
    url = live.base_url.join(path)
    connection = socket.create_connection((url.host, url.port), timeout=30)
    lines = [f"POST {url.path} HTTP/1.1", f"Host: {url.host}", f"Authorization: Bearer {live.token}", *headers]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


@pytest.mark.parametrize(
    ("path", "kind", "chunks"),
    [
        ("records/site", "application/json", [b'{"records": [{"key": "A"}],', b' "preview": true}']),
        ("uploads", FORM, [FILE_PART, PREVIEW_PART]),
    ],
)
def test_a_body_of_unknown_length_is_read_whole(live, path, kind, chunks):
    response = live.post(f"{path}?wait=60", content=iter(chunks), headers={"Content-Type": kind})
    assert response.request.headers["Transfer-Encoding"] == "chunked"
    assert (response.json()["status"], response.json()["counts"]["site"]["created"]) == ("previewed", 1)


def test_an_empty_body_of_unknown_length_is_none_unless_json_was_announced(live):
    assert live.post("loads", content=iter([])).status_code == 201
    announced = live.post("loads", content=iter([]), headers={"Content-Type": "application/json"})
    assert refusal(announced) == (400, "invalid_json")


@pytest.mark.parametrize(
    ("path", "kind", "length"), [("records/site", "application/json", 2**26 + 1), ("uploads", FORM, 2**40)]
)
def test_a_body_past_the_limit_is_refused_before_it_is_sent(live, path, kind, length):
    with begin(live, path, f"Content-Type: {kind}", f"Content-Length: {length}") as connection:
        response = HTTPResponse(connection)
        response.begin()
        assert (response.status, json.load(response)["code"]) == (413, "body_too_large")


def test_a_body_of_unknown_length_has_the_same_limit(live):
    chunks = iter([*[b" " * 2**20] * 64, b"{}"])
    assert refusal(live.post("loads", content=chunks, headers={"Content-Type": "application/json"}))[0] == 413


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_that_breaks_off_before_its_options_is_not_applied(live, chunked):
    sent = FILE_PART + PREVIEW_PART[:20]
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(FILE_PART + PREVIEW_PART)}"
    with begin(live, "uploads", f"Content-Type: {FORM}", framing) as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (len(sent), sent) if chunked else sent)
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)
    live.post("records/site?wait=60", json={"records": [{"key": "B"}]})
    assert [load["kind"] for load in live.results("loads")] == ["rows"]


def test_slow_senders_hold_no_database_connections(live, settings):
    with ExitStack() as senders:
        for _ in range(settings.ASSAY_WEB_CONNECTIONS * settings.ASSAY_WEB_PROCESSES + 10):
            headers = (f"Content-Type: {FORM}", "Content-Length: 1000", "Expect: 100-continue")
            assert b"100 Continue" in senders.enter_context(begin(live, "uploads", *headers)).recv(100)
        assert live.get("loads").status_code == 200


@pytest.mark.parametrize("item", [b'",",', b'"[",', b'"",', b"[],", b'"\\"",'])
def test_a_body_of_tiny_values_is_refused_in_little_memory(monkeypatch, item):
    monkeypatch.setattr(bodies, "MAX_VALUES", 500_000)
    body = b'{"records":[' + item * 1_000_000 + b"1]}"
    bodies.check_structure(b"")  # Its imports are not what is measured.
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            bodies.check_structure(body)
        assert tracemalloc.get_traced_memory()[1] < 3 * len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(20))
def test_marks_inside_strings_never_count_wherever_a_block_ends(monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(bodies, "_MARKS_AT_ONCE", chance.randint(1, 9))
    texts = ["".join(chance.choices('",[]{}\\a', k=chance.randint(0, 6))) for _ in range(30)]
    body = json.dumps([{text: [text]} for text in texts]).encode()
    assert b"".join(bodies._marks_outside_strings(body)) == b"[" + b",".join([b"[[]]"] * 30) + b"]"
