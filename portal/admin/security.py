"""The content security policy: nothing from another host, and no script or style that stands in a page."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Swagger UI sets styles from its script.
        relaxed = "; style-src 'self' 'unsafe-inline'" if request.path == "/api/v1/docs" else ""
        response.headers.setdefault("Content-Security-Policy", POLICY + relaxed)
        return response

    return middleware
