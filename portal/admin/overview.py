"""What waits for a person in a location, and how its queues stand."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from hub.batches.loads import forgotten_loads
from hub.config.document import Configuration, get_configuration
from hub.golden.channels.initial_load import publisher_states
from hub.golden.stewardship.quarantine import quarantined
from hub.models import Batch, Location, Queue
from hub.queues.queue import queues_of
from portal.access.permissions import Rights
from portal.admin.standing import IS_UNDECIDED
from portal.admin.wording import about, counted, effect, totals
from portal.models import Role
from uploads.feeds.schedule import feed_states
from uploads.models import Endpoint, ExportState, FeedState, Secret

BATCHES_SHOWN = 6
DECLINED_SHOWN_FOR = timedelta(days=3)


@dataclass(frozen=True)
class Concern:
    tone: str
    icon: str
    title: str
    detail: str
    page: str
    arguments: tuple[object, ...] = ()
    query: str = ""


def undecided(batches: QuerySet[Batch], actor: str | None = None) -> QuerySet[Batch]:
    """Held and failed batches, and the actor's previews, that nobody has run again or discarded."""
    waits = Q(status=Batch.Status.FAILED, preview=False) | Q(status__in=Batch.APPROVABLE, needs_steward=True)
    if actor:
        waits |= Q(status=Batch.Status.PREVIEWED, actor=actor)
    return batches.filter(waits, IS_UNDECIDED).select_related("load")


def batch_concern(batch: Batch) -> Concern:
    if batch.status == Batch.Status.FAILED:
        return Concern(
            "danger", "error", f"{batch} failed", f"{about(batch.load)}, by {batch.actor}", "batch", (batch.pk,)
        )
    entities = get_configuration(batch.location, batch.configuration_version).all_entities
    # A steward's decision has no rows to count, and its description says what it does.
    detail = f"{about(batch.load)} would {effect(batch, entities)}" if totals(batch) else about(batch.load)
    if not batch.needs_steward:
        return Concern(
            "info", "visibility", f"Your preview, batch {batch.pk}, is not applied", detail, "batch", (batch.pk,)
        )
    return Concern("warning", "front_hand", f"{batch} waits for approval", detail, "batch", (batch.pk,))


def late_concern(feed: FeedState) -> Concern:
    detail = feed.error.removesuffix(".") or "A file was due and has not come"
    return Concern("warning", "schedule", f"The feed {feed} is late", detail, "feed", (feed.name,))


def outage_concern(partner: Endpoint | ExportState) -> Concern:
    detail = f"{partner.error} Nothing is lost"
    if isinstance(partner, Endpoint):
        return Concern("danger", "sync_problem", f"{partner.title} is down", detail, "endpoint", (partner.name,))
    return Concern("danger", "sync_problem", f"The export {partner} keeps failing", detail, "connections")


def _partner_concerns(location: Location) -> Iterator[Concern]:
    for kind in (Endpoint, ExportState):
        yield from map(outage_concern, kind.down().filter(location=location))
    for endpoint in Endpoint.objects.of(location).exclude(name__in=Secret.objects.of(location).values("name")):
        title = f"{endpoint.title} has no secret"
        yield Concern("warning", "key", title, "Nothing is sent until it has one", "endpoint", (endpoint.name,))


def concerns(location: Location, configuration: Configuration, rights: Rights) -> Iterator[Concern]:
    for queue in queues_of(location).filter(gate__paused=True) if not rights.limit else ():
        title = f"The queue {queue} " + ("has stopped" if queue.gate.stopped_by_id else "is paused")
        yield Concern("danger", "pause_circle", title, "No batch runs in it until an admin resumes it", "queues")
    # With no LIMIT, so that the planner does not walk every batch in search of the few that wait.
    waiting = sorted(undecided(rights.batches(location), rights.actor).values_list("pk", flat=True), reverse=True)
    shown = Batch.objects.of(location).filter(pk__in=waiting[:BATCHES_SHOWN]).select_related("load").order_by("-pk")
    yield from map(batch_concern, shown)
    declined = rights.batches(location).filter(
        status=Batch.Status.DECLINED, cancelled_at__gt=Now() - DECLINED_SHOWN_FOR
    )
    for batch in declined.filter(load__actor=rights.actor).order_by("-pk")[:BATCHES_SHOWN]:
        yield Concern(
            "danger", "error", f"{batch.cancelled_by} declined your batch", batch.reason, "batch", (batch.pk,)
        )
    if more := len(waiting[BATCHES_SHOWN:]):
        yield Concern(
            "neutral",
            "stacks",
            counted(more, "older batch"),
            "Held, failed or previewed",
            "batches",
            query="?status=undecided",
        )
    if rights.has(Role.STEWARD) and not rights.limit:
        yield from _partner_concerns(location)
    feeds = rights.feeds(location)
    yield from (late_concern(state) for state in feed_states(location) if state.late_since and state.name in feeds)
    if configuration.domains:
        yield from _domain_concerns(location, [name for name in configuration.domains if rights.reads(name)])
    if left := (rights.loads(location) & forgotten_loads(location, failed=False)).count():
        title = f"{counted(left, 'load')} left waiting"
        yield Concern(
            "neutral",
            "move_to_inbox",
            title,
            "Left open, or previewed and never approved",
            "loads",
            query="?status=forgotten",
        )


def _domain_concerns(location: Location, domains: list[str]) -> Iterator[Concern]:
    waiting = quarantined(location).filter(domain__in=domains)
    for domain, cases in waiting.order_by("domain").values_list("domain").annotate(Count("pk")):
        title = f"{counted(cases, 'contribution')} in quarantine"
        yield Concern("warning", "rule", title, f"A steward decides which {domain} each is", "cases", (domain,))
    for state in (state for state in publisher_states(location) if state["domain"] in domains):
        channel = f"On the {state['domain']} channel of {state['publisher']}"
        if state["parked"]:
            yield Concern("danger", "sync_problem", counted(state["parked"], "parked request"), channel, "publishers")
        if state["backlog"] and state["channel"]:
            title = counted(state["backlog"], "unanswered request")
            yield Concern("info", "outbox", title, channel, "channel", (state["domain"], state["publisher"]))


def queues_with_waiting(location: Location) -> QuerySet[Queue, Any]:
    """The queues in use, each with the number of its batches that are `waiting`."""
    unfinished = Batch.unscoped.filter(queue=OuterRef("pk"), status__in=Batch.UNFINISHED)
    return queues_of(location).annotate(
        waiting=Subquery(unfinished.values("queue").annotate(n=Count("pk")).values("n"))
    )
