"""Runs every call through the same steps: token, location, role, rate, query, body, the act itself, and the wait."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import Any, cast

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpResponseBase
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser, MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from hub.batches.report import report
from hub.models import Batch
from portal.access.permissions import Rights
from portal.api import idempotency
from portal.api.access import BearerToken, TokenRate, require_location
from portal.api.bodies import limit_body
from portal.api.call import Call
from portal.api.idempotency import Answer
from portal.api.inputs import Input
from portal.api.operation import Operation
from portal.api.schema import OperationSchema
from portal.api.waiting import wait_for
from portal.db.pool import release_connection
from portal.models import Token


class IgnoreAccept(DefaultContentNegotiation):
    """Each call has one kind of answer."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Resource(APIView):
    authentication_classes = [BearerToken]
    permission_classes = []
    throttle_classes = [TokenRate]
    renderer_classes = [JSONRenderer]
    content_negotiation_class = IgnoreAccept
    http_method_names = ["get", "head", "post"]
    schema = OperationSchema()

    operations: dict[str, Operation]

    def run(self, request: Request, tenant: str, location: str, **names: Any) -> HttpResponseBase:
        is_post = request.method == "POST"
        operation = self.operations["POST" if is_post else "GET"]
        token = cast(Token, request.auth)
        require_location(token, f"{tenant}/{location}")
        Rights.of_token(token).admit(token.location, operation.role, names, operation.limits_itself)
        query = _validated(operation.query, request.query_params)
        call = Call(request, token, query, _body(request, operation) if is_post else {})

        def act() -> Answer:
            result = operation.act(call, **names)
            if isinstance(result, Batch):
                return Answer(operation.status, report(result), result)
            return Answer(operation.status, result)

        answer = idempotency.once(call, act, operation.commits_itself) if is_post else act()
        if isinstance(answer.body, HttpResponseBase):
            return answer.body
        if answer.batch and query["wait"]:
            answer = _waited(call, answer, answer.batch)
        if answer.batch:
            answer = replace(answer, body=call.rights.readable_report(answer.body))
        return Response(answer.body, answer.status, headers=_headers(call, answer))


def resource(**operations: Operation) -> Callable[..., HttpResponseBase]:
    """The view of one address: `resource(get=list_loads, post=open_load)`."""
    members = {
        **dict.fromkeys(operations, Resource.run),
        "operations": {method.upper(): operation for method, operation in operations.items()},
        "parser_classes": [_parser(operations["post"])] if "post" in operations else [],
    }
    view: type[Resource] = type("Resource", (Resource,), members)
    return view.as_view()


def _parser(operation: Operation) -> type[BaseParser]:
    return MultiPartParser if operation.takes_file else (operation.body or Input).parser


def _validated(shape: type[Input], data: Any) -> dict[str, Any]:
    return dict(_validator(shape).run_validation(data))


@cache
def _validator(shape: type[Input]) -> Input:
    """One serves all calls, since making its fields takes longer than checking a small body."""
    return shape()


def _body(request: Request, operation: Operation) -> dict[str, Any]:
    limit = settings.ASSAY_MAX_UPLOAD_BYTES if operation.takes_file else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    release_connection()  # The client decides how long its body takes.
    limit_body(request._request, limit)
    try:
        data = request.data
    except UnsupportedMediaType:
        message = f"Send this body with 'Content-Type: {_parser(operation).media_type}'."
        raise UnsupportedMediaType(request.content_type, message) from None
    return _validated(operation.body or Input, data)


def _waited(call: Call, answer: Answer, batch: Batch) -> Answer:
    try:
        ended = wait_for(batch, call.query["wait"])
        status = answer.status if ended.status in Batch.UNFINISHED else HTTPStatus.OK
        waited = replace(answer, status=status, body=report(ended))
        if call.request.method == "POST":
            idempotency.remember(call, waited)
        return waited
    except (OperationalError, InterfaceError):
        # The batch is on disk. An error now would say that nothing was done.
        return answer


def _headers(call: Call, answer: Answer) -> dict[str, str]:
    headers = {"Cache-Control": "private, no-store"}
    if answer.replayed:
        headers[idempotency.REPLAYED_HEADER] = "true"
    if answer.batch and answer.status == HTTPStatus.ACCEPTED:
        headers["Location"] = f"/api/v1/{call.location}/batches/{answer.batch.pk}"
    return headers
