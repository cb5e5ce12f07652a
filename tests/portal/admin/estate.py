"""A location with something on every page. Every text that a user can choose holds markup."""

import secrets
from dataclasses import dataclass

import polars as pl
from django.core.files.base import ContentFile

from hub.batches.loads import open_load
from hub.config.document import get_configuration
from hub.golden.channels.acks import acknowledge
from hub.golden.channels.initial_load import finish_initial_load, start_initial_load
from hub.golden.channels.outbox import read_channel
from hub.golden.stewardship.quarantine import quarantined
from hub.landing.rows import land
from hub.models import Link, Location
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from portal.access.accounts import create_account, create_token
from portal.admin.invitations import invite
from uploads.feeds.runs import deliver
from uploads.loading.upload import receive_upload, submit_upload

MARKUP = "<img src=x onerror=alert(1)>"
PASSWORD = "correct horse battery"

FEED = """
[feeds.estate]
entity = "site"
key = ["uid"]
path = "estate/*.csv"
schedule = "0 2 * * *"
"""

HIERARCHY = """
[entities.site.attributes]
parent = { kind = "reference", entity = "site" }
"""

DOMAIN = """
[domains.customer.fields]
name = { kind = "organisation", required = true }
email = { kind = "email" }
phone = { kind = "phone" }

[[domains.customer.checks]]
name = "has_phone"
field = "phone"
required = true
when = { email = "nobody@example.com" }

[[domains.customer.rules]]
exact = ["email"]

[domains.customer.publishers]
erp = { channel = true, multiple_links = false }
crm = { channel = true, multiple_links = false }
"""


def send(location, name, text, actor="test", **options):
    return work_until(submit_upload(location, ContentFile(text.encode(), name), actor=actor, **options))


def feed_file(rows):
    return ("uid,name\n" + "".join(f"F-{number},Depot {number}\n" for number in range(rows))).encode()


def new_account(location, role, password=None, **options):
    return create_account(location.tenant, f"{role}-{secrets.token_hex(3)}", role, password, actor="test", **options)


def send_customers(location, count=2):
    """Each customer of the ERP is twice in the CRM, which may link only one: the other waits in quarantine."""
    rows = "".join(f"{{0}}-{n},Bakery {n} {MARKUP},b{n}@example.com,+32 2 555 01 {{1}}{n % 10}\n" for n in range(count))
    for publisher, prefix, digit in (("erp", "E", 0), ("crm", "C", 1), ("crm", "D", 2)):
        send(location, "customers.csv", "key,name,email,phone\n" + rows.format(prefix, digit), publisher=publisher)


@dataclass
class Estate:
    location: Location
    pages: dict[str, str]
    """An address for each view that shows a page, under the view's name and perhaps a variant."""


def build_estate(location, size=12):
    configure(location, f'[location]\ntime_zone = "Europe/Brussels"\n{FEED}{HIERARCHY}{DOMAIN}', "test")
    numbers = range(size)
    sites = f"key,name,type,city,country,{MARKUP}\n" + "".join(
        f"S-{n},Office {n} {MARKUP},Office,Ghent,Belgium,{MARKUP}\n" for n in numbers
    )
    send(location, "sites.csv", sites)
    placed = "".join(f"S-{n},51.0{n},3.7{n},{'S-0' if n else ''}\n" for n in numbers)
    send(location, "sites.csv", "key,latitude,longitude,parent\n" + placed)
    send(location, "sources.csv", "key,site,energy_type\n" + "".join(f"M-{n},S-0,gas\n" for n in numbers))
    send(location, "events.csv", "key,site,start\n" + "".join(f"E-{n},S-0,2026-03-01 08:00\n" for n in numbers))
    send(location, "users.csv", "email,sites\n" + "".join(f"u{n}@example.com,S-0;S-1\n" for n in numbers))
    faulty = sites.replace("Ghent", "Leuven") + "".join(f"X-{n},Shed,,,{MARKUP},\n" for n in numbers)
    applied = send(location, f"{MARKUP}.csv", faulty, entity="site")
    previewed = send(location, "sites.csv", sites, preview=True)
    failed = send(location, "sites.csv", "no key here\n1\n")
    for rows in (size + 8, 2):
        held = work_until(deliver(location, "estate", ContentFile(feed_file(rows), "estate.csv"), actor="test"))

    start_initial_load(location, "customer", "erp")
    work_until(finish_initial_load(location, "customer", "erp", "test"))
    send_customers(location, size)
    request = read_channel(location, "customer", "erp", limit=1)[0]
    acknowledge(location, "customer", "erp", [{"id": request["id"], "error": MARKUP}], "test")
    golden = Link.objects.of(location).get(key="E-1").golden_id

    landing = open_load(location, actor="test", program=MARKUP)
    land(landing, [(get_configuration(location).entity("site"), pl.DataFrame({"key": ["L-1"], "publisher": ["erp"]}))])
    foreign = ContentFile(f"Ref,Nom,Ville,{MARKUP}\nA,Gare,Mons,{MARKUP}\n".encode(), "supplier.csv")
    dropped = receive_upload(location, foreign, actor="test")
    create_token(location, "viewer", actor="test", name=MARKUP)
    invite(location.tenant, "new@example.com", "viewer", actor="test", origin="")

    pages = {
        "home": "",
        "upload": "upload/",
        "columns": f"upload/{dropped.pk}/",
        "batches": "batches/",
        "batch applied": f"batches/{applied.pk}/",
        "batch previewed": f"batches/{previewed.pk}/",
        "batch failed": f"batches/{failed.pk}/",
        "batch held": f"batches/{held.pk}/",
        "changes": f"batches/{applied.pk}/changes/",
        "batch_messages": f"batches/{applied.pk}/messages/",
        "loads": "loads/",
        "load": f"loads/{landing.pk}/",
        "queues": "queues/",
        **{f"records {name}": f"records/{name}/" for name in ("site", "source", "event", "user")},
        "records found": "records/site/?q=office&is.city=Leuven",
        "records sorted": "records/source/?sort=-site",
        "records on a map": "records/site/?view=map&is.latitude.min=50",
        "records as a tree": "records/site/?view=tree",
        "set_field": "records/site/set/?q=office",
        "record": "records/site/record/?key=S-0",
        "add_record": "records/event/add/",
        "edit_record": "records/site/edit/?key=S-0",
        "erase": "records/user/erase/?key=u0@example.com",
        "feeds": "feeds/",
        "feed": "feeds/estate/",
        "golden_records": "golden/customer/",
        "golden_record": f"golden/customer/{golden}/",
        "contribution": "golden/customer/contribution/?publisher=erp&key=E-1",
        "cases": "quarantine/customer/",
        "case": f"quarantine/customer/{quarantined(location).first().pk}/",
        "training": "matching/customer/",
        "duplicates": "matching/customer/duplicates/",
        "threshold": "matching/customer/threshold/",
        "quality": "quality/customer/",
        "publishers": "publishers/",
        "channel": "publishers/customer/erp/",
        "proposal": f"upload/{dropped.pk}/proposal/",
        "setup": "setup/",
        "setting domain": "setup/form/?at=domains&at=customer",
        "setting field": "setup/form/?at=domains&at=customer&at=fields&at=name",
        "setting new check": "setup/form/?at=entities&at=site&at=checks",
        "code_lists": "lists/",
        "code_list": "lists/form/?at=lists",
        "settings": "settings/",
        **{name: f"settings/{name}/" for name in ("accounts", "tokens", "sql", "retention", "maintenance", "log")},
    }
    return Estate(location, {name: f"/admin/{location}/{path}" for name, path in pages.items()})
