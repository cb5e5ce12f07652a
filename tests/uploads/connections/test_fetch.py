import os
import subprocess
import time
from urllib.parse import urlsplit

import pytest
from django.utils import timezone
from django.utils.http import http_date

from portal.db.embedded import free_port
from tests.partners import password_sftp_server, ssh_server, web_server
from tests.processes import eventually
from tests.system.bucket import local_s3
from tests.uploads.connections.helpers import refusal
from tests.uploads.feeds.helpers import sites
from uploads.connections import folder, sftp
from uploads.connections import web as web_folder
from uploads.connections.secrets import set_secret
from uploads.exports import get_export
from uploads.feeds.runs import feed_log
from uploads.feeds.schedule import feed_states, look


@pytest.fixture
def remote(sshd, tmp_path, location, connect):
    """Puts a file on the SFTP server, as if it had come that many seconds after 1970."""
    connect(f"{sshd.url}{tmp_path}", "*/sites*.csv")
    set_secret(location, "connections.partner", sshd.private_key)
    (tmp_path / "out").mkdir()

    def put(name, text, came=1):
        path = tmp_path / "out" / name
        path.write_text(text)
        os.utime(path, (came, came))
        return path

    return put


def test_sftp_takes_each_new_file_once_and_leaves_it_there(remote, fetch, sshd):
    remote("sites-0.csv", sites(1))
    first = remote("sites-1.csv", sites(2), 2)
    assert (fetch(), refusal(fetch).code) == ([2], "no_file")
    remote("sites-3.csv", sites(6), 4)
    remote("SITES-2.csv", sites(3), 3)
    remote("sites-4.csv.part", sites(9), 5)
    assert fetch() == [1, 3]
    assert first.exists() and sshd.log.read_text().count(f'open "{first}"') == 1


def test_sftp_signs_in_with_a_password(connect, fetch, location, tmp_path):
    (tmp_path / "sites.csv").write_text(sites(2))
    with password_sftp_server("ann@acme", "pâss word") as url:
        connect(f"{url}{tmp_path}")
        set_secret(location, "connections.partner", "wrong")
        assert "does not accept the secret" in refusal(fetch).message
        set_secret(location, "connections.partner", "pâss word\n")
        assert fetch() == [2]


def test_sftp_reads_a_file_of_many_windows(remote, fetch, monkeypatch, location):
    monkeypatch.setattr(sftp, "WINDOW_BYTES", 70_000)
    text = sites(20_000)
    remote("sites.csv", text)
    assert fetch() == [20_000]
    assert feed_log(location).get().load.file.content.read() == text.encode()


def test_sftp_waits_for_a_file_that_grows(remote, fetch, monkeypatch):
    remote("sites.csv", sites(1))
    with monkeypatch.context() as patch:
        patch.setattr(folder, "wait_until_quiet", lambda *_: remote("sites.csv", sites(2)))
        assert refusal(fetch).code == "still_written"
    assert fetch() == [2]


def test_a_broken_sftp_transfer_makes_no_run(remote, fetch, monkeypatch, location):
    remote("sites.csv", sites(30_000))
    read = sftp.SftpFolder.read

    def breaking(own, file):
        for block in read(own, file):
            yield block
            own._client.sock.get_transport().close()

    with monkeypatch.context() as patch:
        patch.setattr(sftp.SftpFolder, "read", breaking)
        assert refusal(fetch).code == "transfer_failed"
    assert not feed_log(location).exists()


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
@pytest.mark.parametrize("as_fingerprint", [False, True])
def test_any_of_the_servers_keys_can_be_the_known_one(remote, fetch, connect, sshd, tmp_path, kind, as_fingerprint):
    key = sshd.host_keys[kind]
    if as_fingerprint:
        key = subprocess.run(["ssh-keygen", "-lf", "-"], input=key, capture_output=True, text=True).stdout.strip()
    connect(f"{sshd.url}{tmp_path}/out", host_key=key)
    remote("sites.csv", sites(1))
    assert fetch() == [1]


def test_a_changed_host_key_is_refused_until_it_is_stated(sshd, tmp_path, location, connect, fetch):
    (tmp_path / "sites.csv").write_text(sites(1))
    with ssh_server(tmp_path / "first") as first:
        connect(url := f"{first.url}{tmp_path}")
        set_secret(location, "connections.partner", first.private_key)
        assert fetch() == [1]
    (tmp_path / "sites.csv").write_text(sites(2))
    with ssh_server(tmp_path / "second", urlsplit(first.url).port) as second:
        set_secret(location, "connections.partner", second.private_key)
        assert refusal(fetch).code == "wrong_host_key"
        connect(url, host_key=sshd.host_keys["ed25519"])
        assert (refusal(fetch).code, second.log.read_text()) == ("wrong_host_key", "")
        connect(url, host_key=second.host_keys["ed25519"])
        assert fetch() == [1]


def test_sftp_names_each_cause(remote, fetch, location, connect, sshd, settings):
    remote("sites.csv", sites(100))
    settings.ASSAY_MAX_UPLOAD_BYTES = 100
    assert refusal(fetch).code == "too_large"
    connect(f"{sshd.url}/no/such/folder")
    assert "has no '/no/such/folder'" in refusal(fetch).message
    set_secret(location, "connections.partner", "wrong")
    assert "does not accept the secret" in refusal(fetch).message
    connect(f"sftp://assay@127.0.0.1:{free_port()}/")
    assert refusal(fetch).message == feed_states(location).get().error == "The connection failed: Connection refused."


@pytest.mark.parametrize(("header", "condition"), [("ETag", "if-none-match"), ("Last_Modified", "if-modified-since")])
def test_https_does_not_download_an_unchanged_file(web, location, connect, fetch, header, condition):
    def serve(rows):
        version = http_date(rows)
        web.answer = lambda call, handler: (
            handler.reply(304)
            if call.headers.get(condition) == version
            else handler.reply(200, sites(rows).encode(), **{header: version})
        )

    connect(f"{web.url}/out/", "all sites.csv?v=2")
    set_secret(location, "connections.partner", "token")
    serve(2)
    assert (fetch(), refusal(fetch).code) == ([2], "no_file")
    serve(3)
    assert fetch() == [1]
    assert {(call.path, call.headers["authorization"]) for call in web.calls} == {
        ("/out/all%20sites.csv?v=2", "Bearer token")
    }


def test_a_redirect_to_another_server_does_not_take_the_secret_along(web, location, connect, fetch):
    connect(web.url)
    set_secret(location, "connections.partner", "token")
    with web_server() as other:
        web.answer = lambda call, handler: handler.reply(302, b"moved", Location=other.url)
        other.answer = lambda call, handler: handler.reply(200, sites(1).encode())
        assert fetch() == [1]
    assert "authorization" not in other.calls[0].headers


@pytest.mark.parametrize(
    ("status", "headers", "start"),
    [
        (200, {"Content_Length": 9999}, b""),
        (200, {"Content_Length": None}, b""),
        (200, {"Content_Length": None, "Transfer_Encoding": "chunked"}, b"fff\r\n"),
        (206, {}, b""),
        (500, {}, b""),
    ],
)
def test_a_broken_download_is_never_taken_for_a_file(web, location, connect, fetch, status, headers, start):
    connect(web.url)
    web.answer = lambda call, handler: handler.reply(status, start + sites(2).encode(), Connection="close", **headers)
    assert (refusal(fetch).code, feed_log(location).count()) == ("transfer_failed", 0)


def test_https_waits_for_a_file_that_grows(web, connect, fetch, settings, monkeypatch):
    settings.ASSAY_FEED_QUIET_SECONDS = 60
    monkeypatch.setattr(web_folder, "wait_until_quiet", lambda *_: None)
    connect(web.url)
    rows = iter([1, 2, 2, 2])
    web.answer = lambda call, handler: handler.reply(
        200, sites(next(rows)).encode(), Last_Modified=http_date(time.time())
    )
    assert (refusal(fetch).code, fetch()) == ("still_written", [2])


def test_a_download_without_a_length_stops_at_the_size_limit(web, connect, fetch, settings):
    settings.ASSAY_MAX_UPLOAD_BYTES = 1000
    connect(web.url)
    body = (b"100\r\n" + b"x" * 256 + b"\r\n") * 5 + b"0\r\n\r\n"
    web.answer = lambda call, handler: handler.reply(200, body, Content_Length=None, Transfer_Encoding="chunked")
    assert refusal(fetch).code == "too_large"


def test_s3_takes_each_version_once(location, connect, fetch):
    with local_s3() as store:
        connect("s3://assay/for assay", "*/sites*.csv", endpoint_url=store.environment["ASSAY_S3_ENDPOINT_URL"])
        set_secret(location, "connections.partner", "test:test")
        for rows, added in ((2, 2), (3, 1)):
            store.client.put_object(Bucket="assay", Key="for assay/2027/sites é.csv", Body=sites(rows))
            assert (fetch(), refusal(fetch).code) == ([added], "no_file")
        store.faults["GET"] = (403, "AccessDenied")
        assert "AccessDenied" in refusal(fetch).message


def test_s3_never_uses_the_operators_credentials(web, connect, fetch, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "operator")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "operator")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "operator")
    web.answer = lambda call, handler: handler.reply(403)
    connect("s3://assay", endpoint_url=web.url)
    refusal(fetch)
    assert web.calls and "operator" not in str(web.calls)


def make_due(location):
    feed_states(location).update(due_at=timezone.now(), look_at=timezone.now())
    return feed_states(location).get()


def test_a_feed_whose_fetch_fails_is_late_and_says_why(web, location, connect):
    connect(web.url)
    web.answer = lambda call, handler: handler.reply(404)
    look((state := make_due(location)).pk)
    state.refresh_from_db()
    assert (state.late_since, state.error) == (state.due_at, "The server answered 404 for 'sites.csv'.")
    web.answer = lambda call, handler: handler.reply(200, sites(1).encode())
    look(state.pk)
    state.refresh_from_db()
    assert (state.late_since, state.error, state.due_at > timezone.now()) == (None, "", True)


def test_the_server_fetches_and_delivers_on_schedule(server, web, location, connect, configure, records):
    web.answer = lambda call, handler: handler.reply(200, sites(2).encode())
    connect(web.url)
    make_due(location)
    assert list(eventually(lambda: records("site"))) == ["S1", "S2"]
    configure('[exports.all]\nentity = "site"\nconnection = "partner"\npath = "all.csv"\nschedule = "0 2 1 1 *"')
    get_export(location, "all").store(due_at=timezone.now())
    assert eventually(lambda: get_export(location, "all").written_at)
    assert (web.calls[-1].method, web.calls[-1].body.count(b"\n")) == ("PUT", 3)
    assert get_export(location, "all").due_at > timezone.now()
