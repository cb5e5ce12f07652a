import pytest

from tests.partners import SIGNING_SECRET
from uploads.connections.secrets import set_secret
from uploads.models import Endpoint
from uploads.push.endpoints import get_endpoint
from uploads.push.sender import send_backlog


@pytest.fixture(autouse=True)
def no_endpoint_is_left(location):
    """A later test's workers would go on calling its port, which by then may be another server's."""
    yield
    Endpoint.objects.of(location).update(due_at=None)


@pytest.fixture
def webhook(location, configure, web):
    def run(settings=""):
        configure(f'[webhooks.ops]\nurl = "{web.url}/hook"\n{settings}')
        set_secret(location, "webhooks.ops", SIGNING_SECRET)
        return get_endpoint(location, "webhooks.ops")

    return run


@pytest.fixture
def send(web):
    """Sends what waits, and gives the verified messages."""

    def run(endpoint):
        before = len(web.calls)
        while send_backlog(endpoint.pk) and not Endpoint.unscoped.get(pk=endpoint.pk).failures:
            pass
        endpoint.refresh_from_db()
        return [call.verified() for call in web.calls[before:]]

    return run
