import pytest

from hub.golden.matching.kinds import guessed
from tests.hub.golden.hub import Hub


@pytest.mark.parametrize(
    ("domain", "field", "declared", "kind"),
    [
        ("customer", "Billing Street 2", "text", "address"),
        ("customer", "e-mail_address", "text", "email"),
        ("customer", "web_address", "text", "url"),
        ("customer", "ip_address", "text", "text"),
        ("customer", "ZIP", "text", "postcode"),
        ("customer", "hotel", "text", "text"),
        ("customer", "lng", "decimal", "longitude"),
        ("customer", "flat", "decimal", "decimal"),
        ("customer", "vat", "decimal", "decimal"),
        ("customer", "vat_number", "text", "identifier"),
        ("customer", "phone", "category", "category"),
        ("customer", "name", "text", "text"),
        ("customer", "Last name", "text", "person_name"),
        ("customer", "company_name", "text", "organisation"),
        ("suppliers", "name", "text", "organisation"),
        ("product", "title", "text", "title"),
        ("contact", "name", "text", "person_name"),
        ("contact", "title", "text", "text"),
        ("meter", "site_name", "text", "text"),
    ],
)
def test_a_fields_name_gives_its_kind(domain, field, declared, kind):
    assert guessed(domain, {field: declared}) == {field: kind}


def test_a_declared_name_is_the_only_one():
    kinds = {"name": "text", "owner": "organisation"}
    assert guessed("site", kinds) == kinds


def test_a_domain_that_declares_no_kinds_links_its_duplicates(configure, location):
    configure("[domains.supplier]\nfields = { name = {}, street = {}, zip = {} }\npublishers = { crm = {}, erp = {} }")
    suppliers = Hub(location, "supplier")
    suppliers.send("crm", {"key": "A", "name": "Acme Tools Ltd", "street": "12 Dock Road", "zip": "2000"})
    acme = {"name": "ACME TOOLS", "street": "Dock Rd., 12", "zip": "2000"}
    suppliers.send("erp", {"key": "B", **acme}, {"key": "C", **acme, "name": "Zenith Bakery"})
    assert suppliers.groups() == [["A", "B"], ["C"]]
