"""Behind a real nginx: with its defaults, and with the block of the manual."""

import re
import shutil
import socket
import ssl
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit

import httpx
import oidc_provider_mock
import pytest

from portal.access.accounts import create_token
from portal.db.embedded import free_port
from tests.paths import ROOT
from tests.portal.admin.estate import PASSWORD, new_account
from tests.processes import eventually, running, serving

pytestmark = pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")

BARE = """server {
    listen 443 ssl;
    ssl_certificate /etc/ssl/assay.crt;
    ssl_certificate_key /etc/ssl/assay.key;
    location / { proxy_pass http://127.0.0.1:8000; proxy_set_header X-Forwarded-Proto $scheme; }
}"""
MANUAL = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/how-to/run-a-server.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def site(database, tmp_path_factory):
    """The public port, the web server, and the folder that its mail goes to."""
    port, mail = free_port(), tmp_path_factory.mktemp("mail")
    with oidc_provider_mock.run_server_in_thread() as provider:
        environment = {
            "ASSAY_URL": f"https://127.0.0.1:{port}",
            "EMAIL_URL": f"filemail:///{mail}",
            "ASSAY_OIDC_URL": f"http://localhost:{provider.server_port}",
            "ASSAY_OIDC_CLIENT_ID": "assay",
            "ASSAY_OIDC_SECRET": "$ecret",
        }
        with serving("web", environment) as web:
            yield port, web, mail


@contextmanager
def nginx(block, port, upstream, certificate, folder):
    for written, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8000": upstream,
        "/etc/ssl/assay.crt": f'"{certificate[0]}"',
        "/etc/ssl/assay.key": f'"{certificate[1]}"',
    }.items():
        block = block.replace(written, here)
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temporary} {block} }}"
    (folder / "nginx.conf").write_text(whole)
    with running(["nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf"]) as (process, log):

        def listens():
            assert process.poll() is None, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        eventually(listens)
        yield


@pytest.fixture(params=[BARE, MANUAL], ids=["defaults", "manual"])
def client(request, site, certificate, location, tmp_path):
    port, web, _ = site
    url, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=certificate[0])
    headers = {"Authorization": f"Bearer {create_token(location, 'admin', actor='test')[1]}", "Origin": url}
    with (
        nginx(request.param, port, web.url, certificate, tmp_path),
        httpx.Client(base_url=url, verify=trust, headers=headers, timeout=60) as client,
    ):
        yield client


def post_form(client, path, **fields):
    client.get("/accounts/login/", follow_redirects=True).raise_for_status()
    return client.post(path, data=fields | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})


def test_an_export_states_its_length_so_that_a_cut_shows(client, location, upload):
    upload("sites.csv", "key\n" + "".join(f"site {number}\n" for number in range(20_000)))
    answer = client.get(f"/api/v1/{location}/exports/site").raise_for_status()
    assert (int(answer.headers["Content-Length"]), answer.text.count("\n")) == (len(answer.content), 20_001)


def test_links_start_with_the_public_address(client, site, location, upload):
    upload("sites.csv", "key\nA\nB\n")
    following = client.get(f"/api/v1/{location}/records/site?limit=1").json()["next"]
    assert following.startswith(f"{client.base_url}/api/")
    assert client.get(following).json()["results"][0]["key"] == "B"

    asked = post_form(client, "/accounts/oidc/sso/login/").headers["Location"]
    assert parse_qs(urlsplit(asked).query)["redirect_uri"] == [f"{client.base_url}/accounts/oidc/sso/login/callback/"]

    account = new_account(location, "viewer", email=f"{location.tenant}@example.com")
    post_form(client, "/accounts/password/reset/", email=account.email)
    (mail,) = (text for path in site[2].iterdir() if account.email in (text := path.read_text()))
    assert f"{client.base_url}/accounts/password/reset/key/" in mail


def test_signing_in_over_https_gives_a_cookie_for_https_only(client, location):
    account = new_account(location, "admin", PASSWORD)
    answer = post_form(client, "/accounts/login/", login=account.username, password=PASSWORD)
    (cookie,) = (line for line in answer.headers.get_list("Set-Cookie") if line.startswith("sessionid="))
    assert "Secure" in cookie and "Strict-Transport-Security" in answer.headers
    assert client.get("/admin/", follow_redirects=True).url == f"{client.base_url}/admin/{location}/"
    post_form(client, f"/admin/{location}/settings/maintenance/?switch=on")
    location.refresh_from_db()
    assert location.maintenance


@pytest.mark.parametrize("client", [MANUAL], ids=["manual"], indirect=True)
def test_the_block_of_the_manual_lets_a_large_file_through(client, location):
    file = ("sites.csv", "key\n" + "A" * 2**21)
    batch = client.post(f"/api/v1/{location}/uploads", files={"file": file}).raise_for_status().json()["batch"]
    client.post(f"/api/v1/{location}/batches/{batch}/cancel").raise_for_status()


def test_a_form_is_taken_under_another_allowed_name_and_not_from_another_site(site):
    _, web, _ = site
    secure = {"X-Forwarded-Proto": "https", "Cookie": f"csrftoken={'a' * 32}", "X-CSRFToken": "a" * 32}
    sent = [("localhost", "https://localhost"), ("localhost", "https://other.example"), ("other.example", "")]
    answers = [
        httpx.post(f"{web.url}/accounts/login/", headers=secure | {"Host": host, "Origin": origin})
        for host, origin in sent
    ]
    assert [answer.status_code for answer in answers] == [200, 403, 400]
