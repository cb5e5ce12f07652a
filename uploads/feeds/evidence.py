"""How a whole file writes its dates and numbers.

An upload reads 03/04/2026 by the other dates of its file. A feed loads only the rows that differ, so it gathers
that evidence from all the rows.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl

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
    ambiguous: list[pl.Series] = field(default_factory=list)
    """The positions of the rows with a cell that could be read two ways."""

    @property
    def shows_decimal_comma(self) -> bool:
        return any("," in seen for fields in self.shown.values() for seen in fields.values())

    def as_json(self) -> dict[str, dict[str, list[str]]] | None:
        listed = {
            entity: {name: sorted(deciding(seen)) for name, seen in fields.items()}
            for entity, fields in self.shown.items()
        }
        return listed if self.ambiguous else None


def gather_evidence(assigned: Assigned, chunks: Iterable[Chunk]) -> Evidence:
    evidence, first_row = Evidence(), 0
    conventions = Conventions(dots_may_group=assigned.table.separator == ";", tentative=True)
    for chunk in chunks:
        for plan in plan_table(chunk.headers, assigned.readings):
            fields = [field for field in plan.entity.fields if field.kind in KINDS and field.name in plan.origins]
            mapped = map_chunk(replace(plan, origins={field.name: plan.origins[field.name] for field in fields}), chunk)
            for described in fields:
                cleaned = clean(described, mapped.cells[described.name], conventions, mapped.typed.get(described.name))
                evidence.shown[plan.entity.name][described.name] |= cleaned.evidence
                if len(rows := cleaned.faults.filter(pl.col("code").is_in(AMBIGUOUS))["row"]):
                    evidence.ambiguous.append(rows + first_row)
        first_row += chunk.cells.height
    return evidence
