"""The objects that the permission tables name. One that a call uses up is a plain property, made anew each time."""

import secrets
from functools import cached_property

from django.core.files.base import ContentFile

from hub.batches.loads import open_load
from hub.golden.channels import initial_load, outbox
from hub.golden.channels.acks import acknowledge
from hub.golden.reading.find import find_golden
from hub.golden.stewardship import quarantine
from hub.models import InitialLoad, Link
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from portal.access.accounts import create_account, create_token
from portal.admin.invitations import invite
from uploads.connections.secrets import set_secret
from uploads.feeds.runs import deliver, feed_log
from uploads.loading.upload import receive_upload, submit_received, submit_upload
from uploads.models import Secret

CONFIGURATION = """
[jobs.people]
entities = ["customer"]
queue = "people"

[feeds.estate]
path = "sites*.csv"
entity = "site"
key = ["key"]

[webhooks.ops]
url = "{url}"
events = ["feed.late"]

[connections.partner]
url = "{url}"

[exports.nightly]
entity = "site"
connection = "partner"
path = "sites.csv"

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
        # No test's settings allow this address, so the guard refuses it before any connection is opened.
        configure(location, CONFIGURATION.replace("{url}", "https://127.0.0.2"), "test")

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

    def new_customer(self, *publishers):
        """One golden record, with a link of each publisher."""
        name = secrets.token_hex(4)
        rows = "".join(f"{publisher},{name},Acme {name},{name}@example.com\n" for publisher in publishers)
        work_until(self.upload(f"publisher,key,name,email\n{rows}", "customers.csv"))
        return name, find_golden(self.location, "customer", key=name).get().pk

    @cached_property
    def _golden(self):
        return self.new_customer("crm", "erp")

    @property
    def golden(self):
        return self._golden[1]

    @property
    def other_golden(self):
        return self.new_customer("crm")[1]

    @property
    def splittable(self):
        """Its link of the publisher shop has the key `split_key`."""
        self.split_key, golden = self.new_customer("crm", "shop")
        return golden

    @property
    def case(self):
        """A second record of a publisher that may have one. Its candidate is `golden`."""
        key, name = secrets.token_hex(4), self._golden[0]
        work_until(self.upload(f"key,name,email\n{key},Acme,{name}@example.com\n", "customers.csv", publisher="erp"))
        return quarantine.quarantined(self.location, "customer").get(key=key).pk

    @property
    def idle(self):
        """A publisher whose initial load can start."""
        InitialLoad.objects.of(self.location).filter(finished_at=None).delete()
        return "crm"

    @property
    def loading(self):
        initial_load.start_initial_load(self.location, "customer", self.idle)
        return "crm"

    @cached_property
    def listening(self):
        """A publisher with an open channel."""
        assert self.idle
        initial_load.start_initial_load(self.location, "customer", "shop")
        work_until(initial_load.finish_initial_load(self.location, "customer", "shop", "test"))
        return "shop"

    @property
    def parked(self):
        channel = (self.location, "customer", self.listening)
        self.new_customer("crm")
        request = outbox.read_channel(*channel)[0]["id"]
        acknowledge(*channel, [{"id": request, "error": "Refused"}], "test")
        return request

    @property
    def secret(self):
        set_secret(self.location, "connections.unused", "password")
        return "connections.unused"

    @property
    def endpoint(self):
        """It has no secret, so no call is made."""
        Secret.objects.of(self.location).filter(name="webhooks.ops").delete()
        return "webhooks.ops"

    @cached_property
    def feed_batch(self):
        file = ContentFile(b"key,name\nFEED-01,Store\n", "sites.csv")
        return work_until(deliver(self.location, "estate", file, actor="test")).pk

    @property
    def feed(self):
        assert self.feed_batch
        return "estate"

    @property
    def feed_run(self):
        return feed_log(self.location, self.feed).last().pk

    @property
    def new_name(self):
        return f"n{secrets.token_hex(4)}"

    @property
    def mapping(self):
        configure(self.location, f"[mappings.{(name := self.new_name)}.site]", "test")
        return name

    @property
    def spare_site(self):
        work_until(self.upload(f"key\n{(key := self.new_name)}\n"))
        return key

    def drop(self, actor):
        return receive_upload(self.location, ContentFile(f"key\n{self.new_name}\n".encode(), "x.csv"), actor=actor)

    @property
    def dropped_file(self):
        return self.drop("test").pk

    @property
    def publishers_file(self):
        """Of the account that has the role publisher."""
        return self.drop(f"{self.location.tenant}-publisher").pk

    @property
    def publishers_preview(self):
        load = self.drop(f"{self.location.tenant}-publisher")
        return work_until(submit_received(load, actor=load.actor, entity="site", preview=True)).pk

    @property
    def contribution(self):
        return self._golden[0]

    @property
    def split_link(self):
        return Link.objects.of(self.location).get(key=self.split_key, publisher="shop").pk

    @property
    def account(self):
        return create_account(self.location.tenant, self.new_name, "viewer", None, actor="test").username

    @property
    def token(self):
        return create_token(self.location, "viewer", actor="test")[0].name

    @property
    def invitation(self):
        return invite(self.location.tenant, "guest@example.com", "viewer", actor="test", origin="").split("/")[-2]
