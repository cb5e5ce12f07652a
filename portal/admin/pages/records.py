"""One record of an entity that is no domain, with its history."""

from django.contrib.messages import INFO
from django.http import HttpResponse

from hub.errors import NotFound
from hub.golden.reading.find import find_golden
from hub.records.failing import failed_checks
from hub.upkeep.record_history import record_history
from portal.admin.origins import origins
from portal.admin.record_values import record_values
from portal.admin.referrers import delete_question, referrers
from portal.admin.site import Visit, page
from portal.models import Role


@page("records/<slug:name>/record/", get=Role.VIEWER)
def record(visit: Visit, name: str) -> HttpResponse:
    entity, key = visit.entity(name, domain=False), visit.query("key")
    stored = entity.records(visit.location).filter(key=key).first()
    golden = find_golden(visit.location, name, golden_id=key).first() if entity.is_mastered else None
    if golden and stored is None:
        visit.say(f"The {name} '{key}' has been merged into this one.", INFO)
        return visit.redirect("golden_record", name, golden.pk)
    history = record_history(visit.location, name, key)
    if stored is None and not history:
        raise NotFound("unknown_record", f"There is no {name} '{key}', and none in the history.")
    found = record_values(visit.location, entity, [stored.pk] if stored else [])
    values = found[0].stored if found else {}
    related = referrers(visit, entity, key) if stored else []
    return visit.render(
        "records/record",
        found[0].title if found else key,
        entity=entity,
        key=key,
        place=values,
        exists=stored is not None,
        record=golden and origins(visit, name, golden.pk),
        failing=failed_checks(visit.location, entity, stored.pk) if stored else [],
        values=[(name, *found[0].cell(name)) for name in values],
        history=history[::-1],
        related=related,
        question=delete_question(related),
    )
