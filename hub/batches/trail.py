"""Who submitted, approved, declined or cancelled a batch, and when."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from hub.models import Batch

DEEDS = ("submitted", "approved", "declined", "cancelled")


class Step(NamedTuple):
    deed: str
    actor: str
    time: datetime


def trail(batch: Batch) -> list[Step]:
    """Oldest first. An approval is a batch of its own, so both it and what it approves show the same two names.

    For a list of batches, prefetch `load__batches`.
    """
    submission, approval = batch, None
    if batch.approves_id or batch.status in Batch.APPROVABLE:
        of_load = sorted(batch.load.batches.all(), key=lambda each: each.pk)
        submission = [each for each in of_load if each.pk <= batch.pk and not each.approves_id][-1]
        standing = [each for each in of_load if each.approves_id and each.status != Batch.Status.CANCELLED]
        # The first one counts. Any later one runs it again after a failure.
        approvals = [each for id in (batch.pk, batch.approves_id) for each in standing if each.approves_id == id]
        approval = approvals[0] if approvals else batch if batch.approves_id else None
    steps = [Step("submitted", submission.actor, submission.submitted_at)]
    if approval:
        steps.append(Step("approved", approval.actor, approval.submitted_at))
    if batch.cancelled_at:
        deed = "declined" if batch.status == Batch.Status.DECLINED else "cancelled"
        steps.append(Step(deed, batch.cancelled_by, batch.cancelled_at))
    return steps


def trail_json(batch: Batch) -> dict[str, str | None]:
    shown: dict[str, str | None] = {f"{deed}_{what}": None for deed in DEEDS for what in ("by", "at")}
    for deed, actor, time in trail(batch):
        shown |= {f"{deed}_by": actor, f"{deed}_at": time.isoformat().replace("+00:00", "Z")}
    return shown | {"reason": batch.reason or None}


def history_stamp(batch: Batch) -> dict[str, object]:
    """What a line of history says of its batch."""
    submitter = trail(batch)[0].actor
    return {"batch": batch.pk, "time": batch.finished_at, "actor": batch.actor, "submitted_by": submitter}


def involving(name: str, lookup: str = "exact") -> Q:
    """The batches of each load that this account or token submitted, approved, declined or cancelled."""
    named = Q(**{f"actor__{lookup}": name}) | Q(**{f"cancelled_by__{lookup}": name})
    return Q(Exists(Batch.unscoped.filter(named, load=OuterRef("load"))))
