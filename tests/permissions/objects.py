"""The objects that the permission tables name. One that a call uses up is a plain property, made anew each time."""

import secrets
from functools import cached_property

from django.core.files.base import ContentFile

from hub.configure import configure
from hub.loads import open_load
from hub.queue import work_until
from uploads.feeds.runs import deliver
from uploads.upload import submit_upload

CONFIGURATION = """
[jobs.people]
entities = ["customer"]
queue = "people"

[feeds.estate]
path = "sites*.csv"
entity = "site"
key = ["key"]

[domains.customer.fields]
name = { kind = "organisation", required = true }
email = { kind = "email" }

[[domains.customer.rules]]
exact = ["email"]

[domains.customer.publishers]
crm = { channel = true }
erp = { channel = true, multiple_links = false }
shop = { channel = true }
"""


class Objects:
    def __init__(self, location):
        self.location = location
        configure(location, CONFIGURATION, "test")

    def upload(self, text, name="sites.csv", **options):
        return submit_upload(self.location, ContentFile(text.encode(), name), actor="test", **options)

    def new_site(self, **options):
        return self.upload(f"key,name\n{secrets.token_hex(4)},Depot\n", **options)

    @cached_property
    def applied(self):
        return work_until(self.upload("key,name,country\nBRU-01,Head office,BE\nBAD-01,Nowhere,Belgum\n"))

    @property
    def batch(self):
        """With a file, a created site and a rejected row."""
        return self.applied.pk

    @property
    def load(self):
        return self.applied.load_id

    @property
    def site(self):
        assert self.applied
        return "BRU-01"

    @property
    def open_load(self):
        return open_load(self.location, actor="test").pk

    @property
    def queued(self):
        return self.new_site().pk

    @property
    def previewed(self):
        return work_until(self.new_site(preview=True)).pk

    @property
    def undoable(self):
        return work_until(self.new_site()).pk

    @property
    def failed(self):
        return work_until(self.upload("")).pk

    @cached_property
    def feed_batch(self):
        file = ContentFile(b"key,name\nFEED-01,Store\n", "sites.csv")
        return work_until(deliver(self.location, "estate", file, actor="test")).pk

    @property
    def feed(self):
        assert self.feed_batch
        return "estate"
