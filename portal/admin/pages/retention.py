"""Settings: how long things are kept, and what is due to expire."""

from django.http import HttpResponse

from hub.config.retention import Retention
from portal.admin.site import Visit, page
from portal.expiring import expire
from portal.models import Role


@page("settings/retention/", get=Role.ADMIN, post=Role.ADMIN)
def retention(visit: Visit) -> HttpResponse:
    due = expire(visit.location, actor=visit.actor, preview=visit.posted is None)
    if visit.posted is not None:
        visit.say("What was due has expired.")
        return visit.redirect("retention")
    periods = {name: visit.configuration.retention.period(name) for name in due}
    rows = [
        (name, field.description, None if (period := periods[name]) is None else period.days, due[name])
        for name, field in Retention.model_fields.items()
    ]
    return visit.render("settings/retention", "Settings", rows=rows, any_due=any(due.values()))
