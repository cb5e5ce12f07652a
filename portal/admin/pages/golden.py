"""Golden records: where each value came from, and a steward's overrides, merges and splits."""

from django.http import HttpResponse

from hub.errors import NotFound, Refused
from hub.golden.reading.find import get_golden
from hub.golden.stewardship import steward
from hub.golden.stewardship.explain import golden_history
from hub.models import Link
from hub.upkeep.record_history import record_history
from portal.admin.origins import origins
from portal.admin.pages.batches import carry_on, show
from portal.admin.paging import number
from portal.admin.referrers import referrers
from portal.admin.site import Visit, page
from portal.models import Role


@page("golden/<slug:domain>/<int:id>/", get=Role.VIEWER)
def golden_record(visit: Visit, domain: str, id: int) -> HttpResponse:
    entity = visit.entity(domain, domain=True)
    record = origins(visit, domain, id)
    if entity.is_mastered or record["golden_id"] != str(id):
        return visit.redirect("golden_record", domain, record["golden_id"])
    values = {field["name"]: field["value"] for field in record["fields"]}
    return visit.render(
        "golden/record",
        entity.title_of(values) or f"Golden record {id}",
        place=values,
        entity=entity,
        record=record,
        related=[] if record["ended"] else referrers(visit, entity, str(id)),
        history=golden_history(visit.location, domain, id)[::-1],
    )


@page("golden/<slug:domain>/contribution/", get=Role.VIEWER)
def contribution(visit: Visit, domain: str) -> HttpResponse:
    entity, key, publisher = visit.entity(domain, domain=True), visit.query("key"), visit.query("publisher")
    links = Link.objects.of(visit.location).filter(domain=domain, key=key, publisher=publisher, state=Link.State.LIVE)
    link = links.select_related("contribution").first()
    history = record_history(visit.location, domain, key, publisher)[::-1]
    if link is None and not history:
        raise NotFound("unknown_record", f"'{publisher}' has no {domain} '{key}', and none in the history.")
    return visit.render(
        "golden/contribution", key, entity=entity, key=key, publisher=publisher, link=link, history=history
    )


@page("golden/<slug:domain>/<path:id>/override/", post=Role.STEWARD)
def override(visit: Visit, domain: str, id: str) -> HttpResponse:
    field, value = visit.posted.get("field", ""), visit.posted.get("value", "").strip() or None
    batch = steward.override(visit.location, domain, id, {field: value}, actor=visit.actor)
    return carry_on(visit, batch, f"The {field} is overridden.", visit.url("golden_record", domain, id))


@page("golden/<slug:domain>/<path:id>/lift/", post=Role.STEWARD)
def lift(visit: Visit, domain: str, id: str) -> HttpResponse:
    batch = steward.lift(visit.location, domain, id, [visit.query("field")], actor=visit.actor)
    return carry_on(visit, batch, "The override is lifted.", visit.url("golden_record", domain, id))


@page("golden/<slug:domain>/<path:id>/split/", post=Role.STEWARD)
def split(visit: Visit, domain: str, id: str) -> HttpResponse:
    """Previews a split, which shows the values of both records and where the overrides go."""
    golden = get_golden(visit.location, domain, id)
    ticked = golden.links.filter(pk__in=map(number, visit.posted.getlist("link")))
    if not (links := list(ticked.values_list("publisher", "key"))):
        raise Refused("nothing_chosen", "Tick the contributions that describe something else first.")
    return show(visit, steward.split(visit.location, domain, id, links, actor=visit.actor, preview=True))


@page("golden/<slug:domain>/merge/", post=Role.STEWARD)
def merge(visit: Visit, domain: str) -> HttpResponse:
    """Previews a merge, which shows the values that would survive and what each publisher would be told."""
    ids = [id.strip() for id in visit.posted.getlist("golden") or visit.posted.getlist("key")]
    return show(visit, steward.merge(visit.location, domain, ids, actor=visit.actor, preview=True))
