"""Where a batch stands today. Its status says how it ended, and stays the same when it is discarded or undone."""

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, TextField, Value, When

from hub.models import Batch, Load

Status = Batch.Status

STANDINGS = (*Status.values, "approved", "run_again", "superseded", "discarded", "undone")


def later_runs() -> QuerySet[Batch]:
    """A subquery of the batches that ran the outer batch's load again."""
    return Batch.unscoped.filter(load=OuterRef("load"), pk__gt=OuterRef("pk")).exclude(status=Status.CANCELLED)


def with_standing(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    """Gives each batch its `standing`."""
    later = later_runs()
    undos = Batch.unscoped.filter(undoes=OuterRef("pk"), status__in=Batch.APPLIED)
    waited = Q(status__in=(*Batch.APPROVABLE, Status.FAILED))
    given_up = waited & Q(load__status=Load.Status.CANCELLED)
    conditions = {
        "undone": Q(Exists(undos), status__in=Batch.APPLIED),
        "approved": Q(Exists(later.filter(approves=OuterRef("pk"))), status__in=Batch.APPROVABLE),
        "run_again": waited & Q(Exists(later)),
        "superseded": given_up & Q(load__details__superseded_by__gt=0),
        "discarded": given_up & ~Q(status=Status.FAILED),
        # An upload in the portal starts as a preview. If it needs a steward, it counts as held.
        Status.HELD: Q(status=Status.PREVIEWED, needs_steward=True),
    }
    cases = (When(condition, then=Value(name)) for name, condition in conditions.items())
    return batches.annotate(standing=Case(*cases, default=F("status"), output_field=TextField()))


def standing_of(batch: Batch) -> str:
    return str(with_standing(Batch.unscoped.filter(pk=batch.pk)).values_list(F("standing"), flat=True).get())
