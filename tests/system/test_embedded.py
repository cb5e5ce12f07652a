import os
import shutil
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import psycopg
import pytest
from django.conf import settings

from hub.db.statements import execute
from portal.db import programs
from portal.db.embedded import HOST, EmbeddedServer
from portal.runtime.program import ASSAY


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    server = EmbeddedServer(tmp_path_factory.mktemp("embedded"))
    server.start()
    with psycopg.connect(server.url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 42 AS answer")
    yield server
    server.stop()


def answer(server):
    with psycopg.connect(server.url) as connection:
        return connection.execute("SELECT answer FROM kept").fetchone()[0]


def test_commands_that_start_at_once_share_one_new_database(assay, succeed, new_home):
    home = new_home()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: succeed("location", "create", f"acme/{name}", env=home), "abc"))
    assert succeed("database", "stop", "--json", env=home) == '{"stopped": true}\n'
    assert succeed("location", "list", env=home) == "acme/a\nacme/b\nacme/c\n"


def test_it_is_durable_and_on_loopback_only(database):
    wanted = {"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "listen_addresses": "127.0.0.1"}
    assert {name: execute(f"SHOW {name}").fetchone()[0] for name in wanted} == wanted


def test_a_search_folds_letters_beyond_ascii(database):
    assert execute("SELECT 'ÉCOLE' ILIKE 'école'").fetchone() == (True,)


@pytest.mark.parametrize("user", ["assay", "postgres"])
def test_nobody_gets_in_without_the_generated_password(embedded, user):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(embedded.url, user=user, password="postgres")


@pytest.mark.parametrize("name", ["database", "database.log", "database.password", "files", "secret"])
def test_only_the_owner_can_read_data_and_secrets(upload, name):
    upload("sites.csv", "key\nA\n")
    assert not stat.S_IMODE((settings.ASSAY_HOME / name).stat().st_mode) & 0o077


def test_it_recovers_after_being_killed(embedded):
    os.kill(int((embedded.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    embedded.start()
    assert answer(embedded) == 42


def test_it_moves_when_another_program_has_taken_its_port(embedded):
    embedded.stop()
    with socket.create_server((HOST, embedded.port)):
        embedded.start()
    assert answer(embedded) == 42


@pytest.mark.skipif(not Path("/proc").exists(), reason="needs /proc")
def test_it_starts_when_another_program_has_its_old_process_id(embedded):
    pid_file = embedded.data / "postmaster.pid"
    _, rest = pid_file.read_text().split("\n", 1)
    embedded.stop()
    pid_file.write_text(f"{os.getpid()}\n{rest}")
    os.chown(pid_file, embedded.data.stat().st_uid, -1)
    embedded.start()
    assert answer(embedded) == 42


def test_stopping_what_never_ran_starts_nothing(succeed, new_home):
    home = new_home()
    assert succeed("database", "stop", env=home) == "The embedded database was not running.\n"
    assert not Path(home["ASSAY_HOME"], "database").exists()


@pytest.mark.parametrize("command", [["location", "list"], ["database", "stop"]], ids=["start", "stop"])
def test_a_second_container_on_the_same_home_is_refused(embedded, command):
    contained = ["unshare", "--pid", "--ipc", "--net", "--fork", "--kill-child", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*contained, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    before = (embedded.data / "postmaster.pid").read_text(), embedded.port
    environment = os.environ | {"ASSAY_HOME": str(embedded.home)}
    ended = subprocess.run([*contained, *ASSAY, *command], env=environment, capture_output=True, text=True)
    assert (ended.returncode, "another container" in ended.stderr) == (1, True)
    assert ((embedded.data / "postmaster.pid").read_text(), embedded.port, answer(embedded)) == (*before, 42)


def test_a_folder_with_only_client_programs_is_passed_over(tmp_path, monkeypatch):
    whole = programs.newest_major()
    for name in ("pg_ctl", "initdb"):
        (tmp_path / name).write_text("#!/bin/sh\necho '(PostgreSQL) 99.0'")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    programs._installed.cache_clear()
    assert programs.newest_major() == whole


def test_the_server_is_given_a_locale(embedded, monkeypatch):
    started = Mock(return_value=subprocess.CompletedProcess([], 1))
    monkeypatch.setattr("portal.db.embedded.subprocess", Mock(run=started))
    embedded._is_running()
    assert started.call_args.kwargs["env"]["LC_ALL"] == "C"
