"""Where a batch stands today. Its status says how it ended, and stays the same when it is discarded or undone."""

from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When

from hub.models import Batch, Load

Status = Batch.Status

STANDINGS = (*Status.values, "approved", "run_again", "superseded", "discarded", "undone")

_LATER = Batch.unscoped.filter(load=OuterRef("load"), pk__gt=OuterRef("pk")).exclude(status=Status.CANCELLED)
"""The batches that ran the outer batch's load again."""
_WAITED = Q(status__in=(*Batch.APPROVABLE, Status.FAILED))
IS_UNDECIDED = _WAITED & Q(~Exists(_LATER), load__status=Load.Status.SUBMITTED)
"""It was previewed, is held or has failed, and nobody has run it again or discarded it."""


def with_standing(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    """Gives each batch its `standing`."""
    undos = Batch.unscoped.filter(undoes=OuterRef("pk"), status__in=Batch.APPLIED)
    given_up = _WAITED & Q(load__status=Load.Status.CANCELLED)
    conditions = {
        "undone": Q(Exists(undos), status__in=Batch.APPLIED),
        "approved": Q(Exists(_LATER.filter(approves=OuterRef("pk"))), status__in=Batch.APPROVABLE),
        "run_again": _WAITED & Q(Exists(_LATER)),
        "superseded": given_up & Q(load__details__superseded_by__gt=0),
        "discarded": given_up & ~Q(status=Status.FAILED),
        # An upload in the portal starts as a preview. If it needs a steward, it counts as held.
        Status.HELD: Q(status=Status.PREVIEWED, needs_steward=True),
    }
    cases = (When(condition, then=Value(name)) for name, condition in conditions.items())
    return batches.annotate(standing=Case(*cases, default=F("status"), output_field=TextField()))


def standing_of(batch: Batch) -> dict[str, Any]:
    """Its `standing`, whether it is `undecided`, and as `later` the id of its load's last run since."""
    later = Subquery(_LATER.order_by("-pk").values("pk")[:1])
    found = with_standing(Batch.unscoped.filter(pk=batch.pk)).annotate(undecided=IS_UNDECIDED, later=later)
    return dict(found.values("standing", "undecided", "later").get())
