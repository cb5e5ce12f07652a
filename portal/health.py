"""/health, for load balancers and monitors. It needs no token, so it names no tenant."""

from django.db import Error
from django.db.models import Min
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from hub.models import Batch


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        oldest = Batch.unscoped.filter(status=Batch.Status.QUEUED).aggregate(at=Min("submitted_at"))["at"]
    except Error:
        return JsonResponse({"status": "down", "database": "down"}, status=503)
    waited = round((timezone.now() - oldest).total_seconds(), 1) if oldest else None
    return JsonResponse({"status": "ok", "database": "ok", "oldest_queued_seconds": waited})
