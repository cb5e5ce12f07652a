"""Rows that turn out to be unacceptable only after they were written.

The record that a contribution leads to is known once it is certified. If the engine refuses that record, the batch
starts over, and rejects the row as it plans it.
"""

import json
from collections.abc import Iterable, Sequence

from psycopg.sql import Composable

from hub.engine.state import Objection, Run
from hub.errors import Refused
from hub.schema.entities import Entity


class Objected(Exception):
    def __init__(self, objections: Sequence[Objection]) -> None:
        self.objections = objections


def object_to(run: Run, objections: Sequence[Objection]) -> None:
    """Start the batch over, or fail it if rejecting rows has not helped, as when a steward's decision is the cause."""
    known = {objection.row for objection in run.objections}
    if new := [objection for objection in objections if objection.publisher and objection.row not in known]:
        raise Objected(new)
    if objections:
        raise Refused(objections[0].code, objections[0].message)


def reject_objected(run: Run, entity: Entity, plan: Composable, level: str) -> bool:
    """Add a fault for each planned row that an earlier attempt objected to, and say whether there was one."""
    if not (run.objections and entity.keyed_by_publisher):
        return False
    values = {"entity": entity.name, "level": level, "objections": as_json(run.objections, entity.name)}
    return bool(run.sql("reject_objected", values, plan=plan).rowcount)


def as_json(objections: Iterable[Objection], entity: str) -> str:
    return json.dumps([objection._asdict() for objection in objections if objection.entity == entity])
