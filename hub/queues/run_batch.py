"""Runs one batch inside its turn's transaction, and decides what becomes of it.

Data flows one way. The input module of the load's kind stages rows into input tables, the upsert writes those to the
records, and certification follows. Each step returns its `Effects`, and their sum decides the outcome.

An input module has `stage(run, staging)`, which may return effects of its own. It may also have
`staged(run, staging)`, called once the input tables are complete; `writers(run)`, for changes that come from no input
table; `applied(run)`, a last step that may return effects too; and `ended(run, outcome)`, called whatever the outcome.
"""

import json
import logging
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from types import ModuleType
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from psycopg.pq import TransactionStatus

from hub.config.document import get_configuration
from hub.db.prepared import PreparedQuery
from hub.db.statements import Statements, database
from hub.engine import erased_rows
from hub.engine.effects import Effects
from hub.engine.failures import is_transient
from hub.engine.input_table import InputTable
from hub.engine.moves import take_moved_off_lists
from hub.engine.objections import Objected
from hub.engine.outcome import Outcome, count_rejected, decide, failed, write_report
from hub.engine.rollback_spool import Kept
from hub.engine.staging import Staging
from hub.engine.state import Journal, Objection, Run
from hub.engine.twins import note_twins
from hub.errors import Refused
from hub.models import Batch
from hub.queues.write_order import write_in_order

logger = logging.getLogger(__name__)
statements = Statements(__file__)


def run_batch(batch: Batch, progress: Callable[[dict[str, Any]], None]) -> None:
    """Write the batch's data and result. If this raises, the turn is rolled back and the batch has not ended."""
    input_module = import_module(settings.ASSAY_INPUTS[batch.load.kind])
    configuration = get_configuration(batch.location)
    result, objections = None, tuple[Objection, ...]()
    while result is None:
        run = Run(batch, configuration, Journal(progress), objections=objections)
        try:
            result = _work(run, input_module)
        except Objected as objected:
            objections += tuple(objected.objections)
    # This comes last, because locking the batch's row blocks the connection that reports progress.
    # It checks the flag, since a cancel that came between two statements has interrupted nothing.
    if not statements.run_prepared("end_batch", {"batch": batch.pk, "result": json.dumps(result)}).rowcount:
        raise Refused("cancelled", f"Batch {batch.pk} was cancelled.")
    batch.status = result["status"]


def _work(run: Run, input_module: ModuleType) -> dict[str, Any]:
    """Gives the values of the batch's row."""
    staging = Staging(run)
    with closing(staging), closing(run.copier), Kept() as kept:
        with transaction.atomic():
            run.sql("begin")
            outcome = _run_steps(run, input_module, staging, kept)
            report = write_report(run, outcome, [part.as_json() for part in staging.parts], kept)
            transaction.set_rollback(outcome.status not in Batch.APPLIED)
        kept.write_back()
    if hasattr(input_module, "ended"):
        input_module.ended(run, outcome)
    run.journal.stop_clock()
    timings = [{"phase": phase, "seconds": round(seconds, 3)} for phase, seconds in run.journal.timings.items()]
    return report | {"timings": timings, "finished_at": timezone.now().isoformat()}


def _run_steps(run: Run, input_module: ModuleType, staging: Staging, kept: Kept) -> Outcome:
    # Reading and writing each have a savepoint, so that a database error while writing keeps the faults of reading.
    staged = _attempt(run, lambda: _stage(run, input_module, staging))
    applied = staged and _attempt(run, lambda: _apply(run, input_module, staging.tables, staged))
    run.progress("reporting")
    if applied:
        return decide(run, applied, kept)
    return failed((staged or staging.counted()) + count_rejected(run, staging.tables))


def _attempt(run: Run, step: Callable[[], Effects]) -> Effects | None:
    """None if the step failed. Its savepoint is released with the batch's own, which saves a round trip."""
    savepoint = transaction.savepoint()
    try:
        try:
            return step()
        finally:
            run.flush()
    except Exception as error:
        if is_transient(error) or isinstance(error, Objected):
            raise
        if transaction.get_rollback() or database().info.transaction_status == TransactionStatus.INERROR:
            transaction.set_rollback(False)
            transaction.savepoint_rollback(savepoint)
        _note_failure(run, error)
    return None


@PreparedQuery
def _applied_batch(load: int) -> QuerySet[Batch]:
    return Batch.unscoped.filter(load=load, status__in=Batch.APPLIED)


def _stage(run: Run, input_module: ModuleType, staging: Staging) -> Effects:
    run.job  # noqa: B018 - refuses a job that has left the configuration
    if applied := _applied_batch.first(load=run.load.pk):
        raise Refused("already_applied", f"Batch {applied.pk} has already applied this load.")
    run.progress("reading")
    of_input: Effects = input_module.stage(run, staging) or Effects()
    effects = of_input + staging.finish() + staging.counted()
    if hasattr(input_module, "staged"):
        input_module.staged(run, staging)
    return effects


def _apply(run: Run, input_module: ModuleType, tables: dict[str, InputTable], effects: Effects) -> Effects:
    erased = erased_rows.set_aside(run, tables)
    writers = input_module.writers(run) if hasattr(input_module, "writers") else []
    effects = write_in_order(run, tables, writers, effects) + count_rejected(run, tables)
    effects += take_moved_off_lists(run, effects)
    for table in tables.values():
        note_twins(run, table, effects)
        if table.created:
            from hub.engine.fast_path.lines import place_warnings  # With Polars, which a plain undo does without.

            place_warnings(run, table.entity, table.created)
    if hasattr(input_module, "applied"):
        effects += input_module.applied(run) or Effects()
    return effects + erased_rows.submit_apart(run, erased)


def _note_failure(run: Run, error: Exception) -> None:
    if not isinstance(error, Refused):
        logger.error("The batch failed", exc_info=error)
        run.note("error", "internal_error", "Assay met a fault of its own and applied nothing. See the log.")
        return
    if error.code == "hook_failed":
        logger.error("A hook failed", exc_info=error.__cause__)
    run.note("error", error.code, error.message)
