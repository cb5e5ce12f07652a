"""/health, for load balancers and monitors. It needs no token, so it names no tenant."""

from django.db import Error
from django.db.models import Count, Min
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from hub.models import Batch
from hub.queues.queue import live_workers


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """503 only without a database: with no worker, this server can still take data, and should get requests."""
    try:
        workers = live_workers()
        queued = Batch.unscoped.filter(status=Batch.Status.QUEUED).aggregate(n=Count("pk"), since=Min("submitted_at"))
    except Error:
        return JsonResponse({"status": "down", "database": "down"}, status=503)
    waited = round((timezone.now() - queued["since"]).total_seconds(), 1) if queued["since"] else None
    return JsonResponse(
        {
            "status": "ok" if workers else "no_workers",
            "database": "ok",
            "workers": workers,
            "queued": queued["n"],
            "oldest_queued_seconds": waited,
        }
    )
