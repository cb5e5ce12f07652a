"""Log lines that name their location and batch, and hold no secret or record value."""

import logging
import traceback

from django.apps import apps
from django.conf import settings


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        heading = " ".join([self.formatTime(record), record.levelname, record.name, *_context(record)])
        error = record.exc_info[1] if record.exc_info else None
        if settings.ASSAY_LOG_VALUES:
            return f"{heading}: {super().format(record)}"
        return "\n".join([f"{heading}: {_message(record)}", *(_frames(error) if error else [])])


def _context(record: logging.LogRecord) -> list[str]:
    if not apps.ready:
        return []
    from hub.queues.turns import current_batch

    if batch := current_batch.get():
        return [batch]
    route = getattr(getattr(record, "request", None), "resolver_match", None)
    if route and {"tenant", "location"} <= route.kwargs.keys():
        return [f"location={route.kwargs['tenant']}/{route.kwargs['location']}".encode("unicode_escape").decode()]
    return []


def _message(record: logging.LogRecord) -> str:
    request = getattr(record, "request", None)
    if request is not None and hasattr(request, "resolver_match") and record.name != "django.security.DisallowedHost":
        # An address may hold a record's key or an invitation's secret. Its pattern holds neither.
        route = request.resolver_match.route if request.resolver_match else "(no route)"
        return f"{getattr(record, 'status_code', '')} for {request.method} {route}"
    return record.getMessage()


def _frames(error: BaseException) -> list[str]:
    """A traceback without the texts of the exceptions that may quote the value that caused them."""
    cause, state = error.__cause__, getattr(error, "sqlstate", None)
    detail = f": {error}" if isinstance(error, ImportError | NameError | AttributeError) else ""
    return [
        *(_frames(cause) if cause else []),
        *(frame.rstrip() for frame in traceback.format_tb(error.__traceback__)),
        type(error).__name__ + (f" (SQLSTATE {state})" if state else detail),
    ]
