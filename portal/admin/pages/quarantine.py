"""Quarantine: the contributions that wait for a steward, one at a time or many at once."""

from django.db.models import Q
from django.http import HttpResponse

from hub.errors import NotFound, Refused
from hub.golden.shown_ids import shown_id
from hub.golden.stewardship import steward
from hub.golden.stewardship.quarantine import CAUSES, cases_json, quarantined
from hub.models import Batch, Link
from portal.admin.pages.batches import carry_on
from portal.admin.paging import number, page_of
from portal.admin.site import Visit, page
from portal.admin.wording import counted
from portal.models import Role


@page("quarantine/", get=Role.VIEWER, limits_itself=True)
def quarantine(visit: Visit) -> HttpResponse:
    waiting = quarantined(visit.location)
    domains = visit.domains
    busy = (name for name in domains if waiting.filter(domain=name).exists())
    return visit.redirect("cases", next(busy, domains[0])) if domains else visit.redirect("home")


@page("quarantine/<slug:domain>/", get=Role.VIEWER)
def cases(visit: Visit, domain: str) -> HttpResponse:
    entity = visit.entity(domain, domain=True)
    matching = Q(**{name: visit.query(name) for name in ("cause", "publisher") if visit.query(name)})
    if search := visit.query("q"):
        matching &= Q(key__icontains=search) | Q(message__icontains=search) | Q(values__icontains=search)
    listed = page_of(visit.request, quarantined(visit.location, domain), "id", matching)
    return visit.render(
        "golden/cases",
        "Quarantine",
        entity=entity,
        page=listed,
        rows=[(link, entity.title_of(link.values), CAUSES.get(link.cause or "")) for link in listed.rows],
        choices={"cause": CAUSES, "publisher": visit.configuration.domains[domain].publishers},
        names={"cause": CAUSES},
    )


@page("quarantine/<slug:domain>/<int:id>/", get=Role.VIEWER)
def case(visit: Visit, domain: str, id: int) -> HttpResponse:
    """The case with this id or, once that is decided, the next one."""
    entity, waiting = visit.entity(domain, domain=True), quarantined(visit.location, domain)
    if not Link.objects.of(visit.location).filter(domain=domain, pk=id).exists():
        raise NotFound("unknown_case", f"The quarantine of {domain} has no case {id}.")
    link = waiting.filter(pk__gte=id).first() or waiting.first()
    if link is None:
        return visit.redirect("cases", domain)
    if link.pk != id:
        return visit.redirect("case", domain, link.pk)
    (shown,) = cases_json(visit.location, domain, [link])
    return visit.render(
        "golden/case",
        entity.title_of(shown["fields"]) or link.key,
        entity=entity,
        case=shown,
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
    return carry_on(visit, batch, f"{done} {counted(len(ids), 'contribution')}.", following)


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
