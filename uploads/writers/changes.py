"""An export of only what has changed since a batch: the changed records, and a row for each that is gone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import commas
from hub.golden.reading.find import ended_since, find_golden
from hub.models import Location
from hub.records.changed_since import changed_since, require_not_expired
from hub.schema.entities import OPERATION, Entity
from uploads.writers.export_queries import Column, Records


@dataclass(frozen=True)
class Changes:
    ids: list[int]
    ended: list[str]
    """Keys, or for a domain golden ids."""


def changes_since(location: Location, entity: Entity, batch_id: int) -> Changes:
    require_not_expired(location, entity, batch_id)
    if entity.is_certified:
        living = find_golden(location, entity.name, changed_since=batch_id).values_list("pk", flat=True)
        return Changes(list(living), [str(each["golden_id"]) for each in ended_since(location, entity.name, batch_id)])
    found = changed_since(location, entity, batch_id, Q(), Q(), "", sys.maxsize)
    return Changes([id for _, id in found if id], [key for key, id in found if not id])


class WithEnded(Records):
    """Adds the column `operation` to an export, and after its records a row for each ended one."""

    def __init__(self, living: Records, ended: list[str]) -> None:
        self.living, self.entity = living, living.entity
        self.name = "golden_id" if self.entity.is_certified else "key"
        self.ended = SQL("unnest({}::text[]) AS ended (name)").format(Literal(ended))

    def columns(self) -> list[Column]:
        return [*self.living.columns(), Column(OPERATION.name, SQL("'upsert'::text"))]

    def table(self, columns: Sequence[Column]) -> Composable:
        cells = {self.name: SQL("name"), OPERATION.name: SQL("'delete'")}
        ended = commas(cells.get(column.header, SQL("NULL")) for column in columns)
        return SQL("({}) UNION ALL SELECT {} FROM {}").format(self.living.table(columns), ended, self.ended)

    def json_lines(self) -> Composable:
        line = SQL("SELECT name AS {}, 'delete' AS operation FROM {}").format(Identifier(self.name), self.ended)
        return SQL("({}) UNION ALL SELECT row_to_json(line) FROM ({}) AS line").format(self.living.json_lines(), line)
