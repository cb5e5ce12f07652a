"""Adding, editing and ending golden records."""

from django.contrib.messages import WARNING
from django.http import HttpResponse

from hub.batches.report import golden_counts
from hub.golden.reading.find import get_living
from hub.golden.reading.history import links_of
from hub.golden.scope import Scope
from hub.golden.stewardship import steward
from hub.models import Batch
from portal.admin.golden_form import GoldenForm
from portal.admin.pages.batches import show
from portal.admin.pages.edits import save
from portal.admin.site import Visit, page
from portal.models import Role


@page("golden/<slug:domain>/add/", get=Role.STEWARD, post=Role.STEWARD)
def add_golden(visit: Visit, domain: str) -> HttpResponse:
    if visit.entity(domain, domain=True).is_mastered:
        return visit.redirect("add_record", domain)

    def added(batch: Batch) -> HttpResponse:
        if not (link := links_of(batch).filter(first_batch=batch.pk).first()):
            return visit.redirect("batch", batch.pk)
        if not golden_counts(batch)[domain]["created"]:
            visit.say(f"It matches this {domain}, and was linked to it. Split it off if it is another.", WARNING)
        return visit.redirect("golden_record", domain, link.golden_id)

    form = GoldenForm(visit.posted, Scope.of(visit.location, domain), None)
    return save(visit, form, f"Add {domain}", "golden/form", added)


@page("golden/<slug:domain>/<int:id>/edit/", get=Role.STEWARD, post=Role.STEWARD)
def edit_golden(visit: Visit, domain: str, id: int) -> HttpResponse:
    entity, scope = visit.entity(domain, domain=True), Scope.of(visit.location, domain)
    golden = get_living(scope, id)
    back = visit.redirect("golden_record", domain, golden.pk)
    if entity.is_mastered:
        return back
    form = GoldenForm(visit.posted, scope, golden)
    if form.is_valid() and not form.has_changed():
        visit.say("Nothing was changed.", WARNING)
        return back
    return save(visit, form, f"Edit {entity.title_of(golden.values) or golden.pk}", "golden/form", lambda batch: back)


@page("golden/<slug:domain>/<path:id>/end/", post=Role.STEWARD)
def end_golden(visit: Visit, domain: str, id: str) -> HttpResponse:
    """Previews the end, which shows what refers to the record and which publishers would be asked to delete it."""
    return show(visit, steward.end(visit.location, domain, id, actor=visit.actor, preview=True))
