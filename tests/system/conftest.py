import secrets
import subprocess
from contextlib import ExitStack

import pytest
from django.conf import settings

from hub.db.statements import execute
from portal.db.embedded import EmbeddedServer
from tests.system.bucket import local_s3


@pytest.fixture
def new_home(tmp_path):
    """Makes the environment of an installation with an embedded database of its own."""
    with ExitStack() as stack:

        def make():
            home = tmp_path / f"home {secrets.token_hex(2)}é"
            stack.callback(EmbeddedServer(home).stop)
            return {"ASSAY_HOME": str(home)}

        yield make


@pytest.fixture(scope="session")
def outside_database(database, tmp_path_factory):
    """Makes the environment of an installation on an empty database, whose role has no other rights."""

    def make(rights="", options=""):
        name = f"outside_{secrets.token_hex(4)}"
        execute(f"CREATE ROLE {name} LOGIN {rights} PASSWORD 'p@ss/word'")
        execute(f"GRANT {name} TO CURRENT_USER")
        execute(f"CREATE DATABASE {name} OWNER {name} {options}")
        url = f"postgresql://{name}:p%40ss%2Fword@127.0.0.1:{settings.DATABASES['default']['PORT']}/{name}"
        return {"ASSAY_HOME": str(tmp_path_factory.mktemp("home")), "DATABASE_URL": url}

    return make


@pytest.fixture(scope="session")
def succeed(assay):
    """Runs a command that must succeed, and gives its output."""

    def run(*arguments, **options):
        ended = assay(*arguments, **options)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    return run


@pytest.fixture(scope="module")
def s3():
    with local_s3() as store:
        yield store


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    folder = tmp_path_factory.mktemp("tls") / "a b"
    folder.mkdir()
    made = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.crt"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{made} {names}".split(), cwd=folder, check=True, capture_output=True)
    return folder / "server.crt", folder / "server.key"
