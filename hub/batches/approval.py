"""Approving a previewed or held batch."""

from django.db import transaction

from hub.batches.loads import run_again
from hub.errors import WrongState
from hub.models import Batch


def approve_batch(batch: Batch, actor: str) -> Batch:
    """Queue a batch that applies exactly what this one showed. Approving again gives that same batch."""
    with transaction.atomic():
        # Two stewards may press the button at once.
        batch = Batch.unscoped.select_for_update(no_key=True).get(pk=batch.pk)
        if batch.status not in Batch.APPROVABLE:
            raise WrongState(
                "not_approvable", f"Batch {batch.pk} is {batch.status}. Only a previewed or held batch is approved."
            )
        spent = (Batch.Status.FAILED, Batch.Status.CANCELLED)
        return batch.approvals.exclude(status__in=spent).first() or run_again(batch, actor=actor, approves=batch)
