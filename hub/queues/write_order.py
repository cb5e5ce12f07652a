"""The order in which a batch writes: each entity after those that it refers to, then the deletes the other way round.

A domain is certified in its place in that order, so what comes later can refer to its golden records. A mastered
entity is a domain whose golden records are then written to the entity's own table.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hub.config.mastered import may_wait
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.engine.upsert import Upsert, Writer
from hub.golden.tasks import bears_on_domains
from hub.mastering.following import follow
from hub.mastering.own_keys import delete_adopted_copies, prepare_own_rows, warn_of_own_rows
from hub.mastering.projection import Projection
from hub.mastering.referring_rows import ReferringRows
from hub.schema.entities import Entity

if TYPE_CHECKING:
    from hub.golden.certification.run import Certifier


def write_in_order(run: Run, tables: dict[str, InputTable], others: Sequence[Writer], effects: Effects) -> Effects:
    """Write the input tables, and run the other writers. Adds to `effects`, which is what the batch has done so far."""
    certifier = None
    if bears_on_domains(run, tables):
        from hub.mastering.certification import MasteringCertifier  # With Polars, which a plain undo does without.

        certifier = MasteringCertifier(run, tables)
    deleting: list[Writer] = []
    for entity in run.queue_entities:
        if certifier:
            certifier.prepare(entity.name)
        writers = [*(writer for writer in others if writer.entity.name == entity.name), *_upserts(run, entity, tables)]
        written = sum((writer.write() for writer in writers), Effects())
        if not entity.input.is_certified:
            effects += written
            deleting += writers
        elif certifier:
            # Nothing refers to a contribution, so its delete need not wait.
            written = sum((writer.delete() for writer in writers), written)
            if entity.is_mastered:
                written.field_changes.pop(entity.name, None)  # The report has those of the records.
                if entity.name in tables and "operation" in tables[entity.name].sent:
                    delete_adopted_copies(run, entity)
            effects += written
            certifier.certify(entity.name, effects)
            if entity.is_mastered:
                deleting.append(projection := Projection(run, entity))
                effects += projection.write()
                warn_of_own_rows(run, tables.get(entity.name))
        if certifier:
            effects += follow(run, entity)
    if certifier:
        effects = _close_circles(run, certifier, effects)
    for writer in reversed(deleting):
        effects += writer.delete()
    return effects + certifier.finish() if certifier else effects


def _close_circles(run: Run, certifier: "Certifier", effects: Effects) -> Effects:
    """A domain that refers to an entity later in the order is certified again, until nothing more changes."""
    domains = [entity for entity in run.queue_entities if entity.input.is_certified]
    is_due = any(field.is_ahead and field.target != entity.name for entity in domains for field in entity.fields)
    turn = 0
    while is_due:
        is_due, turn = False, turn + 1
        for entity in domains:
            if certifier.resume(entity.name, effects):
                is_due = True
                if entity.is_mastered:
                    effects += Projection(run, entity, turn).write()
    return effects


def _upserts(run: Run, entity: Entity, tables: dict[str, InputTable]) -> list[Writer]:
    if may_wait(entity, run.configuration.all_entities):
        return [ReferringRows(run, entity, tables)]
    table = tables.get(entity.name)
    if not (table and table.copied):
        return []
    if entity.is_mastered:
        prepare_own_rows(run, table)
    return [Upsert(run, table, tables)]
