import pytest

from tests.portal.api.conformance import check_answer
from tests.portal.api.helpers import Api


@pytest.fixture
def api(location):
    with Api(location, hooks=[check_answer]) as client:
        yield client


@pytest.fixture
def live(location, server):
    with Api(location, server=server, hooks=[check_answer]) as client:
        yield client
