"""Puts rows into the landing tables, counts them and erases them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from psycopg.sql import SQL, Identifier

from hub.db.refusals import refusing
from hub.db.statements import Statements, execute
from hub.engine.copier import copy_all
from hub.landing.provision import provide
from hub.landing.tables import landed_entities, landing_columns, landing_table
from hub.models import Load
from hub.records.erasure import Erasure
from hub.schema.entities import Entity
from hub.schema.values.lists import SPACES

if TYPE_CHECKING:
    import polars as pl

statements = Statements(__file__)


class Landed(NamedTuple):
    entity: str
    publisher: str | None
    rows: int


def land(load: Load, frames: Iterable[tuple[Entity, pl.DataFrame]]) -> int:
    """Add rows to an open load, all or none. Each frame's columns are those of its entity's landing table."""
    import polars as pl

    load_id = pl.Series("load_id", [load.pk])
    with refusing():
        provide(load.location)
        rows = copy_all(
            (landing_table(load.location_id, entity.name), frame.hstack([load_id.new_from_index(0, frame.height)]))
            for entity, frame in frames
        )
        if not rows:  # Otherwise the tables' trigger has refused a closed load.
            execute(
                "SELECT assay_refuse_closed(load) FROM hub_load AS load WHERE id = %(load)s AND status <> 'open'",
                {"load": load.pk},
            )
    return rows


def landed(load: Load) -> list[Landed]:
    """The rows of a load that wait to be applied."""
    count = SQL("SELECT publisher, count(*) FROM {} WHERE load_id = %(load)s GROUP BY publisher ORDER BY publisher")
    return [
        Landed(entity, *row)
        for entity in landed_entities(load)
        for row in execute(count.format(landing_table(load.location_id, entity)), {"load": load.pk})
    ]


def erase(erasure: Erasure) -> set[int]:
    """Remove the rows of an erased record from every load that still has some, and give those loads."""
    location, entity = erasure.location, erasure.entity
    if entity.name not in landing_columns(location.pk):
        return set()
    computed = entity.field["key"].computed_from
    loads: set[int] = set()
    for keys, until in [(erasure.keys, None), *(([key], last) for key, last in erasure.passed_on.items())]:
        removed = statements.run(
            "erase",
            {"keys": keys, "until": until, "publisher": erasure.publisher, "spaces": SPACES},
            table=landing_table(location.pk, entity.name),
            computed=SQL("lower(landed.{})").format(Identifier(computed)) if computed else SQL("NULL"),
        )
        loads.update(load for (load,) in removed)
    return loads
