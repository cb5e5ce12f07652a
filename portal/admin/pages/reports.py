"""The report of one batch: its progress, counts, changes, messages and files."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase

from hub.batches.loads import get_batch
from hub.batches.report import golden_counts, in_order
from hub.errors import NotFound
from hub.models import Batch, Message
from hub.queues.queue import live_workers
from hub.records.horizon import require_file_kept, require_kept
from hub.upkeep.record_history import OPERATIONS, batch_changes
from portal.admin.paging import PAGE_SIZE, Page, page_of, with_query
from portal.admin.site import Visit, page
from portal.admin.standing import standing_of
from portal.admin.wording import effect, golden_effect, totals
from portal.downloads import download_stored, download_written
from portal.models import Role
from uploads.models import StoredFile

FIRST_CHANGES = 8
EXAMPLES_AMONG = 2000
COUNTS = (
    "rows",
    "created",
    "updated",
    "moved",
    "deleted",
    "unchanged",
    "repeats",
    "not_applied",
    "quarantined",
    "rejected",
)
ALWAYS_COUNTED = ("rows", "created", "updated", "deleted", "rejected")
_OPERATION_COUNTED = {"created": "create", "updated": "update", "moved": "update", "deleted": "delete"}


@page("batches/<int:id>/", get=Role.VIEWER)
def batch(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    counts = [name for name in COUNTS if totals(batch)[name] or name in ALWAYS_COUNTED]
    return _render(
        visit,
        "summary",
        batch,
        changes=batch.keeps_changes and batch_changes(batch, limit=FIRST_CHANGES),
        counts=counts,
        counted={entity: [_count(visit, batch, entity, name) for name in counts] for entity in in_order(batch.counts)},
        causes=_causes(batch),
        golden=golden_counts(batch),
        requests=[
            (publisher, operation, count)
            for channels in batch.extras.get("requests", {}).values()
            for publisher, operations in channels.items()
            for operation, count in operations.items()
            if count
        ],
        field_changes=[
            (entity, *change) for entity, fields in batch.field_changes.items() for change in fields.items()
        ],
        seconds=sum(timing["seconds"] for timing in batch.timings),
    )


@page("batches/<int:id>/progress/", get=Role.VIEWER)
def batch_progress(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    if batch.status not in Batch.UNFINISHED:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return visit.fragment("batches/progress", batch=batch, **_waiting(batch))


@page("batches/<int:id>/changes/", get=Role.VIEWER)
def changes(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    asked = {name: visit.query(name) or None for name in ("after", "entity", "operation")}
    found = batch_changes(batch, limit=PAGE_SIZE, **asked)
    further = with_query(visit.request, after=found.next) if found.next else None
    listed = Page(found.results, further, nothing=not found.results and not asked["after"])
    operations = OPERATIONS if visit.configuration.domains else ("create", "update", "delete")
    return _render(visit, "changes", batch, page=listed, choices={"entity": batch.counts, "operation": operations})


@page("batches/<int:id>/messages/", get=Role.VIEWER)
def batch_messages(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    require_kept(batch, Batch.Part.MESSAGES)
    choices = {
        name: dict.fromkeys(cause[name] for cause in batch.causes if cause[name])
        for name in ("level", "entity", "code")
    }
    matching = Q(**{name: visit.query(name) for name in choices if visit.query(name)})
    if search := visit.query("q"):
        matching &= Q(message__icontains=search) | Q(key__icontains=search) | Q(column__icontains=search)
    listed = page_of(visit.request, Message.objects.of(visit.location).filter(batch=batch), "position", matching)
    return _render(visit, "messages", batch, page=listed, choices=choices)


@page("batches/<int:id>/changes.xlsx", get=Role.VIEWER)
def changes_workbook(visit: Visit, id: int) -> HttpResponseBase:
    from uploads.writers.workbooks import write_changes

    batch = get_batch(visit.location, id)
    return download_written(lambda out: write_changes(batch, out), f"batch-{id}-changes.xlsx")


@page("batches/<int:id>/errors.xlsx", get=Role.VIEWER)
def error_workbook(visit: Visit, id: int) -> HttpResponseBase:
    from uploads.writers.error_workbook import write_errors

    batch = get_batch(visit.location, id)
    visit.rights.require_file_of(batch)
    return download_written(lambda out: write_errors(batch, out), f"batch-{id}-errors.xlsx")


@page("batches/<int:id>/file", get=Role.VIEWER)
def original_file(visit: Visit, id: int) -> HttpResponseBase:
    batch = get_batch(visit.location, id)
    visit.rights.require_file_of(batch)
    require_file_kept(batch)
    stored = StoredFile.kept_for(batch.load_id)
    if stored is None:
        raise NotFound("no_file", f"Batch {id} came with no file, or its file has been deleted.")
    return download_stored(stored.content.open("rb"), stored.name)


def _count(visit: Visit, batch: Batch, entity: str, name: str) -> tuple[int, str | None]:
    """A count, and the page of its rows. Rows that changed nothing leave no trace, so they have none."""
    link = None
    if operation := _OPERATION_COUNTED.get(name):
        link = visit.url("changes", batch.pk, entity=entity, operation=operation)
    elif name == "rejected":
        link = visit.url("batch_messages", batch.pk, entity=entity, level="error")
    elif name == "quarantined":
        link = visit.url("batch_messages", batch.pk, entity=entity, level="warning")
    return batch.counts[entity].get(name, 0), link


def _causes(batch: Batch) -> list[tuple[dict[str, Any], Message | None]]:
    """Each cause, with its first message if that is among the first of its level."""
    windows, start = Q(position=0), 0
    for level in Message.Level.values:
        windows |= Q(position__range=(start + 1, start + EXAMPLES_AMONG))
        start += sum(cause["count"] for cause in batch.causes if cause["level"] == level)
    firsts = (
        batch.messages.filter(windows)
        .order_by("level", "entity", "code", "position")
        .distinct("level", "entity", "code")
    )
    examples = {(first.level, first.entity, first.code): first for first in firsts}
    return [(cause, examples.get((cause["level"], cause["entity"], cause["code"]))) for cause in batch.causes]


def _reasons(batch: Batch) -> list[str]:
    """Why it failed, is held or has become a fresh preview: its messages that are about no single row."""
    if batch.status not in (*Batch.APPROVABLE, Batch.Status.FAILED):
        return []
    general = [first for _, first in _causes(batch) if first and first.key is None]
    if batch.status == Batch.Status.FAILED:
        return [first.message for first in general if first.level == "error" or first.code == "strict"][:3]
    levels = ("error", "warning") if batch.needs_steward else ("error",)
    return [first.message for first in general if first.level in levels and first.line is None][:3]


def _waiting(batch: Batch) -> dict[str, Any]:
    if batch.status != Batch.Status.QUEUED:
        return {}
    ahead = batch.queue.batches.filter(status__in=Batch.UNFINISHED, pk__lt=batch.pk).count()
    return {"ahead": ahead, "paused": batch.queue.gate.paused, "workers": live_workers()}


def _render(visit: Visit, tab: str, batch: Batch, **context: Any) -> HttpResponse:
    total = totals(batch)
    has_changes = bool(visit.configuration.domains and batch.keeps_changes and batch_changes(batch, limit=1).results)
    return visit.render(
        f"batches/{tab}",
        str(batch),
        batch=batch,
        file=visit.rights.reads_file_of(batch) and StoredFile.kept_for(batch.load_id),
        effect=effect(batch, visit.configuration.all_entities, has_changes),
        golden_effect=golden_effect(batch),
        only_rejected=total["rejected"] and not has_changes and not any(total[name] for name in _OPERATION_COUNTED),
        reasons=_reasons(batch),
        undone_by=batch.undos.filter(status__in=(*Batch.APPLIED, *Batch.UNFINISHED)).first(),
        may_approve=visit.may["publish"] and visit.rights.may_approve(batch),
        is_submitter=batch.needs_steward and visit.rights.is_submitter_of(batch),
        may_settle=visit.may["publish"] and visit.rights.has(visit.rights.role_to_settle(batch.load)),
        **standing_of(batch),
        **_waiting(batch),
        **context,
    )
