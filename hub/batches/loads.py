"""The life cycle of a load. Its rules are the functions of `sql/life_cycle.sql`, which SQL clients call too."""

import json
import re
from datetime import timedelta
from typing import TypeVar

from django.db.models import NOT_PROVIDED, Exists, Model, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from hub.batches.details import Details, LandedRows
from hub.db.prepared import PreparedQuery, from_function
from hub.db.refusals import refusing
from hub.db.statements import execute
from hub.errors import NotFound, Refused, WrongState
from hub.models import Batch, Load, Location, Message, PreviewedChange, QueueGate
from hub.records.horizon import require_kept

FORGOTTEN_AFTER = timedelta(hours=24)
"""How long a load may stay open, or previewed, before it is flagged."""

Row = TypeVar("Row", bound=Model)


def get_load(location: Location, id: int) -> Load:
    if load := Load.objects.of(location).filter(pk=id).first():
        return load
    raise NotFound("unknown_load", f"This location has no load {id}.")


def get_batch(location: Location, id: int) -> Batch:
    if batch := Batch.objects.of(location).filter(pk=id).first():
        return batch
    raise NotFound("unknown_batch", f"This location has no batch {id}.")


def read_batch(id: int) -> Batch:
    """As it stands now, with its load and location. The caller must already have the right to see it."""
    [batch] = _whole_batch.all(id=id)
    batch.load.location = batch.location
    return batch


@PreparedQuery
def _whole_batch(id: int) -> QuerySet[Batch]:
    return Batch.unscoped.select_related("load", "location__tenant").filter(pk=id)


def open_load(
    location: Location,
    details: Details | None = None,
    *,
    actor: str,
    program: str = "",
    description: str = "",
    publisher: str = "",
    repair: bool = False,
) -> Load:
    """The class of `details` gives the load's kind. A `repair` is let through in maintenance."""
    details = details or LandedRows()
    texts = (details.kind, actor, program, description, publisher)
    load = _call(Load, "assay_open_load", location.pk, *texts, json.dumps(details.as_json()), repair)
    load.location = location
    return load


def submit_load(
    load: Load,
    job: str = "default",
    *,
    actor: str,
    preview: bool = False,
    strict: bool = False,
    undoes: Batch | None = None,
    repair: bool = False,
) -> Batch:
    """Close the load and queue its batch. A load that is already submitted gives the batch that it got then."""
    options = (preview, strict, undoes and undoes.pk, repair)
    batch = _call(Batch, "assay_submit_load", load.location_id, load.pk, job, actor, *options)
    load.status = Load.Status.SUBMITTED
    batch.load, batch.location = load, load.location
    return batch


def cancel_load(load: Load, actor: str = "") -> None:
    """Give up a load that is open, or whose batches all ended without applying it, and remove its rows.

    Its last batch names the `actor`. There is none where the hub itself gives it up.
    """
    with refusing():
        given = {"location": load.location_id, "load": load.pk, "actor": actor}
        execute("SELECT assay_cancel_load(%(location)s, %(load)s, %(actor)s)", given)
    load.status = Load.Status.CANCELLED


def run_again(batch: Batch, *, actor: str, approves: Batch | None = None) -> Batch:
    """A new batch of the same load: the retry of a failed batch, or the approval of one that was previewed or held.

    A batch that stopped its queue is itself run again, as it must stay ahead of those that wait behind it.
    """
    with refusing():
        load = _call(Load, "assay_lock_unapplied_load", batch.location_id, batch.load_id)
        batch.refresh_from_db()
        require_kept(batch, Batch.Part.PREVIEWS)
        if load.status == Load.Status.CANCELLED:
            if later := Details.of(load).superseded_by:
                raise WrongState("superseded", f"A later file has taken this one's place. See batch {later}.")
            raise WrongState("load_closed", f"Load {load.pk} has been cancelled. Send its data again.")
        if approves is None and batch.status != Batch.Status.FAILED:
            raise WrongState("not_failed", f"Batch {batch.pk} is {batch.status}. Only a failed batch is run again.")
        if QueueGate.objects.filter(queue=batch.queue_id, stopped_by=batch).update(paused=False, stopped_by=None):
            return _queue_in_its_place(batch)
        return enqueue_again(batch, actor, approves)


def enqueue_again(batch: Batch, actor: str, approves: Batch | None = None) -> Batch:
    """A new batch with the same load and options, at the end of the queue."""
    again = execute(
        "SELECT (assay_enqueue(load, %(job)s, %(actor)s, %(preview)s, %(strict)s, %(undoes)s, %(approves)s)).id"
        " FROM hub_load AS load WHERE id = %(load)s",
        {
            "load": batch.load_id,
            "job": batch.job,
            "actor": actor,
            "preview": batch.preview and approves is None,
            "strict": batch.strict,
            "undoes": batch.undoes_id,
            "approves": approves.pk if approves else batch.approves_id,
        },
    )
    return Batch.unscoped.get(pk=again.fetchone()[0])


def forgotten_loads(location: Location, failed: bool = True) -> QuerySet[Load]:
    """Loads that were left open, whose rows were previewed and left, or that `failed` and were never run again.

    Running or cancelling one settles it.
    """
    batches = Batch.objects.of(location).filter(load=OuterRef("pk"))
    long_ago = Now() - FORGOTTEN_AFTER
    left_open = Q(status=Load.Status.OPEN, stream=None, created_at__lt=long_ago)
    taken_up = batches.filter(status__in=(*Batch.UNFINISHED, *Batch.APPLIED))
    stuck = Q(Exists(batches.filter(preview=True, finished_at__lt=long_ago)), kind=LandedRows.kind)
    if failed:
        stuck |= Q(Exists(batches.filter(status=Batch.Status.FAILED, preview=False)))
    return Load.objects.of(location).filter(left_open | stuck & Q(~Exists(taken_up), status=Load.Status.SUBMITTED))


def require_storable(*texts: str) -> None:
    for text in texts:
        if re.search("[\0\ud800-\udfff]", text):
            raise Refused("bad_text", f"{text[:100]!r} holds a NUL or half a character, which cannot be stored.")


def _queue_in_its_place(batch: Batch) -> Batch:
    Message.unscoped.filter(batch=batch).delete()
    PreviewedChange.unscoped.filter(batch=batch).delete()
    submission = ("job", "actor", "preview", "strict", "submitted_at")
    defaults = {
        field.name: field.db_default
        for field in Batch._meta.concrete_fields
        if field.db_default is not NOT_PROVIDED and field.name not in submission
    }
    Batch.unscoped.filter(pk=batch.pk).update(**defaults, started_at=None, finished_at=None)
    batch.refresh_from_db()
    return batch


def _call(model: type[Row], function: str, *arguments: object) -> Row:
    require_storable(*(text for text in arguments if isinstance(text, str)))
    with refusing():
        return from_function(model, function, arguments)
