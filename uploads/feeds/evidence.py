"""How a whole file writes its dates and numbers. The few rows that differ could show something else, or nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from hub.schema.values import AMBIGUOUS, Conventions
from hub.schema.values.centuries import deciding
from hub.schema.values.cleaning import clean
from uploads.loading.column_plan import plan_table
from uploads.loading.map_chunk import map_chunk
from uploads.loading.sheets import Assigned
from uploads.readers import Chunk

KINDS = ("date", "datetime", "decimal", "integer")


@dataclass
class Evidence:
    shown: dict[str, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(set)))
    """By entity and field."""
    is_needed: bool = False
    """Whether any cell is ambiguous."""

    def as_json(self) -> dict[str, dict[str, list[str]]] | None:
        listed = {
            entity: {name: sorted(deciding(seen)) for name, seen in fields.items()}
            for entity, fields in self.shown.items()
        }
        return listed if self.is_needed else None


def gather_evidence(assigned: Assigned, chunks: Iterable[Chunk]) -> Evidence:
    evidence = Evidence()
    conventions = Conventions(dots_may_group=assigned.table.separator == ";", tentative=True)
    for chunk in chunks:
        for plan in plan_table(chunk.headers, assigned.readings):
            fields = [field for field in plan.entity.fields if field.kind in KINDS and field.name in plan.origins]
            mapped = map_chunk(replace(plan, origins={field.name: plan.origins[field.name] for field in fields}), chunk)
            for described in fields:
                cleaned = clean(described, mapped.cells[described.name], conventions, mapped.typed.get(described.name))
                evidence.shown[plan.entity.name][described.name] |= cleaned.evidence
                evidence.is_needed |= bool(cleaned.faults["code"].is_in(AMBIGUOUS).any())
    return evidence
