"""Runs one batch inside its turn's transaction, and decides what becomes of it."""

import logging
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from types import ModuleType
from typing import Any

from django.conf import settings
from django.db import transaction
from psycopg.errors import UniqueViolation
from psycopg.pq import TransactionStatus

from hub.config.document import get_configuration
from hub.db.statements import database
from hub.engine import outcome
from hub.engine.failures import is_transient
from hub.engine.rollback_spool import Kept
from hub.engine.state import Run, StartOver
from hub.engine.upsert import upsert_inputs
from hub.errors import Refused
from hub.models import Batch

logger = logging.getLogger(__name__)
Status = Batch.Status


def run_batch(batch: Batch, progress: Callable[[dict[str, Any]], None]) -> None:
    """Write the batch's data and result. If this raises, the turn is rolled back and the batch has not ended."""
    source = import_module(settings.ASSAY_INPUTS[batch.load.kind])
    configuration = get_configuration(batch.location)
    try:
        run = _work(Run(batch, configuration, progress, takes_shortcuts=True), source)
    except StartOver:
        run = _work(Run(batch, configuration, progress, takes_shortcuts=False), source)
    if hasattr(source, "ended"):
        source.ended(run)
    # Last, because the lock on this row stalls the connection that reports progress. A cancel that
    # arrived between two statements has set only the flag.
    if not Batch.unscoped.filter(pk=batch.pk, cancel_requested=False).update(**outcome.result(run)):
        raise Refused("cancelled", f"Batch {batch.pk} was cancelled.")


def _work(run: Run, source: ModuleType) -> Run:
    with closing(run.copier), Kept() as kept:
        with transaction.atomic():
            run.sql("begin")
            # Two savepoints, so that an error of the database in the second keeps the faults of the first.
            _attempt(run, lambda: _stage(run, source))
            _attempt(run, lambda: _apply(run, source))
            run.progress("reporting")
            outcome.decide(run, kept)
            outcome.write_messages(run, kept)
            transaction.set_rollback(run.status not in Batch.APPLIED)
        kept.write_back()
    return run


def _attempt(run: Run, step: Callable[[], None]) -> None:
    if run.status == Status.FAILED:
        return
    with transaction.atomic():
        try:
            try:
                step()
            finally:
                run.flush()
        except Exception as error:
            if is_transient(error) or isinstance(error, StartOver):
                raise
            if run.takes_shortcuts and isinstance(error, UniqueViolation):
                raise StartOver from error
            if database().info.transaction_status == TransactionStatus.INERROR:
                transaction.set_rollback(True)
            _fail(run, error)


def _stage(run: Run, source: ModuleType) -> None:
    run.job  # noqa: B018 - refuses a job that has left the configuration
    if applied := run.load.batches.filter(status__in=Batch.APPLIED).first():
        raise Refused("already_applied", f"Batch {applied.pk} has already applied this load.")
    run.progress("reading")
    source.stage(run)
    for part in run.parts:
        part.finish()
    run.flush()
    for shortcuts in run.shortcuts.values():
        shortcuts.finish()


def _apply(run: Run, source: ModuleType) -> None:
    upsert_inputs(run)
    outcome.count_rejected(run)
    if any(entity.is_certified for entity in run.entities.values()):
        from hub.golden.certification.run import certify

        certify(run)
    if hasattr(source, "applied"):
        source.applied(run)


def _fail(run: Run, error: Exception) -> None:
    run.status = Status.FAILED
    if not isinstance(error, Refused):
        logger.error("The batch failed", exc_info=error)
        run.note("error", "internal_error", "Assay met a fault of its own and applied nothing. See the log.")
        return
    if error.code == "hook_failed":
        logger.error("A hook failed", exc_info=error.__cause__)
    run.note("error", error.code, error.message)
