"""Makes every absolute link start with ASSAY_URL, whatever `Host` a proxy sends."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase

Respond = Callable[[HttpRequest], HttpResponseBase]


def middleware(respond: Respond) -> Respond:
    def with_public_host(request: HttpRequest) -> HttpResponseBase:
        if settings.ASSAY_URL:
            # A host that is not allowed stays as it is, and Django refuses it further on.
            with suppress(DisallowedHost):
                # A form that is sent under another allowed name must still pass the check of its origin.
                own_origin = f"{request.scheme}://{request.get_host()}"
                if request.META.get("HTTP_ORIGIN") == own_origin:
                    request.META["HTTP_ORIGIN"] = settings.ASSAY_URL
                request.META["HTTP_HOST"] = urlsplit(settings.ASSAY_URL).netloc
        return respond(request)

    return with_public_host
