"""What holds for every request: the public address, a bound on its size, and a content security policy."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.template.response import SimpleTemplateResponse
from django.urls import resolve

POLICY = "default-src 'self'; img-src 'self' data:{tiles}; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
"""Nothing from another host but a map's tiles, and no script or style that stands in a page."""

FORM_BYTES = 64 * 1024
"""What a form may add to its file."""

Respond = Callable[[HttpRequest], HttpResponseBase]


def public_address(respond: Respond) -> Respond:
    """Makes every absolute link start with ASSAY_URL, whatever `Host` a proxy sends."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if settings.ASSAY_URL:
            # A host that is not allowed stays as it is, and Django refuses it further on.
            with suppress(DisallowedHost):
                # A form that is sent under another allowed name must still pass the check of its origin.
                own_origin = f"{request.scheme}://{request.get_host()}"
                if request.META.get("HTTP_ORIGIN") == own_origin:
                    request.META["HTTP_ORIGIN"] = settings.ASSAY_URL
                request.META["HTTP_HOST"] = urlsplit(settings.ASSAY_URL).netloc
        return respond(request)

    return middleware


def content_security_policy(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        # Swagger UI sets styles from its script.
        relaxed = "; style-src 'self' 'unsafe-inline'" if request.path == "/api/v1/docs" else ""
        response.headers.setdefault("Content-Security-Policy", POLICY.format(tiles=_tile_server()) + relaxed)
        return response

    return middleware


def _tile_server() -> str:
    address = urlsplit(settings.ASSAY_MAP_TILES)
    return f" {address.scheme}://{address.netloc.replace('{s}', '*')}" if address.netloc else ""


def size_limit(respond: Respond) -> Respond:
    """Before the CSRF check, which reads a whole form. The API has limits and answers of its own."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        length, limit = request.headers.get("Content-Length", ""), settings.ASSAY_MAX_UPLOAD_BYTES
        if length.isdecimal() and int(length) > limit + FORM_BYTES and not request.path.startswith("/api/"):
            return render(request, "413.html", {"limit": limit}, status=413)
        return respond(request)

    return middleware


def answer_rest_calls(respond: Respond) -> Respond:
    """A REST call has a token and no session, so it skips the middleware below, which is for browsers."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith("/api/"):
            return respond(request)
        match = request.resolver_match = resolve(request.path_info)
        response = match.func(request, *match.args, **match.kwargs)
        return response.render() if isinstance(response, SimpleTemplateResponse) else response

    return middleware
