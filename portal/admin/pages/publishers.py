"""The publishers of each domain: their initial loads and their channels."""

from django.http import HttpResponse

from hub.errors import NotFound
from hub.golden.channels.initial_load import finish_initial_load, publisher_states, start_initial_load
from hub.golden.channels.outbox import drop_request, parked, requests_json, retry_request
from hub.models import Request
from portal.admin.pages.batches import show
from portal.admin.paging import PAGE_SIZE, page_of
from portal.admin.site import Visit, page
from portal.models import Role


@page("publishers/", get=Role.VIEWER, limits_itself=True)
def publishers(visit: Visit) -> HttpResponse:
    states = [state for state in publisher_states(visit.location) if state["domain"] in visit.domains]
    troubled = dict.fromkeys(state["domain"] for state in states if state["parked"])
    requests = [
        (domain, request)
        for domain in troubled
        for request in requests_json(visit.location, domain, parked(visit.location, domain)[:PAGE_SIZE])
    ]
    return visit.render("golden/publishers", "Publishers", states=states, parked=requests)


@page("publishers/<slug:domain>/<slug:publisher>/", get=Role.VIEWER)
def channel(visit: Visit, domain: str, publisher: str) -> HttpResponse:
    """The backlog. Looking at it here marks nothing as read."""
    entity = visit.entity(domain, domain=True)
    if publisher not in visit.configuration.domains[domain].channels:
        raise NotFound("unknown_channel", f"'{publisher}' has no channel for {entity.plural}.")
    states = [Request.State.WAITING] if visit.query("state") == Request.State.WAITING else Request.ON_CHANNEL
    backlog = Request.objects.of(visit.location).filter(domain=domain, publisher=publisher, state__in=states)
    listed = page_of(visit.request, backlog, "id")
    requests = requests_json(visit.location, domain, listed.rows)
    return visit.render(
        "golden/channel", f"Channel of {publisher}", entity=entity, publisher=publisher, page=listed, requests=requests
    )


@page("publishers/<slug:domain>/<slug:publisher>/start/", post=Role.STEWARD)
def start_load(visit: Visit, domain: str, publisher: str) -> HttpResponse:
    start_initial_load(visit.location, domain, publisher)
    visit.say(f"The initial load of {publisher} has started. Send all its records, then finish it here.")
    return visit.redirect("publishers")


@page("publishers/<slug:domain>/<slug:publisher>/finish/", post=Role.STEWARD)
def finish_load(visit: Visit, domain: str, publisher: str) -> HttpResponse:
    return show(visit, finish_initial_load(visit.location, domain, publisher, visit.actor))


@page("publishers/<slug:domain>/requests/<int:id>/retry/", post=Role.STEWARD)
def retry(visit: Visit, domain: str, id: int) -> HttpResponse:
    retry_request(visit.location, domain, id)
    visit.say("The request is back on its channel.")
    return visit.redirect("publishers")


@page("publishers/<slug:domain>/requests/<int:id>/drop/", post=Role.STEWARD)
def drop(visit: Visit, domain: str, id: int) -> HttpResponse:
    drop_request(visit.location, domain, id)
    visit.say("The request is dropped.")
    return visit.redirect("publishers")
