"""A batch's status and report, which outlive the rollback of its data."""

import json
from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import recorded_changes
from hub.batches.previews import created_documents, pages_of_creates
from hub.db.statements import commas, execute
from hub.engine.input_table import PART_SHIFT
from hub.engine.rollback_spool import Kept
from hub.engine.state import FAULTS, Run, hashed_joins, statements
from hub.models import Batch
from hub.schema.entities import Entity
from hub.schema.fields import shown_name

Status = Batch.Status
CONFLICT = "undo_conflict"
LISTED = SQL(
    'entity::text, key::text COLLATE "C", operation::text, publisher::text COLLATE "C", before::text, after::text'
)
MESSAGE_COLUMNS = "location_id batch_id position level entity key sheet line column value code message"
PAGE_COLUMNS = "location_id batch_id position entity columns"
PREVIEW_COLUMNS = "location_id batch_id position entity key operation publisher before after"


def _into(table: str, columns: str) -> Composable:
    return SQL("{} ({})").format(Identifier(table), commas(map(Identifier, columns.split())))


def count_rejected(run: Run) -> None:
    if any(table.has_errors for table in run.inputs.values()):
        for entity, rejected in run.sql("count_rejected"):
            run.counts[entity].rejected = rejected


def decide(run: Run, kept: Kept) -> None:
    if run.status != Status.FAILED:
        _refuse_if_strict(run)
    if run.status == Status.FAILED:
        count_rejected(run)
        for name, counts in run.counts.items():
            run.counts[name] = replace(counts, created=0, updated=0, deleted=0, quarantined=0, moved=0)
        run.field_changes.clear()
        return
    _note_cleared(run)
    if run.job.approval and not (run.load.details.get("final") or run.load.details.get("upkeep")):
        run.hold("approval_required", f"The job '{run.batch.job}' needs a steward's approval for every batch.")
    approved = run.batch.approves
    if run.preview or run.holds or approved:
        run.batch.digest = _digest(run)
    if approved and approved.digest != run.batch.digest:
        run.status = Status.PREVIEWED
        message = f"The data has changed since batch {approved.pk}, so nothing was applied. This is the fresh preview."
        run.note("error", "stale_preview", f"{message} Approve it if it is what you want.")
    elif run.preview:
        run.status = Status.PREVIEWED
    elif run.holds and not (approved and approved.needs_steward):
        run.status = Status.HELD
    else:
        run.status = Status.DONE
        return
    run.batch.needs_steward = bool(run.holds)
    for code, messages in run.holds.items():
        for message in messages:
            run.note("warning", code, message)
    _keep_changes(run, kept)


def _ids(run: Run) -> dict[str, Composable]:
    return {"location": Literal(run.location.pk), "batch": Literal(run.batch.pk)}


def _refuse_if_strict(run: Run) -> None:
    if not (run.batch.strict or run.job.strict):
        return
    faulty = sum(counts.rejected + counts.quarantined for counts in run.counts.values())
    query = SQL("SELECT count(*) FROM {} WHERE code = {}").format(FAULTS, Literal(CONFLICT))
    if faulty or execute(query).fetchone()[0]:
        run.status = Status.FAILED
        cause = "some rows have faults" if faulty else "later work is in the way"
        run.note("info", "strict", f"Nothing was applied, because the batch is strict and {cause}.")


def _note_cleared(run: Run) -> None:
    for name, fields in run.field_changes.items():
        entity = run.configuration.all_entities[name]
        for field, change in fields.items():
            if change.cleared:
                shown = shown_name(field, entity.field)
                records = f"{change.cleared:,} {entity.name if change.cleared == 1 else entity.plural}"
                run.note(
                    "info", "values_cleared", f"The stored {shown} of {records} is cleared.", entity=name, column=shown
                )


def _recorded(run: Run) -> list[Composable]:
    """SELECTs of its changes other than creates."""
    return [
        recorded_changes(run.batch, entity)
        for name, entity in run.configuration.all_entities.items()
        if name in run.written
    ]


def _created(run: Run) -> list[tuple[Entity, tuple[int, int]]]:
    entities = run.configuration.all_entities
    return [(entity, run.created_ids[name]) for name, entity in entities.items() if name in run.created_ids]


def _as_listed(queries: list[Composable]) -> Composable:
    return SQL(" UNION ALL ").join(SQL("SELECT {} FROM ({}) AS listed").format(LISTED, query) for query in queries)


def _digest(run: Run) -> str:
    """Of the changes as users see them, without their order or any generated id."""
    run.progress("listing changes")
    queries = [created_documents(run.batch, entity, *map(Literal, ids)) for entity, ids in _created(run)]
    queries += [_as_listed([query]) for query in _recorded(run)]
    return " ".join([*run.also_shown, *(run.sql("digest", rows=query).fetchone()[0] for query in queries)])


def _keep_changes(run: Run, kept: Kept) -> None:
    def numbered(rows: Composable) -> Composable:
        return statements.compose("previewed_changes", rows=rows, **_ids(run))

    if pages := [pages_of_creates(run.batch, entity, ids) for entity, ids in _created(run)]:
        kept.keep(_into("hub_previewedcreates", PAGE_COLUMNS), numbered(SQL(" UNION ALL ").join(pages)))
    if others := [*_recorded(run), *run.also_listed]:
        kept.keep(_into("hub_previewedchange", PREVIEW_COLUMNS), numbered(_as_listed(others)))


@hashed_joins()
def write_messages(run: Run, kept: Kept) -> None:
    if run.notes:
        run.sql("add_notes", {"notes": json.dumps(run.notes, default=str).replace("\\u0000", "")})
    causes = run.sql("causes")
    names = [column.name for column in causes.description]
    run.batch.causes = [dict(zip(names, cause, strict=True)) for cause in causes]
    if run.status == Status.DONE and any(cause["level"] != "info" for cause in run.batch.causes):
        run.status = Status.WARNING
    if run.batch.causes:
        parts = json.dumps([{"sheet": part.sheet, "columns": part.columns} for part in run.parts])
        messages = statements.compose(
            "messages", faults=FAULTS, parts=Literal(parts), shift=Literal(PART_SHIFT), **_ids(run)
        )
        table = _into("hub_message", MESSAGE_COLUMNS)
        if run.status in Batch.APPLIED:
            execute(SQL("INSERT INTO {} {}").format(table, messages))
        else:
            kept.keep(table, messages)


def result(run: Run) -> dict[str, Any]:
    """The values of the batch's row."""
    run.stop_clock()
    entities = run.configuration.all_entities
    return {
        "status": run.status,
        "finished_at": timezone.now(),
        "configuration_version": run.configuration.version,
        "progress": {},
        "counts": {name: counts.as_json() for name, counts in run.counts.items()},
        "field_changes": {
            name: {shown_name(field, entities[name].field): asdict(change) for field, change in fields.items()}
            for name, fields in run.field_changes.items()
        },
        "causes": run.batch.causes,
        "messages_total": sum(cause["count"] for cause in run.batch.causes),
        "timings": [{"phase": phase, "seconds": round(seconds, 3)} for phase, seconds in run.timings.items()],
        "extras": run.extras,
        "parts": [part.as_json() for part in run.parts],
        "created_ids": run.created_ids if run.status in Batch.APPLIED else {},
        "digest": run.batch.digest,
        "needs_steward": run.batch.needs_steward,
    }
