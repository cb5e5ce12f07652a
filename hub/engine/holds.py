"""The reasons for which the engine makes a batch wait for a steward."""

from psycopg.sql import SQL, Identifier

from hub.batches.details import Details, LandedRows
from hub.db.statements import execute
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.models import Batch
from hub.records.read import owned
from hub.schema.fields import shown_name

FEW = 10
"""Clearing a field in this many records, or deleting this many, never holds a batch."""


def hold_for_approval(run: Run, effects: Effects) -> None:
    """A job that asks for approval gets it for its own batches, and for any other that changes one of its entities."""
    if Details.of(run.load).is_upkeep:
        return
    if run.job.approval:
        run.hold(Batch.APPROVAL_REQUIRED, f"The job '{run.batch.job}' needs a steward's approval for every batch.")
        return
    for name, job in run.approving_jobs.items():
        entity = run.configuration.all_entities[name]
        # A steward's decision changes golden records without writing a contribution.
        if name in effects.written or (name in run.configuration.domains and name in effects.counts):
            message = f"The job '{job}' needs a steward's approval for every change to {entity.plural}."
            run.hold(Batch.APPROVAL_REQUIRED, message)


def hold_if_wiped(run: Run, table: InputTable, upserted: Effects) -> None:
    """Hold a batch that clears a field in too many records. New rows do not count, as they would dilute the share."""
    entity, counts = table.entity, upserted.counts[table.entity.name]
    changes = {
        name: change
        for name, change in upserted.field_changes.get(entity.name, {}).items()
        if name not in table.free_to_clear
    }
    cleared = {name: change.cleared for name, change in changes.items() if change.cleared > FEW}
    if not cleared or LandedRows.of(run.load).continuous:
        return
    (others,) = run.sql("count_not_upserted", {"entity": entity.name}, input=table.name).fetchone()
    rows = (table.whole_rows or table.rows - counts.repeats) - counts.created - table.created_or_dropped - others
    for name, count in cleared.items():
        if count > run.job.max_cleared * max(rows, count):
            run.hold(
                "too_many_cleared",
                f"This would clear the stored {shown_name(name, entity.field)} of {count:,} of {max(rows, count):,} "
                f"{entity.plural}. If that is meant, approve it; if not, fill that column or leave it out.",
            )


def hold_if_emptied(run: Run, table: InputTable, deleted: int) -> None:
    """Hold a batch that deletes too large a share of the stored records.

    In a domain, only the deleting publishers' records count. A feed has a limit of its own.
    """
    if deleted <= FEW or table.whole_rows is not None or LandedRows.of(run.load).continuous:
        return
    entity = table.entity
    among = owned(run.location, entity, "stored")
    if entity.keyed_by_publisher:
        deleting = SQL("SELECT DISTINCT publisher FROM {} WHERE operation = 'delete'").format(table.name)
        among += SQL(" AND stored.publisher IN ({})").format(deleting)
    query = SQL("SELECT count(*) FROM {} AS stored WHERE {} AND created_batch_id <> %(batch)s")
    stored = deleted + execute(query.format(Identifier(entity.table), among), run.values).fetchone()[0]
    if deleted > run.job.max_cleared * stored:
        run.hold(
            "too_many_removed",
            f"This would delete {deleted:,} of {stored:,} {entity.plural}. If that is meant, approve it; "
            "if not, correct the column operation.",
        )
