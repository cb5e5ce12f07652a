"""Tests share one real database, with real commits. Each keeps apart from the others in a tenant of its own."""

import os
import secrets
import subprocess
from pathlib import Path

import pytest

from hub.locations import create_location
from portal.cli import ASSAY
from portal.database import prepare
from tests.processes import serving


def pytest_collection_modifyitems(items):
    # The server's workers take any queued batch, so the tests that work a queue themselves go first.
    items.sort(key=lambda item: "server" in item.fixturenames)


@pytest.fixture(scope="session")
def database(django_db_blocker):
    with django_db_blocker.unblock():
        prepare()
        yield


@pytest.fixture
def _django_db_helper(database):
    """Makes pytest-django's `db` and `django_db` use that database, with no rollback or flush."""


@pytest.fixture(scope="session")
def new_location(database):
    """Makes a location in a tenant of its own."""
    return lambda: create_location(f"t{secrets.token_hex(4)}/main")


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public sample files, which are not part of the repository."""
    folder = Path(os.environ.get("SAMPLE_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("SAMPLE_DATA names no folder of sample files")
    return folder


@pytest.fixture(scope="session")
def assay(database):
    """Runs the real command on the tests' database: `assay("upload", path, "--location", location).stdout`."""

    def run(*arguments, env=None, input="", **options):
        command, environment = [*ASSAY, *map(str, arguments)], os.environ | (env or {})
        return subprocess.run(command, env=environment, input=input, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def server(database):
    """The real `assay serve` on the tests' database: its `url`, `process` and `log`."""
    with serving() as started:
        yield started
