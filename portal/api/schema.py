"""The OpenAPI schema. It is made from the same operations that check each call."""

import inspect
import threading
from functools import cache
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from portal.api import idempotency, problems, record_schemas
from portal.api.inputs import Input
from portal.api.operation import Operation
from portal.api.shapes import Problem, Report

PROBLEMS = {
    400: "Bad input.",
    401: "No valid token.",
    403: "The token's role or publisher does not allow it.",
    404: "Nothing of that name in this location.",
    409: "The wrong moment for this call.",
    429: "Too many calls. Retry-After tells how long to wait.",
    503: "Maintenance, or a busy database. Retry-After tells how long to wait.",
}
BODY_PROBLEMS = {413: "The body is past a limit.", 415: "The body has another Content-Type."}

IDEMPOTENCY_KEY = OpenApiParameter(
    idempotency.HEADER,
    {"type": "string", "minLength": 1, "maxLength": idempotency.MAX_KEY_LENGTH},
    OpenApiParameter.HEADER,
    description="A repeat with the same key gets the first answer, and does nothing twice.",
)

_generating = threading.Lock()
"""The generator keeps its state in the views' classes."""


class OperationSchema(AutoSchema):
    @property
    def operation(self) -> Operation:
        described: Operation = self.view.operations[self.method]  # type: ignore[attr-defined]
        return described

    def get_operation_id(self) -> str:
        return self.operation.act.__name__

    def get_summary(self) -> str:
        return self.get_operation_id().replace("_", " ").capitalize()

    def get_description(self) -> str:  # type: ignore[override]
        return f"{inspect.getdoc(self.operation.act) or ''}\n\nRole: {self.operation.role}.".strip()

    def get_tags(self) -> list[str]:
        return [self.operation.act.__module__.rpartition(".")[2]]

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"token": []}]

    def get_override_parameters(self) -> list[Any]:
        query = [] if self.operation.query is Input else [self.operation.query]
        return [*query, IDEMPOTENCY_KEY] if self.method == "POST" else query

    def get_request_serializer(self) -> Any:
        return self.operation.body

    def get_response_serializers(self) -> Any:
        operation = self.operation
        errors = PROBLEMS | (BODY_PROBLEMS if self.method == "POST" else {})
        answers: dict[Any, Any] = {
            (status, problems.MEDIA_TYPE): OpenApiResponse(Problem, text) for status, text in errors.items()
        }
        if not isinstance(operation.answer, type):
            return {
                (200, kind): OpenApiResponse(OpenApiTypes.BINARY, "The file.") for kind in operation.answer
            } | answers
        if operation.answer is Report and operation.status == 202:
            answers[200] = OpenApiResponse(Report, "With `wait`: the batch has ended.")
            return {202: OpenApiResponse(Report, "The batch is on disk. Its report so far.")} | answers
        return {operation.status: OpenApiResponse(operation.answer, "Done.")} | answers

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False

    def _map_serializer(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> dict[str, Any]:
        mapped: dict[str, Any] = super()._map_serializer(serializer, direction, bypass_extensions)
        is_input = issubclass(serializer if isinstance(serializer, type) else type(serializer), Input)
        return mapped | {"additionalProperties": False} if is_input else mapped


@csrf_exempt
@require_safe
def schema(request: HttpRequest) -> JsonResponse:
    with _generating:
        return JsonResponse(document())


@cache
def document() -> dict[str, Any]:
    generated: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    generated["components"]["schemas"] |= record_schemas.COMPONENTS
    generated["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return generated
