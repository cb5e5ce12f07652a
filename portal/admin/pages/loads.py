"""Loads, and the queues in which their batches wait."""

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpResponse

from hub.batches.details import LandedRows
from hub.batches.loads import cancel_load, forgotten_loads, get_load, submit_load
from hub.landing.rows import landed
from hub.models import Batch, Load
from hub.queues.queue import live_workers
from portal.admin.overview import queues_with_waiting
from portal.admin.pages.batches import show
from portal.admin.paging import PAGE_SIZE, numbered, page_of
from portal.admin.site import Visit, page
from portal.admin.standing import with_standing
from portal.audited import pause_queue, resume_queue
from portal.models import Role


@page("loads/", get=Role.VIEWER, limits_itself=True)
def loads(visit: Visit) -> HttpResponse:
    forgotten, status = forgotten_loads(visit.location), visit.query("status")
    matching = Q(status=status) if status in Load.Status.values else Q()
    rows = visit.rights.loads(visit.location)
    if search := visit.query("q"):
        if id := numbered(rows, "load", search):
            return visit.redirect("load", id)
        matching &= Q(
            *((f"{name}__icontains", search) for name in ("actor", "description", "program", "publisher")),
            _published_by(rows, search),
            _connector=Q.OR,
        )
    rows = rows & forgotten if status == "forgotten" else rows
    rows = rows.select_related("stream").prefetch_related(
        Prefetch("batches", with_standing(visit.rights.batches(visit.location)).order_by("-pk"))
    )
    listed = page_of(visit.request, rows, "-id", matching)
    flagged = set(forgotten.filter(pk__in=[load.pk for load in listed.rows]).values_list("pk", flat=True))
    return visit.render(
        "loads/list", "Loads", page=listed, flagged=flagged, choices={"status": [*Load.Status.values, "forgotten"]}
    )


def _published_by(loads: QuerySet[Load], publisher: str) -> Q:
    """The loads whose rows name this publisher: a batch has noted that, or the rows still wait."""
    ran = Batch.unscoped.filter(load=OuterRef("pk"), parts__contains=[{"publishers": [publisher]}])
    waiting = loads.filter(status=Load.Status.OPEN, kind=LandedRows.kind).order_by("-pk")[:PAGE_SIZE]
    named = [load.pk for load in waiting if any(rows.publisher == publisher for rows in landed(load))]
    return Q(Exists(ran)) | Q(pk__in=named)


@page("loads/<int:id>/", get=Role.VIEWER)
def load(visit: Visit, id: int) -> HttpResponse:
    load = get_load(visit.location, id)
    is_open = load.status == Load.Status.OPEN and not hasattr(load, "stream")
    return visit.render(
        "loads/load",
        str(load),
        load=load,
        batches=with_standing(visit.rights.batches(visit.location).filter(load=load))
        .prefetch_related("load__batches")
        .order_by("-pk"),
        landed=landed(load),
        may_settle=is_open and visit.rights.has(visit.rights.role_to_settle(load)),
    )


@page("loads/<int:id>/preview/", post=Role.STEWARD)
def preview_load(visit: Visit, id: int) -> HttpResponse:
    load = get_load(visit.location, id)
    return show(visit, submit_load(load, visit.posted.get("job", "default"), actor=visit.actor, preview=True))


@page("loads/<int:id>/cancel/", post=Role.PUBLISHER)
def give_up_load(visit: Visit, id: int) -> HttpResponse:
    load = get_load(visit.location, id)
    visit.rights.require(visit.rights.role_to_settle(load))
    cancel_load(load, visit.actor)
    visit.say(f"{load} is cancelled. Nothing of it was applied.")
    return visit.redirect("loads")


@page("queues/", get=Role.VIEWER)
def queues(visit: Visit) -> HttpResponse:
    first = Batch.objects.of(visit.location).filter(status__in=Batch.UNFINISHED).select_related("load").order_by("pk")
    listed = queues_with_waiting(visit.location).prefetch_related(
        "routes", Prefetch("batches", with_standing(first)[:PAGE_SIZE], to_attr="first")
    )
    return visit.render("loads/queues", "Queues", queues=listed, workers=live_workers())


@page("queues/<slug:name>/pause/", post=Role.ADMIN)
def pause(visit: Visit, name: str) -> HttpResponse:
    pause_queue(visit.location, name, actor=visit.actor)
    return visit.redirect("queues")


@page("queues/<slug:name>/resume/", post=Role.ADMIN)
def resume(visit: Visit, name: str) -> HttpResponse:
    resume_queue(visit.location, name, actor=visit.actor)
    return visit.redirect("queues")
