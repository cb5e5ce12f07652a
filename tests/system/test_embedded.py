import os
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from hub.db.statements import execute
from portal.db.embedded import HOST, EmbeddedServer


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
