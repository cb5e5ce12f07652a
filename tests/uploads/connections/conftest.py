import pytest

from hub.batches.report import report
from hub.queues.queue import work_until
from tests.partners import SSHD, ssh_server
from uploads.feeds import runs


@pytest.fixture(autouse=True)
def no_long_waits(settings, monkeypatch):
    settings.ASSAY_FEED_QUIET_SECONDS = 0
    monkeypatch.setattr(runs, "QUIET_SECONDS_ON_REQUEST", 0)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    if not SSHD:
        pytest.skip("sshd is not installed")
    with ssh_server(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def connect(configure):
    """Configures the connection `partner`, and a feed of sites that fetches through it."""

    def run(url, path="sites.csv", **settings):
        lines = "".join(f'{name} = "{value}"\n' for name, value in settings.items())
        feed = f'[feeds.estate]\nconnection = "partner"\npath = "{path}"\nentity = "site"\nkey = "id"\n'
        configure(f'[connections.partner]\nurl = "{url}"\n{lines}{feed}schedule = "0 2 1 1 *"')

    return run


@pytest.fixture
def fetch(location):
    """Runs the feed, and gives each report's number of added rows."""
    return lambda: [
        report(work_until(batch))["feed"]["added"] for batch in runs.run_feed(location, "estate", actor="t")
    ]
