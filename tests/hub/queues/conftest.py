from contextlib import ExitStack
from functools import cache

import psycopg
import pytest

from hub.landing.access import sql_access


@pytest.fixture
def login(location):
    """Opens a connection, in autocommit, as the location's SQL login."""
    url = cache(lambda: sql_access(location))
    with ExitStack() as stack:
        yield lambda: stack.enter_context(psycopg.connect(url(), autocommit=True))


@pytest.fixture
def client(login):
    return login()
