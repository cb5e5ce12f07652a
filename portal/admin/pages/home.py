"""A location's home page."""

from django.http import HttpResponse

from hub.models import Batch
from hub.queues.queue import live_workers
from portal.admin.charts import BARS, stacked
from portal.admin.overview import concerns, queues_with_waiting
from portal.admin.site import Visit, page
from portal.admin.standing import with_standing
from portal.admin.wording import totals
from portal.models import Role

COUNTED_AT_ONCE = 50_000
"""Records are counted up to here while the page is built. A larger count is fetched once the page is shown."""
LATEST = 6
SERIES = {"created": "success", "updated": "info", "deleted": "warning", "rejected": "danger"}


@page("", get=Role.VIEWER, limits_itself=True)
def home(visit: Visit) -> HttpResponse:
    if visit.request.session.get("location") != str(visit.location):
        visit.request.session["location"] = str(visit.location)
    newest = visit.rights.batches(visit.location).order_by("-pk")
    applied = newest.filter(status__in=Batch.APPLIED).only("counts")[:BARS]
    entities = visit.entities.values()
    return visit.render(
        "home",
        "Home",
        attention=[
            (each, visit.url(each.page, *each.arguments) + each.query)
            for each in concerns(visit.location, visit.configuration, visit.rights)
        ],
        records=[(entity, visit.listing(entity.name).rows[: COUNTED_AT_ONCE + 1].count()) for entity in entities],
        counted_at_once=COUNTED_AT_ONCE,
        chart=stacked(SERIES, [(str(batch), visit.url("batch", batch.pk), totals(batch)) for batch in applied]),
        batches=with_standing(newest).select_related("load").prefetch_related("load__batches")[:LATEST],
        queues=queues_with_waiting(visit.location),
        workers=live_workers(),
    )
