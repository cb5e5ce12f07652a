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
