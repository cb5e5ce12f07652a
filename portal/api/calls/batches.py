"""A batch's report, messages, changes and files, and what can be done to it."""

import json
from functools import cached_property, partial
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponseBase
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DateTimeField, DictField, IntegerField

from hub import models
from hub.batches import approval, loads
from hub.batches.report import link_json, message_json, messages, with_shown_ids
from hub.batches.trail import involving, trail_json
from hub.errors import NotFound
from hub.golden.reading.history import links_of
from hub.queues import queue
from hub.records.horizon import require_file_kept, require_kept
from hub.undo import input as undo
from hub.upkeep import record_history
from portal.api.call import Call
from portal.api.inputs import Id, Input, Run, Text
from portal.api.operation import operation
from portal.api.paging import Paged, page, page_of, page_through, position
from portal.api.shapes import Change, Counts, Link, Message, Report, Shape, Trail
from portal.declining import decline
from portal.downloads import BYTES, JSON_LINES, WORKBOOK, download, download_stored, download_written
from portal.models import Role
from uploads.models import StoredFile


class Listed(Shape):
    batch = IntegerField(source="pk")
    load = IntegerField(source="load_id")
    status = ChoiceField(models.Batch.Status.values)
    job = CharField()
    actor = CharField()
    preview = BooleanField()
    approves = IntegerField(source="approves_id", allow_null=True)
    undoes = IntegerField(source="undoes_id", allow_null=True)
    submitted_at = DateTimeField()
    started_at = DateTimeField(allow_null=True)
    finished_at = DateTimeField(allow_null=True)
    progress = DictField(help_text="While it runs: phase, rows, and share (0 to 1) where known.")
    counts = DictField(child=Counts(), help_text="By entity.")
    messages_total = IntegerField()


class Batch(Listed, Trail):
    def to_representation(self, batch: models.Batch) -> dict[str, Any]:
        return trail_json(batch) | self._listed.to_representation(batch)

    @cached_property
    def _listed(self) -> Listed:
        return Listed()


class Declining(Input):
    reason = Text(max_length=approval.MAX_REASON_LENGTH, help_text="The submitter sees it, and is mailed.")


class BatchFilter(Paged):
    actor = Text(required=False, help_text="An account, or `token NAME`, that submitted it or decided about it.")
    status = ChoiceField(models.Batch.Status.values, required=False)
    job = Text(required=False)
    load = Id(required=False)


class MessageFilter(Paged):
    level = ChoiceField(models.Message.Level.values, required=False)
    entity = Text(required=False)
    code = Text(required=False)


class ChangeFilter(Paged):
    entity = Text(required=False)
    operation = ChoiceField(["create", "update", "delete"], required=False)


@operation(Role.VIEWER, page_of(Batch), query=BatchFilter, limits_itself=True)
def list_batches(call: Call) -> dict[str, Any]:
    """Newest first."""
    filters = call.filters
    found = call.batches().filter(involving(filters.pop("actor"))) if "actor" in filters else call.batches()
    found = found.filter(**filters).prefetch_related("load__batches")
    return page_through(call, found, "-id", partial(map, Batch().to_representation))


@operation(Role.VIEWER, Report)
def get_report(call: Call, batch: int) -> models.Batch:
    return call.batch(batch)


@operation(Role.VIEWER, page_of(Message), query=MessageFilter)
def list_messages(call: Call, batch: int) -> dict[str, Any]:
    """Errors first, then in the order of the input."""
    return page_through(
        call, messages(call.batch(batch)).filter(**call.filters), "position", partial(map, message_json)
    )


@operation(Role.VIEWER, page_of(Link), query=Paged)
def list_links(call: Call, batch: int) -> dict[str, Any]:
    """The golden id of each contribution that the batch added or changed."""
    require_kept(found := call.batch(batch), models.Batch.Part.HISTORY)
    links = links_of(found)
    own = links.filter(publisher=call.token.publisher) if call.token.publisher else links
    return page_through(call, with_shown_ids(own), "id", partial(map, link_json))


@operation(Role.VIEWER, page_of(Change), query=ChangeFilter)
def list_changes(call: Call, batch: int) -> dict[str, Any]:
    """What the batch changed or, if it was previewed or held, would change."""
    chosen = call.batch(batch)
    found = record_history.batch_changes(chosen, position(call), call.query["limit"], **call.filters)
    return page(
        call, found.results, found.next, lambda: sum(1 for _ in record_history.all_changes(chosen, **call.filters))
    )


@operation(Role.VIEWER, [JSON_LINES])
def download_changes(call: Call, batch: int) -> HttpResponseBase:
    """All of the batch's changes, one on each line."""
    changes = record_history.all_changes(call.batch(batch))
    lines = (f"{json.dumps(change, cls=DjangoJSONEncoder, ensure_ascii=False)}\n".encode() for change in changes)
    return download(lines, f"batch-{batch}-changes.jsonl")


@operation(Role.VIEWER, [BYTES])
def download_original_file(call: Call, batch: int) -> HttpResponseBase:
    """The file as it was uploaded."""
    require_file_kept(found := call.batch_with_file(batch))
    stored = StoredFile.kept_for(found.load_id)
    if not stored:
        raise NotFound("no_file", f"Batch {batch} did not come from a file, or its file has been deleted.")
    return download_stored(stored.content.open("rb"), stored.name)


@operation(Role.VIEWER, [WORKBOOK])
def download_error_workbook(call: Call, batch: int) -> HttpResponseBase:
    """The rejected rows with their messages. Correct it and upload it."""
    from uploads.writers.error_workbook import write_errors

    return download_written(partial(write_errors, call.batch_with_file(batch)), f"batch-{batch}-errors.xlsx")


@operation(Role.STEWARD, Report, 202)
def approve_batch(call: Call, batch: int) -> models.Batch:
    """Applies exactly what a previewed or held batch showed, as a new batch. Approving twice applies once.

    Where a job asks for approval, it cannot come from the submitter or a token that they made.
    """
    found = call.batch(batch)
    call.rights.require_approver(found)
    return approval.approve_batch(found, call.actor)


@operation(Role.STEWARD, Report, body=Declining)
def decline_batch(call: Call, batch: int) -> models.Batch:
    """Turns down a held or previewed batch, and gives up its load."""
    return decline(call.batch(batch), call.body["reason"], actor=call.actor)


@operation(Role.STEWARD, Report, 202, body=Run)
def undo_batch(call: Call, batch: int) -> models.Batch:
    """Takes an applied batch back, as a new batch. Later work is kept."""
    return undo.undo_batch(call.batch(batch), call.actor, **call.body)


@operation(Role.PUBLISHER, Report)
def cancel_batch(call: Call, batch: int) -> models.Batch:
    """Gives up a batch that was previewed, is held or has failed. An admin can also stop one that is queued or runs."""
    found = call.batch(batch)
    call.rights.require(call.rights.role_to_cancel(found))
    queue.cancel_batch(found, call.actor)
    return found


@operation(Role.ADMIN, Report, 202)
def run_batch_again(call: Call, batch: int) -> models.Batch:
    """Runs the load of a failed batch again."""
    return loads.run_again(call.batch(batch), actor=call.actor)
