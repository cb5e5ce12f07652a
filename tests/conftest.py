"""Tests share one real database, with real commits. Each keeps apart from the others in a tenant of its own."""

import os
import secrets
import subprocess
from pathlib import Path

import pytest
from django.core.files.base import ContentFile

import hub.upkeep.configure
from hub.batches.report import report
from hub.config.document import get_configuration
from hub.queues.queue import work_until
from hub.records.read import record_json
from hub.upkeep.locations import create_location
from portal.db.database import prepare
from portal.runtime.program import ASSAY
from tests.partners import web_server
from tests.paths import ROOT
from tests.processes import serving
from uploads.loading.upload import submit_upload


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """The server's workers take any queued batch, so the tests that work a queue themselves go first."""

    def served(item):
        return "server" in item.fixturenames

    # In a parallel run a module stays on one process, which then builds its fixtures once.
    for item in items:
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}.{served(item)}"))
    yield
    items.sort(key=served)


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
    folder = Path(os.environ.get("SAMPLE_DATA") or ROOT.parent / "shared" / "data")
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


@pytest.fixture
def web():
    """Another system's HTTP server. `tests.partners` describes it."""
    with web_server() as started:
        yield started


@pytest.fixture
def upload(location):
    """Uploads text or bytes, works the queue and gives the report."""

    def run(name, content, location=location, **options):
        file = ContentFile(content.encode() if isinstance(content, str) else content, name)
        return report(work_until(submit_upload(location, file, actor="test", **options)))

    return run


@pytest.fixture
def configure(location):
    """Applies TOML, and works the batches that this causes."""

    def run(text, location=location, **options):
        configured = hub.upkeep.configure.configure(location, text, "test", **options)
        for batch in configured.batches:
            work_until(batch)
        return configured

    return run


@pytest.fixture
def records(location):
    """An entity's records by key, as an export has them."""

    def read(name, location=location):
        entity = get_configuration(location).entity(name)
        ids = entity.records(location).order_by("key").values_list("pk", flat=True)
        return {record["key"]: record for record in record_json(location, entity, list(ids))}

    return read
