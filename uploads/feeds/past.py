"""What a feed has done so far: its applied runs, the undos of those, and what they wrote."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from hub.conversion import Conversion
from hub.db.statements import Statements
from hub.models import Batch
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from uploads.models import FeedRun, FeedState

statements = Statements(__file__)

RECENT_RUNS = 3


def history_item(entity: Entity, target: str) -> str:
    """The name under which the history keeps a field or an attribute."""
    field = entity.field.get(target)
    return field.column if field and field.column else ATTRIBUTE + target.removeprefix(ATTRIBUTE)


class Past:
    def __init__(self, feed: FeedState, entity_name: str) -> None:
        self.feed, self.entity_name = feed, entity_name
        self.applied = (
            feed.runs.filter(batch__status__in=Batch.APPLIED).select_related("load", "batch").order_by("-batch")
        )
        self._batches = Batch.unscoped.filter(location=feed.location_id, status__in=Batch.APPLIED)

    @cached_property
    def recent(self) -> list[FeedRun]:
        """The last few runs that were applied and are not undone, newest first."""
        return list(islice(self._standing_runs(), RECENT_RUNS))

    @property
    def previous(self) -> FeedRun | None:
        """The run whose file the baseline stands for."""
        return self.recent[0] if self.recent else None

    @cached_property
    def undos(self) -> dict[int, int]:
        """In order, each undo of one of the feed's batches, or of such an undo, with that batch of the feed."""
        origins = {batch: batch for batch in self._run_batches}
        for undo, undone in self._batches.filter(undoes__isnull=False).order_by("pk").values_list("pk", "undoes"):
            if undone in origins:
                origins[undo] = origins[undone]
        return {undo: origin for undo, origin in origins.items() if undo != origin}

    @cached_property
    def writers(self) -> dict[str, list[int]]:
        """For SQL: the feed's `own` batches with their undos, and the `conversions`, which are nobody's edits."""
        conversions = self._batches.filter(load__kind=Conversion.kind).values_list("pk", flat=True)
        return {"own": [*self._run_batches, *self.undos], "conversions": list(conversions)}

    def items_sent(self, entity: Entity) -> set[str]:
        """The fields and attributes that any of its files has had a column for, as the history names them."""
        targets = statements.run("targets_sent", {"batches": self._run_batches, "entity": entity.name})
        return {history_item(entity, target) for (target,) in targets if target != "key"}

    @cached_property
    def _run_batches(self) -> list[int]:
        return list(self.applied.filter(entity=self.entity_name).values_list("batch", flat=True))

    def _standing_runs(self) -> Iterator[FeedRun]:
        # An undo of an undo applies the run again, so a run is in force if it has an even number of undos.
        origins = list(self.undos.values())
        runs = self.applied.filter(entity=self.entity_name)[:100]
        return (run for run in runs if origins.count(run.batch.pk) % 2 == 0)
