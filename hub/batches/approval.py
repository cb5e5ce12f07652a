"""Approving or declining a previewed or held batch."""

from datetime import datetime

from django.db import transaction
from django.db.models.functions import Now

from hub.batches.details import Details
from hub.batches.loads import cancel_load, require_storable, run_again
from hub.errors import Refused, WrongState
from hub.models import Batch, Load, Sender

MAX_REASON_LENGTH = 2000


def approve_batch(batch: Batch, actor: str) -> Batch:
    """Queue a batch that applies exactly what this one showed. Approving again gives that same batch."""
    with transaction.atomic():
        batch = _locked_while_waiting(batch, "approved")
        spent = (Batch.Status.FAILED, Batch.Status.CANCELLED)
        return batch.approvals.exclude(status__in=spent).first() or run_again(batch, actor=actor, approves=batch)


def decline_batch(batch: Batch, reason: str, actor: str) -> Batch:
    """Give up the load of a previewed or held batch, and keep who did so and why."""
    require_storable(reason := reason.strip())
    if not 0 < len(reason) <= MAX_REASON_LENGTH:
        code = "too_long" if reason else "missing_reason"
        raise Refused(code, f"Give the submitter a reason, of up to {MAX_REASON_LENGTH:,} characters.")
    with transaction.atomic():
        batch = _locked_while_waiting(batch, "declined")
        if batch.load.status == Load.Status.CANCELLED:
            raise WrongState("load_closed", f"Load {batch.load_id} has been cancelled, so there is nothing to decline.")
        cancel_load(batch.load)
        decision = {"cancelled_by": actor, "cancelled_at": Now(), "reason": reason}
        Batch.unscoped.filter(pk=batch.pk).update(status=Batch.Status.DECLINED, **decision)
    batch.refresh_from_db()
    return batch


def note_sender(load: Load, actor: str) -> None:
    """Call this in the transaction that adds their rows."""
    if actor != load.actor:
        Sender.unscoped.create(location_id=load.location_id, load=load, actor=actor)


def acts_on(load: Load) -> list[tuple[str, datetime]]:
    """Who opened a load, added rows to it, submitted it or ran it again, each with the time."""
    source = Details.of(load).taken_from
    return [
        (load.actor, load.created_at),
        *load.senders.values_list("actor", "sent_at"),
        *load.batches.filter(approves=None).values_list("actor", "submitted_at"),
        *(acts_on(Load.unscoped.get(pk=source)) if source else ()),
    ]


def _locked_while_waiting(batch: Batch, deed: str) -> Batch:
    # Two stewards may press their buttons at once.
    batch = Batch.unscoped.select_for_update(no_key=True).get(pk=batch.pk)
    if batch.status not in Batch.APPROVABLE:
        message = f"Batch {batch.pk} is {batch.status}. Only a previewed or held batch is {deed}."
        raise WrongState("not_approvable", message)
    return batch
