"""What a step of a batch did. Each step returns its own effects, and their sum becomes the report."""

from collections import defaultdict
from dataclasses import dataclass, field
from operator import add
from typing import Any, Self

from psycopg.sql import Composable, Identifier, Literal

from hub.batches.report import NOT_APPLIED
from hub.engine.state import statements
from hub.models import Batch
from hub.records.read import in_scope
from hub.schema.entities import Entity


@dataclass
class Counts:
    """What became of an entity's input rows."""

    rows: int = 0
    created: int = 0
    updated: int = 0
    deleted: int = 0
    rejected: int = 0
    quarantined: int = 0
    repeats: int = 0
    moved: int = 0
    not_applied: int = 0
    """Rows without a fault of their own, in a batch that failed."""

    @property
    def unchanged(self) -> int:
        written = self.created + self.updated + self.deleted + self.quarantined
        return self.rows - written - self.rejected - self.repeats - self.not_applied

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(add, vars(self).values(), vars(other).values()))

    def as_json(self) -> dict[str, int]:
        counts = vars(self) | {"unchanged": self.unchanged}
        return {name: count for name, count in counts.items() if count or name != NOT_APPLIED}


@dataclass
class FieldChanges:
    changed: int = 0
    cleared: int = 0

    def __add__(self, other: "FieldChanges") -> "FieldChanges":
        return FieldChanges(self.changed + other.changed, self.cleared + other.cleared)


@dataclass
class Effects:
    counts: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    field_changes: dict[str, dict[str, FieldChanges]] = field(default_factory=dict)
    """By entity and field."""
    created_ids: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By entity, a lower and an upper bound on the ids of the new records."""
    written: set[str] = field(default_factory=set)
    """The entities whose records have changed."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Further parts of the report, such as a feed's counts."""
    also_shown: list[str] = field(default_factory=list)
    """Digests of further changes that a preview shows, and that an approval must reproduce."""
    also_listed: list[Composable] = field(default_factory=list)
    """SELECTs of those changes, in the columns of the history."""

    @classmethod
    def counted(cls, entity: str, **counts: int) -> Self:
        effects = cls()
        effects.counts[entity] = Counts(**counts)
        return effects

    def __add__(self, later: "Effects") -> "Effects":
        total = Effects()
        for effects in (self, later):
            if not any(vars(effects).values()):  # Most steps have nothing to do.
                continue
            for entity, counts in effects.counts.items():
                total.counts[entity] += counts
            for entity, changes in effects.field_changes.items():
                of_entity = total.field_changes.setdefault(entity, {})
                of_entity |= {name: of_entity.get(name, FieldChanges()) + change for name, change in changes.items()}
            for entity, (first, last) in effects.created_ids.items():
                low, high = total.created_ids.get(entity, (first, last))
                total.created_ids[entity] = (min(low, first), max(high, last))
            total.written |= effects.written
            total.extras |= effects.extras
            total.also_shown += effects.also_shown
            total.also_listed += effects.also_listed
        return total

    def touched(self, batch: Batch, entity: Entity) -> Composable:
        """A SELECT of the id and operation of each record that the batch has created or changed."""
        first, last = self.created_ids.get(entity.history_name, (0, 0))
        return statements.compose(
            "touched",
            table=Identifier(entity.table),
            entity=Literal(entity.history_name),
            batch=Literal(batch.pk),
            in_scope=in_scope(entity),
            first=Literal(first),
            last=Literal(last),
        )
