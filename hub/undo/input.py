"""Takes an applied batch back, as a new batch. Later work is kept, and reported as a conflict."""

from django.db import transaction

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.config.document import get_configuration
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import WrongState
from hub.models import Batch
from hub.records.horizon import require_history_after
from hub.undo.take_back import Reversal, reversals


class Undo(Details):
    """A load without data of its own. `Batch.undoes` names the batch to take back."""

    kind = "undo"


def undo_batch(batch: Batch, actor: str, preview: bool = False, strict: bool = False) -> Batch:
    with transaction.atomic():
        # Two stewards may press the button at once.
        batch = Batch.unscoped.select_for_update(no_key=True).get(pk=batch.pk)
        if batch.status not in Batch.APPLIED:
            raise WrongState("not_applied", f"Batch {batch.pk} is {batch.status}: it applied nothing to take back.")
        if Details.of(batch.load).final:
            raise WrongState("not_undoable", f"Batch {batch.pk} brought no data of its own, and cannot be undone.")
        _refuse_if_expired(batch)
        _refuse_second(batch, (*Batch.APPLIED, *Batch.UNFINISHED))
        load = open_load(batch.location, Undo(), actor=actor, description=f"Undo of batch {batch.pk}", repair=True)
        return submit_load(load, _job(batch), actor=actor, preview=preview, strict=strict, undoes=batch, repair=True)


def stage(run: Run, staging: Staging) -> None:
    undone = Batch.objects.of(run.location).get(undos=run.batch)
    _refuse_if_expired(undone)
    _refuse_second(undone, Batch.APPLIED)


def writers(run: Run) -> list[Reversal]:
    return reversals(run, Batch.objects.of(run.location).get(undos=run.batch))


def _refuse_if_expired(batch: Batch) -> None:
    require_history_after(batch.location, batch.counts, batch.pk - 1, f"batch {batch.pk} can no longer be undone")


def _refuse_second(batch: Batch, statuses: tuple[str, ...]) -> None:
    if earlier := batch.undos.filter(status__in=statuses, preview=False).first():
        raise WrongState(
            "already_undone", f"Batch {earlier.pk} undoes batch {batch.pk}. To have its changes again, undo that one."
        )


def _job(batch: Batch) -> str:
    """A job that takes all of the batch's entities: its own, if that still does."""
    configuration = get_configuration(batch.location)
    entities = batch.counts.keys() & configuration.all_entities.keys()
    for job in (batch.job, *configuration.all_jobs):
        if job in configuration.all_jobs and entities <= set(configuration.entities_of(job)):
            return job
    raise WrongState(
        "queues_changed", f"The entities of batch {batch.pk} are no longer in one job, so it cannot be undone."
    )
