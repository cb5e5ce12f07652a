"""The one place where an error becomes an HTTP problem (RFC 9457)."""

import errno
import logging
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponseBase, JsonResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, ValidationError

from hub.db.refusals import refusal_of
from hub.errors import Forbidden, NotFound, Refused, TooLarge, Unavailable, WrongState
from portal.middleware import Respond

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 5
MAX_FAULTS = 20

STATUS_OF_REFUSAL = {Forbidden: 403, NotFound: 404, WrongState: 409, TooLarge: 413, Unavailable: 503, Refused: 400}


def problem(status: int, code: str, detail: str, **members: Any) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    response = JsonResponse(body | members, status=status, content_type=MEDIA_TYPE)
    if status == HTTPStatus.SERVICE_UNAVAILABLE or code == "in_progress":
        response["Retry-After"] = str(RETRY_SECONDS)
    return response


def explain(error: Exception, context: Mapping[str, Any]) -> JsonResponse | None:
    """The framework's exception handler. A bug passes through, so that Django logs it."""
    error = refusal_of(error) or error
    match error:
        case Refused():
            status = next(status for kind, status in STATUS_OF_REFUSAL.items() if isinstance(error, kind))
            return problem(status, error.code, error.message)
        case ValidationError():
            faults = [{"field": field, "message": message} for field, message in _faults(error.detail)][:MAX_FAULTS]
            detail = " ".join(f"{fault['field']}: {fault['message']}".removeprefix(": ") for fault in faults)
            return problem(400, "invalid_input", detail, errors=faults)
        case APIException():
            return _framework_problem(error)
        case UnreadablePostError():
            return problem(400, "incomplete_body", "The body broke off, so nothing was done. Send it again.")
        case OperationalError() | InterfaceError() | psycopg.OperationalError():  # COPY raises psycopg's own.
            logger.warning("The database could not serve a call: %s", type(error.__cause__ or error).__name__)
            return problem(503, "database_unavailable", "The database is busy or restarting. Try again.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            logger.error("The disk is full.")
            return problem(503, "disk_full", "The server's disk is full, so nothing was stored. Try again later.")
    return None


def _framework_problem(error: APIException) -> JsonResponse:
    response = problem(error.status_code, str(error.get_codes()), str(error.detail))
    if challenge := getattr(error, "auth_header", None):
        response["WWW-Authenticate"] = challenge
    if (seconds := getattr(error, "wait", None)) is not None:
        response["Retry-After"] = str(max(seconds, 1))
    return response


def _faults(detail: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(detail, str):
        yield path, detail
        return
    for name, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        is_own = name == "non_field_errors" or (isinstance(detail, list) and isinstance(inner, str))
        yield from _faults(inner, path if is_own else f"{path}.{name}".removeprefix("."))


@csrf_exempt
def unknown_address(request: HttpRequest) -> JsonResponse:
    detail = f"There is no call at {request.path}. /api/v1/docs lists them; none ends in a slash."
    return problem(404, "unknown_address", detail)


def middleware(get_response: Respond) -> Respond:
    """Replaces the pages that Django gives for a crash or a malformed request."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        status = response.status_code
        if status < 400 or not request.path_info.startswith("/api/") or response.get("Content-Type") == MEDIA_TYPE:
            return response
        if status >= 500:
            return problem(status, "internal_error", "Assay failed; its log has the cause. Tell its operator.")
        if status == HTTPStatus.METHOD_NOT_ALLOWED:
            refusal = problem(status, "method_not_allowed", f"This address takes {response['Allow']}.")
            refusal["Allow"] = response["Allow"]
            return refusal
        return problem(status, "bad_request", "The request is malformed, or names a host that is not allowed.")

    return respond
