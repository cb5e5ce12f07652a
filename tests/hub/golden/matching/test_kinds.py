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


@pytest.mark.parametrize(
    ("domain", "declared", "changed"),
    [
        ("site", {"name": "text", "owner": "organisation"}, {"name": "organisation"}),
        ("building", {"property_name": "text", "owner": "organisation"}, {"property_name": "organisation"}),
        ("product", {"name": "text", "brand": "organisation"}, {"name": "title"}),
        ("contact", {"name": "text", "company": "organisation"}, {"name": "person_name"}),
        ("customer", {"name": "text", "company": "organisation"}, {"company": "text"}),
        ("supplier", {"name": "organisation", "contact": "person_name"}, {"contact": "text"}),
        ("customer", {"name": "organisation", "first_name": "person_name"}, {}),
        ("supplier", {"company": "organisation", "contact_name": "text"}, {}),
    ],
)
def test_a_record_is_matched_by_its_own_name(domain, declared, changed):
    assert guessed(domain, declared) == declared | changed


def test_firms_with_one_contact_person_stay_apart_and_a_firm_with_two_is_one(configure, location):
    configure(
        "[domains.supplier.fields]\nname = { kind = 'organisation' }\ncontact = { kind = 'person_name' }\nstreet = {}\n"
        "[domains.supplier.publishers]\ncrm = {}\nerp = {}"
    )
    suppliers = Hub(location, "supplier")
    acme = {"name": "Acme Tools Ltd", "contact": "Ann Peeters", "street": "12 Dock Road"}
    suppliers.send("crm", {"key": "A", **acme})
    suppliers.send("erp", {"key": "B", **acme, "contact": "Tom Maes"}, {"key": "C", **acme, "name": "Zenith Bakery"})
    assert ["A", "B"] in suppliers.groups()


def test_a_domain_that_declares_no_kinds_links_its_duplicates(configure, location):
    configure("[domains.supplier]\nfields = { name = {}, street = {}, zip = {} }\npublishers = { crm = {}, erp = {} }")
    suppliers = Hub(location, "supplier")
    suppliers.send("crm", {"key": "A", "name": "Acme Tools Ltd", "street": "12 Dock Road", "zip": "2000"})
    acme = {"name": "ACME TOOLS", "street": "Dock Rd., 12", "zip": "2000"}
    suppliers.send("erp", {"key": "B", **acme}, {"key": "C", **acme, "name": "Zenith Bakery"})
    assert suppliers.groups() == [["A", "B"], ["C"]]
