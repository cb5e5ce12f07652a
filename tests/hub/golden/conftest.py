import pytest

from tests.hub.golden.hub import CUSTOMERS, Hub


@pytest.fixture
def hub(location, configure):
    """Customers of three publishers, matched by e-mail address. No channel is open."""
    configure(CUSTOMERS)
    return Hub(location)


@pytest.fixture
def pair(hub):
    """One customer that erp (E1) and crm (C1) both have, with their channels open and empty."""
    for publisher, key in (("erp", "E1"), ("crm", "C1")):
        hub.put(publisher, key, name="Acme", email="info@acme.example", city="Ghent")
    return hub.open("erp", "crm")
