"""Continuous loads: always open, and emptied into a batch whenever rows have arrived."""

from datetime import timedelta

from django.db.models.functions import Now
from psycopg.sql import SQL, Identifier

from hub.batches.details import LandedRows
from hub.batches.loads import cancel_load, open_load, require_storable, submit_load
from hub.config.document import Configuration
from hub.db.prepared import from_function
from hub.db.refusals import refusing
from hub.db.statements import Statements, commas, execute
from hub.landing.tables import landed_entities, landing_columns, landing_table
from hub.models import Batch, Load, Location, Stream

statements = Statements(__file__)


def continuous_load(location: Location, name: str) -> Load:
    require_storable(name)
    with refusing():
        load = from_function(Load, "assay_load_of_stream", [location.pk, name])
    load.location = location
    return load


def poll(stream_id: int) -> Batch | None:
    """Make a batch of the rows that have arrived, if any have. In maintenance they wait."""
    with refusing():
        streams = Stream.unscoped.filter(pk=stream_id, location__maintenance=False)
        stream = streams.select_related("location", "load").select_for_update(skip_locked=True, of=["self"]).first()
        if stream is None:
            return None
        batch = _submit_arrivals(stream) if landed_entities(stream.load) else None
        streams.update(polled_at=Now(), last_batch=batch or stream.last_batch_id)
        return batch


def sync(location: Location, new: Configuration) -> None:
    """Open the continuous loads of a new configuration, and close those that it no longer has."""
    with refusing():
        streams = Stream.objects.of(location)
        for stream in streams.exclude(name__in=new.continuous_loads).select_for_update():
            _close(stream, new)
        for name, wanted in new.continuous_loads.items():
            values = {"job": wanted.job, "every": timedelta(seconds=wanted.every_seconds)}
            if not streams.filter(name=name).update(**values):
                load = _open(location, name, repair=True)
                Stream.unscoped.create(location=location, name=name, load=load, **values)
            for entity in landed_entities(streams.get(name=name).load):
                execute(
                    "SELECT assay_require_job_takes(%(location)s, %(job)s, %(entity)s)",
                    {"location": location.pk, "job": wanted.job, "entity": entity},
                )


def _open(location: Location, name: str, repair: bool = False) -> Load:
    return open_load(
        location, LandedRows(continuous=name), actor=f"continuous load {name}", program=name, repair=repair
    )


def _submit_arrivals(stream: Stream) -> Batch:
    load = _open(stream.location, stream.name)
    # One statement moves the rows of all tables, so a source and a site that were committed together stay together.
    moves = [
        SQL("{} AS (UPDATE {} SET load_id = %(to)s WHERE load_id = %(from)s)").format(
            Identifier(entity), landing_table(stream.location_id, entity)
        )
        for entity in landing_columns(stream.location_id)
    ]
    statements.run("move_arrivals", {"from": stream.load_id, "to": load.pk}, moves=commas(moves))
    return submit_load(load, stream.job, actor=load.actor)


def _close(stream: Stream, new: Configuration) -> None:
    """End a continuous load. The rows that have arrived become its last batch."""
    load = stream.load
    stream.delete()
    # The lock waits for uncommitted inserts, so that their rows join that batch.
    Load.unscoped.select_for_update(no_key=True).get(pk=load.pk)
    if entities := landed_entities(load):
        job = stream.job if stream.job in new.all_jobs else new.job_for(entities[0])
        submit_load(load, job, actor=load.actor, repair=True)
    else:
        cancel_load(load)
