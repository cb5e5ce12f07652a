"""Holds each answer that a test gets to the OpenAPI schema. Here a member that the schema leaves out is a fault too."""

import copy
import re
from functools import cache

from django.urls import resolve
from jsonschema import Draft202012Validator

from portal.api.schema import document

WITH_TENANTS_FIELDS = {"GoldenRecord"}


@cache
def closed_components():
    components = copy.deepcopy(document()["components"])
    for name, shape in components["schemas"].items():
        shape["additionalProperties"] = name in WITH_TENANTS_FIELDS
    return components


def check_answer(response):
    request = response.request
    if not request.url.path.startswith("/api/"):
        return
    path = re.sub(r"<\w+:(\w+)>", r"{\1}", f"/{resolve(request.url.path).route}")
    operation = document()["paths"].get(path, {}).get(request.method.lower())
    if operation and response.status_code != 500:
        kind = response.headers["Content-Type"]
        described = operation["responses"][str(response.status_code)]["content"][kind]["schema"]
        if kind.endswith("json"):
            response.read()
            Draft202012Validator(described | {"components": closed_components()}).validate(response.json())
