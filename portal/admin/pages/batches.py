"""Batches: their list, and what can be decided about one."""

from django.contrib.messages import WARNING
from django.db.models import Q
from django.http import HttpResponse

from hub.batches.approval import approve_batch
from hub.batches.loads import cancel_load, get_batch, run_again
from hub.batches.trail import involving
from hub.errors import Refused
from hub.models import Batch, Load, Message
from hub.queues.queue import cancel_batch
from hub.undo.input import undo_batch
from portal import declining
from portal.access.accounts import audit
from portal.admin.overview import undecided
from portal.admin.paging import numbered, page_of
from portal.admin.saved_mappings import save_waiting
from portal.admin.site import Visit, page
from portal.admin.standing import STANDINGS, with_standing
from portal.api.waiting import wait_for
from portal.models import Role

PATIENCE_SECONDS = 2
"""Most batches end within this, so the page that follows a click already shows the result."""


def show(visit: Visit, submitted: Batch) -> HttpResponse:
    wait_for(submitted, PATIENCE_SECONDS)
    return visit.redirect("batch", submitted.pk)


def carry_on(visit: Visit, submitted: Batch, said: str, address: str) -> HttpResponse:
    """Go on to `address` if the batch simply worked, back if it failed, and else to its report."""
    batch = wait_for(submitted, PATIENCE_SECONDS)
    if batch.status == Batch.Status.FAILED and not batch.queue.gate.paused:
        # Show the error in the form and give the batch up. A typing mistake need not wait on every steward's home page.
        cause = batch.messages.filter(level=Message.Level.ERROR).order_by("position").first()
        if cause:
            cancel_load(batch.load)
            raise Refused(cause.code, f"{cause.message} Nothing was changed.")
    if batch.status != Batch.Status.DONE:
        return visit.redirect("batch", submitted.pk)
    visit.say(f"{said} This was batch {submitted.pk}, which can be undone.", batch=submitted.pk)
    return visit.go(address)


@page("batches/", get=Role.VIEWER, limits_itself=True)
def batches(visit: Visit) -> HttpResponse:
    rows = with_standing(visit.rights.batches(visit.location)).select_related("load").prefetch_related("load__batches")
    matching = Q(job=visit.query("job")) if visit.query("job") else Q()
    if (status := visit.query("status")) == "undecided":
        rows = undecided(rows, visit.actor)
    elif status:
        matching &= Q(standing=status)
    if queue := visit.query("queue"):
        matching &= Q(queue__name=queue, status__in=Batch.UNFINISHED)
    if entity := visit.query("entity"):
        matching &= Q(counts__has_key=entity)
    search = visit.query("q")
    if id := numbered(rows, "batch", search):
        return visit.redirect("batch", id)
    if search:
        matching &= (
            involving(search, "icontains") | Q(load__description__icontains=search) | Q(load__program__icontains=search)
        )
    choices = {
        "status": ["undecided", *STANDINGS],
        "entity": visit.entities,
        "job": visit.configuration.all_jobs,
    }
    return visit.render("batches/list", "Batches", page=page_of(visit.request, rows, "-id", matching), choices=choices)


@page("batches/<int:id>/approve/", post=Role.PUBLISHER)
def approve(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    visit.rights.require_approver(batch)
    if batch.status in Batch.APPROVABLE and batch.load.status != Load.Status.CANCELLED:
        _save_mapping(visit, batch.load)
    return show(visit, approve_batch(batch, visit.actor))


def _save_mapping(visit: Visit, load: Load) -> None:
    try:
        if name := save_waiting(load):
            visit.say(f"The mapping {name} is saved.")
    except Refused as refused:
        visit.say(f"The mapping was not saved. {refused.message}", WARNING)


@page("batches/<int:id>/discard/", post=Role.PUBLISHER)
def discard(visit: Visit, id: int) -> HttpResponse:
    load = get_batch(visit.location, id).load
    visit.rights.require(visit.rights.role_to_settle(load))
    cancel_load(load, visit.actor)
    return visit.redirect("batch", id)


@page("batches/<int:id>/decline/", post=Role.STEWARD)
def decline(visit: Visit, id: int) -> HttpResponse:
    declining.decline(get_batch(visit.location, id), visit.posted.get("reason", ""), actor=visit.actor)
    return visit.redirect("batch", id)


@page("batches/<int:id>/undo/", post=Role.STEWARD)
def undo(visit: Visit, id: int) -> HttpResponse:
    """Starts a preview of the undo, which is then approved like any other preview."""
    return show(visit, undo_batch(get_batch(visit.location, id), visit.actor, preview=True))


@page("batches/<int:id>/cancel/", post=Role.ADMIN)
def cancel(visit: Visit, id: int) -> HttpResponse:
    batch = get_batch(visit.location, id)
    cancel_batch(batch, visit.actor)
    audit(visit.location.tenant, visit.actor, f"Cancelled batch {batch.pk} of {visit.location}")
    return show(visit, batch)


@page("batches/<int:id>/again/", post=Role.ADMIN)
def again(visit: Visit, id: int) -> HttpResponse:
    return show(visit, run_again(get_batch(visit.location, id), actor=visit.actor))
