"""What someone typed into a form that was not acted on. The next page puts it back; see `restore` in portal.js."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.http import url_has_allowed_host_and_scheme

_KEY = "unsent input"
_NEVER_KEPT = ("csrfmiddlewaretoken", "password", "secret")


def came_from(request: HttpRequest) -> str | None:
    referrer = request.headers.get("Referer", "")
    return referrer if url_has_allowed_host_and_scheme(referrer, request.get_host()) else None


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """A form is never sent again by itself. Signing in leads back to its page."""
    if request.method != "POST":
        return redirect_to_login(request.get_full_path())
    keep_input(request)
    return redirect_to_login(came_from(request) or "/")


def keep_input(request: HttpRequest) -> None:
    """Keep what was typed in the session, which survives signing in."""
    values = {
        name: values
        for name, values in request.POST.lists()
        if not any(word in name for word in _NEVER_KEPT) and "\0" not in "".join(values)
    }
    request.session[_KEY] = {
        "address": request.get_full_path(),
        "values": values,
        "signed_out": request.user.is_anonymous,
    }


def take_input(request: HttpRequest) -> dict[str, Any] | None:
    # A part of a page that refreshes itself has no use for it.
    return None if "HX-Request" in request.headers else request.session.pop(_KEY, None)
