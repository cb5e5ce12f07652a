"""Loads as the tests send them, and ways to order two connections without sleeping."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection

from hub.batches.loads import open_load, submit_load
from hub.batches.report import report
from hub.db.side_connection import close_side_connection, connect
from hub.db.statements import execute
from hub.landing.rows import landed
from hub.models import Batch, Site, Stream
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from tests.processes import eventually
from uploads.loading.json_rows import add_records
from uploads.readers.json_scanner import DECODER

ACTOR = "test"


def set_up(location, toml, **options):
    return configure(location, toml, ACTOR, **options)


def add(load, records, entity="site", publisher="erp"):
    """`records` is a list, or JSON text where a number's spelling matters."""
    text = records if isinstance(records, str) else json.dumps(records)
    return add_records(load, entity, publisher, DECODER.decode(text))


def filled(location, records, entity="site", publisher="erp"):
    load = open_load(location, actor=ACTOR)
    add(load, records, entity, publisher)
    return load


def submitted(location, records, entity="site", job="default", **options):
    return submit_load(filled(location, records, entity), job, actor=ACTOR, **options)


def applied(location, records, entity="site", **options):
    """The report."""
    return report(work_until(submitted(location, records, entity, **options)))


def waiting_rows(load):
    return sum(group.rows for group in landed(load))


def stream_of(location):
    return Stream.objects.of(location).get()


def names(location):
    return dict(Site.objects.of(location).values_list("key", "name"))


def status(batch):
    batch.refresh_from_db()
    return batch.status


def ended(batch):
    """Its status, once some worker has finished it."""
    eventually(lambda: status(batch) not in Batch.UNFINISHED)
    return batch.status


def one(client, statement, *values):
    return client.execute(statement, values).fetchone()[0]


def land(client, load, key, name=None):
    client.execute("INSERT INTO landing_site (load_id, key, name) VALUES (%s, %s, %s)", [load, key, name])


def in_thread(call, *arguments, **options):
    """The future of a call that has database connections of its own."""

    def run():
        try:
            return call(*arguments, **options)
        finally:
            connection.close()
            close_side_connection()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


def wait_until_it_blocks(client, sessions=1):
    """Until that many other sessions wait for a lock that this connection holds."""
    query = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted AND %(pid)s = ANY (pg_blocking_pids(pid))"
    pid = client.info.backend_pid
    eventually(lambda: execute(query, {"pid": pid}).fetchone()[0] >= sessions, 30)


@contextmanager
def stalling(location, *keys):
    """A batch that creates one of these sites runs for as long as this lasts."""
    with connect() as holder, holder.transaction(force_rollback=True):
        for key in keys:
            holder.execute(
                "INSERT INTO hub_site (location_id, key, created_batch_id) VALUES (%s, %s, 0)", [location.pk, key]
            )
        yield holder


@contextmanager
def failing_inserts(location, table, sqlstate):
    """The database raises this error whenever the location gets a row in that table."""
    name = f"fail_{location.pk}"
    execute(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '{sqlstate}'; END $$;"
        f"CREATE TRIGGER {name} BEFORE INSERT ON {table} FOR EACH ROW WHEN (NEW.location_id = {location.pk})"
        f" EXECUTE FUNCTION {name}()"
    )
    try:
        yield
    finally:
        execute(f"DROP FUNCTION {name} CASCADE")
