"""Calls go only to the tests' own servers. Any other address is judged without a connection."""

import socket
import subprocess
import time
from ipaddress import ip_address, ip_network

import pytest

from tests.partners import web_server
from tests.uploads.connections.helpers import refusal
from uploads.connections.guard import Guard, policy
from uploads.connections.secrets import set_secret


def get(url, seconds=20):
    with Guard() as guard, guard.within(seconds):
        return guard.request("GET", url).content


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "::1", "10.2.0.1", "192.168.1.1", "169.254.0.9", "fe80::1", "::ffff:10.2.0.1", "0.0.0.0"]
)
def test_by_default_no_inner_network_is_permitted(address, settings):
    settings.ASSAY_OUTBOUND_ALLOW = ()
    assert not policy("https").permits_address(ip_address(address))


def test_plain_http_is_only_for_the_allowed_ranges(settings):
    settings.ASSAY_OUTBOUND_ALLOW = (ip_network("10.2.0.0/16"),)
    addresses = list(map(ip_address, ("10.2.0.1", "10.3.0.1", "93.184.216.34")))
    assert list(map(policy("https").permits_address, addresses)) == [True, False, True]
    assert list(map(policy("http").permits_address, addresses)) == [True, False, False]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("scheme", ["http", "https", "sftp", "s3"])
def test_no_kind_of_connection_reaches_loopback_by_default(scheme, host, web, settings, location, connect, fetch):
    settings.ASSAY_OUTBOUND_ALLOW = ()
    address, connections = f"{host}:{web.server_port}", []
    web.verify_request = lambda *connection: connections.append(connection)
    if scheme == "s3":
        connect("s3://bucket", endpoint_url=f"https://{address}")
    else:
        connect(f"{scheme}://user@{address}/")
    set_secret(location, "connections.partner", "id:key")
    refused = refusal(fetch)
    assert (refused.code, connections) == ("address_refused", [])
    assert "ASSAY_OUTBOUND_ALLOW" in refused.message


def test_a_redirect_is_guarded_too(web):
    with web_server("127.0.0.2") as inner:
        web.answer = lambda call, handler: handler.reply(302, Location=inner.url)
        assert (refusal(get, web.url).code, inner.calls) == ("address_refused", [])


def test_a_name_is_looked_up_once_for_each_connection(web, monkeypatch):
    answers, look_up = iter(["127.0.0.1", "127.0.0.2"]), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: look_up(next(answers), *rest))
    url = f"http://partner.test:{web.server_port}/"
    get(url)
    assert (refusal(get, url).code, len(web.calls)) == ("address_refused", 1)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_an_answer_that_trickles_meets_the_time_limit(web, start):
    def trickle(call, handler):
        handler.wfile.write(start)
        for _ in range(2000):
            handler.wfile.write(b"x")
            time.sleep(0.05)

    web.answer, began = trickle, time.monotonic()
    assert refusal(get, web.url, 0.3).code == "too_slow"
    assert time.monotonic() - began < 50


def test_a_certificate_must_be_trusted(tmp_path, settings):
    pem = tmp_path / "own.pem"
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with web_server(certificate=pem) as server:
        assert "certificate is not trusted" in refusal(get, server.url).message
        settings.ASSAY_OUTBOUND_CERTIFICATES = str(pem)
        server.answer = lambda call, handler: handler.reply(200, b"whole")
        assert get(server.url) == b"whole"


def test_no_message_quotes_the_address(web):
    web.answer = lambda call, handler: handler.connection.shutdown(socket.SHUT_RDWR)
    assert refusal(get, f"{web.url}/?token=private").message == "The connection broke off."
