"""Feeds: when each is due, what its runs changed, and running one now."""

from django.conf import settings
from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse, HttpResponseBase

from hub.errors import NotFound
from hub.models import Batch
from portal.admin.charts import BARS, stacked
from portal.admin.pages.batches import show
from portal.admin.pages.uploading import posted_file
from portal.admin.paging import page_of
from portal.admin.site import Visit, page
from portal.admin.standing import with_standing
from portal.admin.wording import totals
from portal.downloads import download_written
from portal.models import Role
from uploads.config.document import with_mappings
from uploads.feeds.runs import deliver, feed_log, get_feed, run_feed
from uploads.feeds.schedule import feed_states
from uploads.models import FeedRun

SERIES = {"created": "success", "updated": "info", "deleted": "warning"}
COUNTED = (*Batch.APPLIED, *Batch.APPROVABLE)
"""A run shows what it did, or would do if it were approved. One that was discarded or undone has changed nothing."""


def _runs(visit: Visit, name: str | None = None) -> QuerySet[FeedRun]:
    batches = Prefetch("batch", with_standing(Batch.objects.of(visit.location)))
    return feed_log(visit.location, name).select_related(None).select_related("load__file").prefetch_related(batches)


@page("feeds/", get=Role.VIEWER, limits_itself=True)
def feeds(visit: Visit) -> HttpResponse:
    states = (
        feed_states(visit.location)
        .filter(name__in=visit.rights.feeds(visit.location))
        .prefetch_related(Prefetch("runs", _runs(visit)[:1], to_attr="latest"))
    )
    configured = with_mappings(visit.configuration).feeds
    listed = [(state, configured[state.name]) for state in states]
    return visit.render("feeds/list", "Feeds", feeds=listed, counted=COUNTED)


@page("feeds/<slug:name>/", get=Role.VIEWER)
def feed(visit: Visit, name: str) -> HttpResponse:
    configured, runs = get_feed(visit.location, name), _runs(visit, name)
    columns = [
        (str(run.batch), visit.url("batch", run.batch_id), totals(run.batch))
        for run in runs[:BARS]
        if run.batch and run.batch.standing in Batch.APPLIED
    ]
    return visit.render(
        "feeds/feed",
        f"Feed {name}",
        feed=configured,
        state=feed_states(visit.location).get(name=name),
        page=page_of(visit.request, runs, "-id"),
        counted=COUNTED,
        chart=stacked(SERIES, columns),
        limit=settings.ASSAY_MAX_UPLOAD_BYTES,
    )


@page("feeds/<slug:name>/run/", post=Role.PUBLISHER)
def run_now(visit: Visit, name: str) -> HttpResponse:
    return show(visit, run_feed(visit.location, name, actor=visit.actor)[-1])


@page("feeds/<slug:name>/deliver/", post=Role.PUBLISHER)
def deliver_file(visit: Visit, name: str) -> HttpResponse:
    return show(visit, deliver(visit.location, name, posted_file(visit), actor=visit.actor))


@page("feeds/<slug:name>/<int:id>/delta.xlsx", get=Role.VIEWER)
def delta(visit: Visit, name: str, id: int) -> HttpResponseBase:
    from uploads.feeds.delta import write_delta_workbook

    run = feed_log(visit.location, name).filter(pk=id).first()
    if run is None:
        raise NotFound("unknown_run", f"The feed '{name}' has no run {id}.")
    return download_written(lambda out: write_delta_workbook(run, out), f"{name}-{run.created_at:%Y-%m-%d}-delta.xlsx")
