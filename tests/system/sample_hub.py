"""A location with something of everything, and a description of it that a restore must reproduce."""

import hashlib
import json
from urllib.parse import urlsplit

import psycopg
from django.core.files.base import ContentFile

from hub.db.statements import database
from hub.landing.access import sql_access
from hub.models import Batch
from hub.queues.queue import work_until
from hub.upkeep.record_history import all_changes
from portal.access import accounts
from portal.management import demo
from uploads.loading.upload import submit_upload
from uploads.models import StoredFile
from uploads.writers.export import export

ENTITIES = ("site", "source", "event", "user", "customer")


def fill(location):
    """Gives the secrets that `describe` and `carry_on` need."""
    demo.load_examples(location)
    login = urlsplit(sql_access(location))
    with psycopg.connect(login.geturl()) as client:
        (load,) = client.execute("SELECT new_load('still open')").fetchone()
        client.execute("INSERT INTO landing_site (load_id, key) VALUES (%s, 'LANDED')", [load])
    submit_upload(location, ContentFile(b"key\nQUEUED\n", "sites.csv"), actor="test")
    token = accounts.create_token(location, "viewer", actor="test")[1]
    return {"token": token, "user": login.username, "password": login.password, "load": load}


def describe(secrets):
    location = accounts.find_token(secrets["token"]).location
    batches = Batch.objects.of(location).order_by("pk")
    described = {
        "exports": {name: b"".join(export(location, name, "jsonl")).decode().splitlines() for name in ENTITIES},
        "batches": [[batch.pk, batch.status] for batch in batches],
        "history": [
            [change[part] for part in ("key", "operation", "before", "after")]
            for batch in batches.exclude(status="queued")
            for change in all_changes(batch)
        ],
        "files": sorted(_digest(file.content) for file in StoredFile.objects.of(location).exclude(content="")),
    }
    return json.loads(json.dumps(described, default=str))


def carry_on(secrets):
    """Submits the open load with the old SQL login, and works the queue. Gives the keys of the sites it made."""
    info = database().info
    login = {"user": secrets["user"], "password": secrets["password"]}
    with psycopg.connect(host=info.host, port=info.port, dbname=info.dbname, autocommit=True, **login) as client:
        before = set(client.execute("SELECT key FROM sites"))
        (batch,) = client.execute("SELECT submit_load(%s, 'default')", [secrets["load"]]).fetchone()
        work_until(Batch.unscoped.get(pk=batch))
        return sorted(key for (key,) in set(client.execute("SELECT key FROM sites")) - before)


def _digest(file):
    with file.open():
        return hashlib.sha256(file.read()).hexdigest()
