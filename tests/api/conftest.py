import pytest

from tests.api.helpers import Api


@pytest.fixture
def api(location):
    with Api(location) as client:
        yield client


@pytest.fixture
def live(location, server):
    with Api(location, server=server) as client:
        yield client
