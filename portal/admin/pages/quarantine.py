"""Quarantine: the contributions that wait for a steward, one at a time or many at once."""

from urllib.parse import urlencode

from django.db.models import F, Q
from django.http import HttpResponse

from hub.errors import NotFound, Refused
from hub.golden.reading.find import every_field
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_id, shown_values
from hub.golden.stewardship import steward
from hub.golden.stewardship.quarantine import CAUSES, cases_json, quarantined, rejected
from hub.models import Batch, Link
from hub.records.search import has_words
from portal.admin.pages.batches import carry_on
from portal.admin.paging import number, numbered, page_of
from portal.admin.site import Visit, page
from portal.admin.wording import counted
from portal.models import Role

LISTED = CAUSES | {Link.REJECTED: "Rejected by a steward"}
FILTERS = ("cause", "publisher", "q")


@page("quarantine/", get=Role.VIEWER, limits_itself=True)
def quarantine(visit: Visit) -> HttpResponse:
    waiting = quarantined(visit.location)
    domains = visit.domains
    busy = (name for name in domains if waiting.filter(domain=name).exists())
    return visit.redirect("cases", next(busy, domains[0])) if domains else visit.redirect("home")


@page("quarantine/<slug:domain>/", get=Role.VIEWER)
def cases(visit: Visit, domain: str) -> HttpResponse:
    entity = visit.entity(domain, domain=True)
    rows = (rejected if visit.query("cause") == Link.REJECTED else quarantined)(visit.location, domain)
    # A number alone may be a key.
    if not visit.query("q").isdigit() and (id := numbered(rows, "case", visit.query("q"))):
        return visit.redirect("case", domain, id)
    listed = page_of(visit.request, rows, "id", _matching(visit))
    return visit.render(
        "golden/cases",
        "Quarantine",
        entity=entity,
        page=listed,
        rows=[(link, entity.title_of(link.values), LISTED.get(link.cause or "")) for link in listed.rows],
        choices={"cause": LISTED, "publisher": visit.configuration.domains[domain].publishers},
        names={"cause": LISTED},
        may_decide=visit.may["steward"] and visit.query("cause") != Link.REJECTED,
        filter=_filter(visit),
    )


@page("quarantine/<slug:domain>/<int:id>/", get=Role.VIEWER)
def case(visit: Visit, domain: str, id: int) -> HttpResponse:
    """The case with this id or, once that is decided, the next one."""
    entity, waiting = visit.entity(domain, domain=True), quarantined(visit.location, domain).filter(_matching(visit))
    if not Link.objects.of(visit.location).filter(domain=domain, pk=id).exists():
        raise NotFound("unknown_case", f"The quarantine of {domain} has no case {id}.")
    link = waiting.filter(pk__gte=id).first() or waiting.first()
    if link is None:
        return visit.go(visit.url("cases", domain) + _filter(visit))
    if link.pk != id:
        return visit.go(visit.url("case", domain, link.pk) + _filter(visit))
    (shown,) = cases_json(visit.location, domain, [link])
    scope = Scope.of(visit.location, domain)
    return visit.render(
        "golden/case",
        entity.title_of(shown["fields"]) or link.key,
        entity=entity,
        case=shown,
        filter=_filter(visit),
        earlier=every_field(scope, *shown_values(scope, [link.values])) if link.golden_id else None,
        in_the_way=_in_the_way(visit, link),
        cause=CAUSES.get(link.cause or ""),
        previous=waiting.filter(pk__lt=id).values_list("pk", flat=True).last(),
        following=waiting.filter(pk__gt=id).values_list("pk", flat=True).first(),
    )


@page("quarantine/<slug:domain>/decide/", post=Role.STEWARD)
def decide(visit: Visit, domain: str) -> HttpResponse:
    ids = [number(id) for id in visit.posted.getlist("case")]
    if not ids:
        raise Refused("nothing_chosen", "Tick the contributions to decide first.")
    batch, done = _submit(visit, domain, ids)
    following = visit.url("case", domain, ids[0]) if "next" in visit.posted else visit.url("cases", domain)
    return carry_on(visit, batch, f"{done} {counted(len(ids), 'contribution')}.", following + _filter(visit))


def _matching(visit: Visit) -> Q:
    chosen = Q(**{name: visit.query(name) for name in ("cause", "publisher") if visit.query(name)})
    return chosen & has_words(visit.query("q"), [F("key"), F("message")], "values")


def _filter(visit: Visit) -> str:
    """The list's filter, which a case and its decision carry along."""
    given = {name: visit.query(name) for name in FILTERS if visit.query(name)}
    return f"?{urlencode(given)}" if given else ""


def _in_the_way(visit: Visit, link: Link) -> dict[str, str]:
    """For each candidate that may take no second record of this publisher, the key of the one that it has."""
    if link.publisher not in visit.configuration.domains[link.domain].single_link:
        return {}
    links = Link.objects.of(visit.location).filter(
        golden__in=link.candidate_ids or (), publisher=link.publisher, state=Link.State.LIVE
    )
    return {shown_id(golden): key for golden, key in links.exclude(pk=link.pk).values_list("golden", "key")}


def _submit(visit: Visit, domain: str, ids: list[int]) -> tuple[Batch, str]:
    where, decision = (visit.location, domain), visit.posted.get("decision", "")
    if decision == "create":
        return steward.create(*where, ids, actor=visit.actor), "Accepted"
    if decision == "best":
        return steward.link_to_best(*where, ids, actor=visit.actor), "Linked"
    if decision == Link.REJECTED:
        return steward.reject(
            *where, ids, visit.posted.get("reason", "").strip() or "A steward rejected it.", actor=visit.actor
        ), "Rejected"
    return steward.link(*where, ids[0], visit.posted.get("golden", decision).strip(), actor=visit.actor), "Linked"
