"""Domains and records for the tests of tuning."""

from tests.hub.golden.hub import CUSTOMERS

BY_NAME = CUSTOMERS.replace('exact = ["email"]', 'exact = ["name"]')
FIRMS = """
[domains.firm.fields]
name = { kind = "organisation" }
street = { kind = "address" }
phone = { kind = "phone" }
"""
ACME = {"name": "Acme Tools", "street": "1 Dock Road", "phone": "+3235550101"}


def put(hub, *keys, name="Acme", email=None, publisher="erp"):
    """Each with an e-mail address of its own, unless one is given."""
    return hub.send(publisher, *({"key": key, "name": name, "email": email or f"{key}@x.example"} for key in keys))
