"""/metrics, for Prometheus. It names every tenant, so it exists only where the operator has set a token."""

import secrets
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, F, Min, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from hub.golden.stewardship.quarantine import CAUSES
from hub.models import Batch, Link, Location, Queue, Request
from hub.queues.queue import live_workers
from portal.admin.overview import undecided
from uploads.models import Delivery, Endpoint, FeedState

BUCKETS = (0.1, 0.5, 2, 10, 60, 300, 1800)
"""The bounds of the histogram of batch durations, in seconds."""


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.ASSAY_METRICS_TOKEN:
        raise Http404
    sent = request.headers.get("Authorization", "").encode()
    if not secrets.compare_digest(sent, f"Bearer {settings.ASSAY_METRICS_TOKEN}".encode()):
        refusal = "Send ASSAY_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(refusal, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(_Figures()), CONTENT_TYPE_PLAIN_0_0_4)


class _Figures:
    """Read from the database at each scrape, so that every web server gives the same."""

    def __init__(self) -> None:
        self.locations = Location.objects.select_related("tenant").in_bulk()

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("assay_workers", "Workers that serve the queues.", live_workers())
        yield from self._queues()
        yield from self._batches()
        yield from self._domains()
        yield from self._connections()

    def _gauge(self, name: str, meaning: str, labels: str, rows: Iterable[tuple[Any, ...]]) -> Metric:
        """Each row has a location's id, its other labels and the value."""
        gauge = GaugeMetricFamily(f"assay_{name}", meaning, labels=["location", *labels.split()])
        for location, *names, value in rows:
            # A location that was made during this scrape shows in the next.
            if location in self.locations:
                number = value.total_seconds() if isinstance(value, timedelta) else value or 0
                gauge.add_metric([str(self.locations[location]), *names], number)
        return gauge

    def _queues(self) -> Iterator[Metric]:
        unfinished = Batch.unscoped.filter(status__in=Batch.UNFINISHED).values_list("queue")
        waiting = {id: rest for id, *rest in unfinished.annotate(Count("pk"), age=Now() - Min("submitted_at"))}
        used = Queue.unscoped.filter(routes__isnull=False).distinct()
        queues = [
            (location, name, *waiting.get(id, (0, 0)), paused)
            for id, location, name, paused in used.values_list("pk", "location", "name", "gate__paused")
        ]
        meanings = {
            "queue_depth": "Batches that wait or run.",
            "queue_age_seconds": "Since its oldest unfinished batch was submitted.",
            "queue_paused": "1 if it is paused, or a failure has stopped it.",
        }
        for place, (name, meaning) in enumerate(meanings.items(), 2):
            yield self._gauge(name, meaning, "queue", ((*queue[:2], queue[place]) for queue in queues))

    def _batches(self) -> Iterator[Metric]:
        ended = Batch.unscoped.exclude(status__in=Batch.UNFINISHED).alias(took=F("finished_at") - F("started_at"))
        limits = enumerate(timedelta(seconds=each) for each in BUCKETS)
        within = {f"bucket_{place}": Count("pk", filter=Q(took__lte=limit)) for place, limit in limits}
        rows = ended.values_list("location", "status").annotate(ended=Count("pk"), time=Sum("took"), **within)
        found = {(location, status): rest for location, status, *rest in rows}
        total = CounterMetricFamily("assay_batches", "Batches that have ended.", labels=["location", "status"])
        duration = HistogramMetricFamily("assay_batch_duration_seconds", "Of applied batches.", labels=["location"])
        nothing = [0, None, *(0 for _ in BUCKETS)]
        for id, location in self.locations.items():
            # Every status is listed, even at 0. Prometheus sees no increase in a counter that first appears at 1.
            for status in (status for status in Batch.Status.values if status not in Batch.UNFINISHED):
                total.add_metric([str(location), status], found.get((id, status), nothing)[0])
            applied = [found.get((id, status), nothing) for status in Batch.APPLIED]
            counts = [sum(row[place] for row in applied) for place in (*range(2, len(nothing)), 0)]
            seconds = sum(row[1].total_seconds() for row in applied if row[1])
            duration.add_metric([str(location)], list(zip([*map(str, BUCKETS), "+Inf"], counts, strict=True)), seconds)
        yield from (total, duration)
        held = dict(_counted(undecided(Batch.unscoped.filter(status__in=Batch.APPROVABLE))))
        yield self._gauge("held_batches", "Wait for a steward.", "", ((id, held.get(id)) for id in self.locations))

    def _domains(self) -> Iterator[Metric]:
        cases = Link.unscoped.filter(state=Link.State.LIVE, cause__in=CAUSES)
        yield self._gauge("quarantine_cases", "Wait for a steward.", "domain", _counted(cases, "domain"))
        for name, meaning, states in (
            ("channel_backlog", "Requests that are not acked.", Request.ON_CHANNEL),
            ("channel_parked", "Requests that their publisher could not carry out.", [Request.State.PARKED]),
        ):
            requests = Request.unscoped.filter(state__in=states)
            yield self._gauge(name, meaning, "domain publisher", _counted(requests, "domain", "publisher"))

    def _connections(self) -> Iterator[Metric]:
        unsent = Delivery.unscoped.filter(ended_at=None, endpoint__domain="")
        counts = {(location, name): count for location, name, count in _counted(unsent, "endpoint__name")}
        webhooks = Endpoint.unscoped.filter(domain="").values_list("location", "name")
        backlogs = ((*webhook, counts.get(webhook)) for webhook in webhooks)
        yield self._gauge("webhook_backlog", "Messages that are not delivered.", "webhook", backlogs)
        feeds = FeedState.unscoped.values_list("location", "name", "late_since")
        late = ((location, name, since is not None) for location, name, since in feeds)
        yield self._gauge("feed_late", "1 if a file was due and has not come.", "feed", late)


def _counted(rows: QuerySet[Any], *labels: str) -> list[tuple[Any, ...]]:
    return list(rows.order_by().values_list("location", *labels).annotate(count=Count("*")))
