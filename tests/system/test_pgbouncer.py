import shutil
import socket
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
import pytest

from portal.db.embedded import HOST, free_port
from portal.db.programs import is_root
from tests.processes import eventually, running, serving

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")

SETTINGS = """
[databases]
* = host={direct.hostname} port={direct.port}
[pgbouncer]
listen_addr = {direct.hostname}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
pool_mode = {mode}
default_pool_size = 40
"""


@pytest.fixture
def pooled(outside_database, mode):
    installation, port = outside_database(), free_port()
    direct = urlsplit(installation["DATABASE_URL"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"{direct.username}" "{unquote(direct.password)}"\n')
        Path(folder, "ini").write_text(SETTINGS.format(direct=direct, port=port, folder=folder, mode=mode))
        if is_root():
            shutil.chown(folder, "nobody")
        with running([PGBOUNCER, *(["--user=nobody"] if is_root() else []), f"{folder}/ini"]):
            eventually(lambda: is_open(port))
            yield installation | {"DATABASE_URL": direct.geturl().replace(f":{direct.port}/", f":{port}/")}


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@pytest.mark.parametrize("mode", ["session"])
def test_the_hub_works_behind_pgbouncer_in_session_mode(pooled, succeed, tmp_path):
    token = succeed("token", "create", "--role", "publisher", env=pooled).strip()
    with serving(env=pooled) as server:
        api = httpx.Client(base_url=f"{server.url}/api/v1/default/main/", headers={"Authorization": f"Bearer {token}"})
        for key in "ABCDEFGH":
            answer = api.post("records/site?wait=30", json={"records": [{"key": key}]}, timeout=60)
            assert answer.json()["status"] == "done"
        assert len(succeed("export", "site", "--format", "jsonl", env=pooled).splitlines()) == 8
        succeed("backup", tmp_path / "hub.zip", env=pooled)


@pytest.mark.parametrize("mode", ["transaction"])
def test_transaction_mode_is_refused(pooled, assay):
    refused = assay("location", "list", env=pooled)
    assert (refused.returncode, "pool_mode" in refused.stderr) == (1, True)
