"""A batch's status and report, which outlive the rollback of its data."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import recorded_changes
from hub.batches.previews import created_documents, pages_of_creates
from hub.db.statements import commas, execute
from hub.engine.effects import Counts, Effects
from hub.engine.erased_rows import WAITING_BATCHES
from hub.engine.holds import hold_for_approval
from hub.engine.input_table import PART_SHIFT, InputTable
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


@dataclass(frozen=True)
class Outcome:
    status: str
    effects: Effects
    digest: str = ""
    """A hash of the batch's changes. An approval applies only if it has the same hash as its preview."""
    needs_steward: bool = False


def _into(table: str, columns: str) -> Composable:
    return SQL("{} ({})").format(Identifier(table), commas(map(Identifier, columns.split())))


def count_rejected(run: Run, tables: Mapping[str, InputTable]) -> Effects:
    if not any(table.has_errors for table in tables.values()):
        return Effects()
    return sum((Effects.counted(entity, rejected=count) for entity, count in run.sql("count_rejected")), Effects())


def failed(effects: Effects, were_compared: bool = False) -> Outcome:
    """The outcome of a batch that is rolled back. A row counts as unchanged only if all rows `were_compared`."""
    left = Effects(extras={name: extra for name, extra in effects.extras.items() if name != "requests"})
    for name, counts in effects.counts.items():
        sound = counts.rows - counts.rejected - counts.repeats
        not_applied = sound - counts.unchanged if were_compared else sound
        left.counts[name] = Counts(
            counts.rows, rejected=counts.rejected, repeats=counts.repeats, not_applied=not_applied
        )
    return Outcome(Status.FAILED, left)


def decide(run: Run, effects: Effects, kept: Kept) -> Outcome:
    """What becomes of a batch whose steps have all run. The changes of one that is not applied go into `kept`."""
    if _is_refused_as_strict(run, effects):
        return failed(effects, were_compared=True)
    _note_cleared(run, effects)
    hold_for_approval(run, effects)
    approved, holds = run.batch.approves, run.journal.holds
    digest = _digest(run, effects) if run.preview or holds or approved else ""
    if approved and approved.digest != digest:
        status = Status.PREVIEWED
        message = f"The data has changed since batch {approved.pk}, so nothing was applied. This is the fresh preview."
        run.note("error", "stale_preview", f"{message} Approve it if it is what you want.")
    elif run.preview:
        status = Status.PREVIEWED
    elif holds and not (approved and _settles(approved, holds)):
        status = Status.HELD
    else:
        return Outcome(Status.DONE, effects, digest)
    for code, message in holds:
        run.note("warning", code, message)
    _keep_changes(run, effects, kept)
    return Outcome(status, effects, digest, needs_steward=bool(holds))


def _settles(approved: Batch, holds: list[tuple[str, str]]) -> bool:
    """Its submitter may have approved it before a job began to ask for a second person."""
    needs_four_eyes = any(code == Batch.APPROVAL_REQUIRED for code, _ in holds)
    return approved.needs_four_eyes if needs_four_eyes else approved.needs_steward


def _ids(run: Run) -> dict[str, Composable]:
    return {"location": Literal(run.location.pk), "batch": Literal(run.batch.pk)}


def _is_refused_as_strict(run: Run, effects: Effects) -> bool:
    if not (run.batch.strict or run.job.strict):
        return False
    faulty = sum(counts.rejected + counts.quarantined for counts in effects.counts.values())
    faulty += sum(effects.extras.get("dropped", {}).values())
    query = SQL("SELECT count(*) FROM {} WHERE code = {}").format(FAULTS, Literal(CONFLICT))
    if not (faulty or execute(query).fetchone()[0]):
        return False
    cause = "some rows have faults" if faulty else "later work is in the way"
    run.note("info", "strict", f"Nothing was applied, because the batch is strict and {cause}.")
    return True


def _note_cleared(run: Run, effects: Effects) -> None:
    for name, fields in effects.field_changes.items():
        entity = run.configuration.all_entities[name]
        for field, change in fields.items():
            if change.cleared:
                shown = shown_name(field, entity.field)
                records = f"{change.cleared:,} {entity.name if change.cleared == 1 else entity.plural}"
                run.note(
                    "info", "values_cleared", f"The stored {shown} of {records} is cleared.", entity=name, column=shown
                )


def _recorded(run: Run, effects: Effects) -> list[Composable]:
    """SELECTs of its changes other than creates."""
    return [
        recorded_changes(run.batch, entity)
        for name, entity in run.configuration.all_entities.items()
        if name in effects.written
    ]


def _created(run: Run, effects: Effects) -> list[tuple[Entity, tuple[int, int]]]:
    entities = run.configuration.all_entities
    return [(entity, effects.created_ids[name]) for name, entity in entities.items() if name in effects.created_ids]


def _as_listed(queries: list[Composable]) -> Composable:
    return SQL(" UNION ALL ").join(SQL("SELECT {} FROM ({}) AS listed").format(LISTED, query) for query in queries)


def _digest(run: Run, effects: Effects) -> str:
    """A hash of the changes as users see them. It leaves out their order and any generated id."""
    run.progress("listing changes")
    queries = [created_documents(run.batch, entity, *map(Literal, ids)) for entity, ids in _created(run, effects)]
    queries += [_as_listed([query]) for query in _recorded(run, effects)]
    return " ".join([*effects.also_shown, *(run.sql("digest", rows=query).fetchone()[0] for query in queries)])


def _keep_changes(run: Run, effects: Effects, kept: Kept) -> None:
    def numbered(rows: Composable) -> Composable:
        return statements.compose("previewed_changes", rows=rows, **_ids(run))

    if pages := [pages_of_creates(run.batch, entity, ids) for entity, ids in _created(run, effects)]:
        kept.keep(_into("hub_previewedcreates", PAGE_COLUMNS), numbered(SQL(" UNION ALL ").join(pages)))
    if others := [*_recorded(run, effects), *effects.also_listed]:
        kept.keep(_into("hub_previewedchange", PREVIEW_COLUMNS), numbered(_as_listed(others)))


def write_report(run: Run, outcome: Outcome, parts: list[dict[str, Any]], kept: Kept) -> dict[str, Any]:
    """Store the messages, and give the values of the batch's row. `parts` describes the tables of the input."""
    if notes := run.journal.notes:
        run.sql("add_notes", {"notes": json.dumps(notes, default=str).replace("\\u0000", "")})
    found = run.sql("causes", {}, True)
    causes = [dict(zip((column.name for column in found.description), cause, strict=True)) for cause in found]
    status, effects = outcome.status, outcome.effects
    if status == Status.DONE and any(cause["level"] != "info" for cause in causes):
        status = Status.WARNING
    if causes:
        _write_messages(run, parts, None if status in Batch.APPLIED else kept)
    entities = run.configuration.all_entities
    if status not in Batch.APPLIED:
        effects.extras.pop(WAITING_BATCHES, None)  # They are rolled back with it.
    return {
        "status": status,
        "configuration_version": run.configuration.version,
        "counts": {name: counts.as_json() for name, counts in effects.counts.items()},
        "field_changes": {
            name: {shown_name(field, entities[name].field): vars(change) for field, change in fields.items()}
            for name, fields in effects.field_changes.items()
        },
        "causes": causes,
        "messages_total": sum(cause["count"] for cause in causes),
        "extras": effects.extras,
        "parts": parts,
        "created_ids": effects.created_ids if status in Batch.APPLIED else {},
        "digest": outcome.digest,
        "needs_steward": outcome.needs_steward,
    }


@hashed_joins()
def _write_messages(run: Run, parts: list[dict[str, Any]], kept: Kept | None) -> None:
    headers = json.dumps([{"sheet": part["sheet"], "columns": part["columns"]} for part in parts])
    messages = statements.compose(
        "messages", faults=FAULTS, parts=Literal(headers), shift=Literal(PART_SHIFT), **_ids(run)
    )
    table = _into("hub_message", MESSAGE_COLUMNS)
    if kept is None:
        execute(SQL("INSERT INTO {} {}").format(table, messages))
    else:
        kept.keep(table, messages)
