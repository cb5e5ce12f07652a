"""Drives mastered sites, and what refers to them, as publishers and stewards would."""

from tests.hub.golden.hub import Hub

SITES = """
[domains.site]
rules = [{ exact = ["street"] }]
"""
METERS = """
[domains.source]
rules = [{ exact = ["ean"] }]
"""
LEASES = """
[entities.portfolio.fields]
name = {}

[entities.site.attributes]
parent = { kind = "reference", entity = "site" }
portfolios = { kind = "reference", entity = "portfolio", many = true }
owner = { kind = "reference", domain = "company" }

[domains.company]
match = "key"
plural = "companies"
fields = { name = {}, parent = { kind = "reference", domain = "company" } }

[domains.lease]
match = "key"

[domains.lease.fields]
name = {}
site = { kind = "reference", entity = "site" }
also = { kind = "reference", entity = "site", many = true }
portfolio = { kind = "reference", entity = "portfolio" }
"""


class Estate:
    def __init__(self, location):
        self.location = location
        self.sites, self.meters, self.events, self.users = (
            Hub(location, name) for name in ("site", "source", "event", "user")
        )
        self.undo = self.sites.undo

    def values(self, entity, field, **options):
        return {record["key"]: record[field] for record in Hub(self.location, entity).export(**options)}

    def site_of(self, entity="source", **options):
        return self.values(entity, "site", **options)

    def links(self, entity="site", **options):
        found = {}
        for link in Hub(self.location, entity).export(links=True, **options):
            found.setdefault(link["golden_id"], []).append(f"{link['publisher']}:{link['key']}")
        return found

    def everything(self, **options):
        return [hub.export(**options) for hub in (self.sites, self.meters, self.events, self.users)]


def let_buildings(location, configure):
    """Gives the domain of leases, which refer to mastered sites, to a plain entity and to another domain."""
    configure(SITES + LEASES)
    Hub(location, "portfolio").send("", {"key": "P", "name": "Core"}, {"key": "Q", "name": "For sale"})
    companies = [{"key": "A1", "name": "Acme Bakeries", "parent": "A"}, {"key": "A", "name": "Zenith Holding"}]
    Hub(location, "company").send("crm", *companies)
    Hub(location, "site").send(
        "crm",
        {"key": "HALL", "name": "Town hall", "street": "a", "parent": "CAMPUS", "portfolios": ["P"], "owner": "A1"},
        {"key": "CAMPUS", "name": "Civic campus", "street": "b", "parent": "NORTH"},
        {"key": "NORTH", "name": "Northern region"},
    )
    leases = Hub(location, "lease")
    leases.put("crm", "L", name="Ground floor", site="HALL", also=["NORTH", "CAMPUS"], portfolio="P")
    return leases
