"""Rows that would bring an erased record back wait for a steward. In a domain they go to quarantine instead.

A batch with nothing but such rows is held. From any other they move into a load of their own, so that one erased
person does not hold up a whole file. This module is also the input of that load.
"""

import json
from collections.abc import Mapping

from psycopg.sql import SQL

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.engine.check import find_stored
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable, Repeats
from hub.engine.staging import Staging
from hub.engine.state import Run, hashed_joins
from hub.records.erased_keys import ERASED_KEY, was_erased

WAITING_BATCHES = "waiting_batches"
"""The part of a report that lists the batches to which such rows were moved."""


class ErasedRows(Details):
    kind = "erased_rows"

    entity: str
    rows: list[dict[str, str]]
    """By the columns of the input table."""
    repeats: Repeats


def set_aside(run: Run, tables: Mapping[str, InputTable]) -> list[ErasedRows]:
    """Take such rows out of the input, or hold the batch if there are no others."""
    found = [(table, rows) for table in tables.values() if table.has_erased_keys and (rows := _find(run, table))]
    if not found:
        return []
    if sum(len(rows) for _, rows in found) == sum(table.rows for table in tables.values()):
        run.hold(ERASED_KEY, "This would bring back a record that was erased. Approve it only if that is allowed.")
        return []
    taken = []
    for table, rows in found:
        with hashed_joins():
            cells = run.sql("take_erased_rows", {"entity": table.entity.name, "rows": rows}, input=table.name)
        taken.append(
            ErasedRows(entity=table.entity.name, rows=[json.loads(row) for (row,) in cells], repeats=table.repeats)
        )
        table.copied -= len(rows)
    return taken


@hashed_joins()
def _find(run: Run, table: InputTable) -> list[int]:
    key = SQL("coalesce(incoming.new_key, incoming.key)")
    found = run.sql(
        "find_erased_rows",
        {"entity": table.entity.name},
        input=table.name,
        was_erased=was_erased(run.location, table.entity.name, key),
        stored=find_stored(run, table, table.entity, "stored", key),
    )
    return [row for (row,) in found]


def submit_apart(run: Run, taken: list[ErasedRows]) -> Effects:
    """Call this last: until the batch ends, nobody else can submit to its queue."""
    effects, actor = Effects(), run.load.actor
    for rows in taken:
        description = f"Rows of batch {run.batch.pk} under erased keys"
        details = rows.model_copy(update={"taken_from": run.load.pk})
        load = open_load(
            run.location, details, actor=actor, description=description, publisher=run.load.publisher, repair=True
        )
        effects += Effects.counted(rows.entity, quarantined=len(rows.rows))
        batch = submit_load(load, run.batch.job, actor=actor)
        effects.extras.setdefault(WAITING_BATCHES, []).append(batch.pk)
    return effects


def stage(run: Run, staging: Staging) -> None:
    waiting = ErasedRows.of(run.load)
    table = staging.table_of(waiting.entity)
    (sent,) = run.sql("restage_erased_rows", {"rows": json.dumps(waiting.rows)}, input=table.name).fetchone()
    table.rows = table.copied = len(waiting.rows)
    table.repeats, table.key_hashes = waiting.repeats, None
    table.note_sent(sent)


def applied(run: Run) -> None:
    ErasedRows.change(run.load, rows=[])
